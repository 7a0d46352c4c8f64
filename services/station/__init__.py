"""The uploader that runs on an imaging station."""
