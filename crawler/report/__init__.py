"""The report folder: one streaming writer for each format."""
