"""The teeth of a jaw's scan: where each is, and its number."""
