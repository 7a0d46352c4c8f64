"""The scan branch."""
