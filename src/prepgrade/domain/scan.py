"""A triangle mesh, as it was in its file."""

from dataclasses import dataclass

from prepgrade.domain.arrays import Floats, Ints

# Millimetres, centimetres, inches, metres and microns.
MM_PER_UNIT = (1.0, 10.0, 25.4, 1000.0, 0.001)


@dataclass(frozen=True)
class Scan:
    """(n, 3) vertices in the file's own unit and pose, and (m, 3) faces that index them."""

    vertices: Floats
    faces: Ints
