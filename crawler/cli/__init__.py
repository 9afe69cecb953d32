"""Commands, progress and exit codes: the only package that prints."""
