"""The files that a run gives to people and programs: CSV, JSON Lines, a workbook, JUnit and Markdown."""
