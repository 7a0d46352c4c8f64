"""A station's scale and lens correction, from a printed card."""
