"""Networks, losses and export: the only layer that needs torch."""
