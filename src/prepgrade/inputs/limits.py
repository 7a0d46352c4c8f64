"""How large an input may be. Each limit is checked before the input is decoded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    photo_megapixels: float = 120
    scan_faces: int = 5_000_000
    file_mb: float = 500
    archive_entries: int = 10_000
    archive_gb: float = 20
