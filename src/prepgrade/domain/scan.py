"""A triangle mesh, as it was in its file."""

from dataclasses import dataclass

from prepgrade.domain.arrays import Floats, Ints


@dataclass(frozen=True)
class Scan:
    """(n, 3) vertices in the file's own unit and pose, and (m, 3) faces that index them."""

    vertices: Floats
    faces: Ints
