"""The jobs behind the API, each a few stages in order."""
