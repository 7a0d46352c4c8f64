"""From a scan in any pose and unit to an Observation."""

from prepgrade.domain.height_map import blur
from prepgrade.domain.observation import ScanObservation
from prepgrade.domain.pose import Pose
from prepgrade.domain.reasons import Refusal
from prepgrade.domain.scan import Scan
from prepgrade.geometry.outline import level_curves, resampled
from prepgrade.mesh.cavity import hidden_hollows
from prepgrade.mesh.crown import crown_mesh
from prepgrade.mesh.cusps import cusp_centres
from prepgrade.mesh.doubts import scan_doubts, several_prepared
from prepgrade.mesh.teeth import find_teeth


def observe_scan(scan: Scan) -> ScanObservation:
    """The prepared tooth of a scan."""
    observation = observe_tooth(scan)
    if not observation.outlines:
        advice = "Check that this is the prepared tooth, and that the scanner reached the floor of the cavity."
        raise Refusal("no_cavity", f"The scan shows a crown with no Class I cavity in it. {advice}")
    return observation


def observe_tooth(scan: Scan) -> ScanObservation:
    """The prepared tooth if there is one, and otherwise an uncut tooth, which has no outlines."""
    tooth, *others = find_teeth(scan)
    crown, outlines = tooth.crown, [wall.margin_mm[:, :2] for wall in tooth.walls]
    return ScanObservation(
        outlines=tuple(outlines),
        silhouette=resampled(crown.view.to_plan(level_curves(blur(crown.cells, 1.5))[0]), 256),
        tips=crown.tips_mm[:, :2],
        cusp_centres=cusp_centres(crown.view, crown.cells, crown.tips_mm),
        doubts=(*scan_doubts(crown, tooth.walls), *several_prepared(sum(other.has_clear_cut for other in others))),
        relief=crown.view,
        hidden=hidden_hollows(tooth.surface, crown, outlines),
        mesh=crown_mesh(tooth.surface, crown),
        walls=tooth.walls,
        pose=Pose(crown.pose.origin_mm + tooth.offset_mm, crown.pose.axes),
        mm_per_unit=tooth.mm_per_unit,
    )
