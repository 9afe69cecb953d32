"""The state folder: one SQLite database and the records kept in it."""
