"""The coordinator and its workers: from a start URL to stored facts."""
