"""The only layer that orders stages."""
