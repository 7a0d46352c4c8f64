"""The HTTP API, over one authorisation layer."""
