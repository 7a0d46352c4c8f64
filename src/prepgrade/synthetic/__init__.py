"""Generated teeth, cavities, scans and photos, each with its exact truth."""
