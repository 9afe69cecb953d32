"""Requests: HTTP, the browser, and the address guard that binds both."""
