"""Users' files: finding, pairing, limiting and decoding them."""
