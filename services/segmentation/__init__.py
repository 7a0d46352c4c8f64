"""The photo branch."""
