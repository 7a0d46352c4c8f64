"""What a photo or a scan shows. Nothing here depends on a rubric or a reference."""

from dataclasses import dataclass

from prepgrade.domain.arrays import Floats, Mask, Pixels
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.pose import Pose
from prepgrade.domain.reasons import Reason
from prepgrade.domain.scan import Scan

# The mean width that a crown is taken to have in a photo with no scale.
NOMINAL_CROWN_MM = 11.0
# The cusp network learns a cap of this radius around each tip.
CUSP_RADIUS_MM = 1.1


@dataclass(frozen=True)
class Observation:
    """A prepared tooth in plan: in millimetres for a scan, and in pixels of the upright photo for a photo.

    `outlines` are closed (n, 2) curves, largest first, and `silhouette` is the crown's. `tips` and `cusp_centres`
    hold one (x, y) row for each cusp.
    """

    outlines: tuple[Floats, ...]
    silhouette: Floats
    tips: Floats
    cusp_centres: Floats
    doubts: tuple[Reason, ...]


@dataclass(frozen=True)
class Wall:
    """The cut wall around one outline, with one row for each of that outline's points.

    `lean_deg` is positive where the wall opens toward the occlusal, and NaN where it is too short to tell. Where it
    `is_open` there is no wall: the floor runs out through the side of the tooth.
    """

    margin_mm: Floats  # (n, 3)
    outward: Floats  # (n, 2) unit vectors in plan
    height_mm: Floats
    lean_deg: Floats
    undercut_mm: Floats
    is_open: Mask


@dataclass(frozen=True)
class ScanObservation(Observation):
    """`pose` applies to the file's vertices once they are multiplied by `mm_per_unit`.

    `hidden` is the height of the hollow under each cell of `relief` that an overhang hides from above. `mesh` is the
    crown alone, in plan coordinates, wound so that the right-hand rule points out of it.
    """

    relief: HeightMap
    hidden: HeightMap
    mesh: Scan
    walls: tuple[Wall, ...]
    pose: Pose
    mm_per_unit: float


@dataclass(frozen=True)
class PhotoObservation(Observation):
    """`picture` is a crop of the crown, and the (2, 3) `picture_to_photo` maps its pixels back."""

    size_px: tuple[int, int]
    picture: Pixels
    picture_to_photo: Floats
    margin_error_mm: float  # on a crown of the nominal width
