"""What a caller can do, apart from how it was asked for."""
