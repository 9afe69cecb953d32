"""What a run leaves for its readers: its tables, summary and report, and its row in the history."""
