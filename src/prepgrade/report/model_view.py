"""The crown as a small coloured mesh, for the report's 3D view."""

import base64
from typing import Any

import numpy as np

from prepgrade.domain.arrays import Floats, Ints, Pixels
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.observation import ScanObservation
from prepgrade.examination.examine import Examination
from prepgrade.geometry import regions
from prepgrade.report.colours import TOOTH, depth_ramp, deviation_ramp
from prepgrade.scoring.rubric import Rubric

FINE_MM, COARSE_MM = 0.09, 0.27


def model_view(found: Examination, scan: ScanObservation, rubric: Rubric) -> dict[str, Any]:
    view = scan.relief
    insides = [view.inside(cut.outline) for cut in found.cuts]
    near = view.with_heights(regions.grown(np.any(insides, axis=0), 0.8 / view.cell_mm))
    cells_mm = np.where(near.at(scan.mesh.vertices) > 0.5, FINE_MM, COARSE_MM)
    vertices, faces, _ = simplified(scan.mesh.vertices, scan.mesh.faces, cells_mm)
    plain = np.full((len(vertices), 3), TOOTH, np.uint8)
    colourings: dict[str, Pixels] = {"Depth": plain.copy()}
    for cut, inside in zip(found.cuts, insides, strict=True):
        within = _over(view.with_heights(inside), vertices, scan)
        colourings["Depth"][within] = depth_ramp(rubric)(cut.datum_mm - vertices[within, 2])
    if found.deviation:
        within = _over(view.with_heights(found.deviation.zone), vertices, scan)
        colourings["Against the master"] = plain.copy()
        colourings["Against the master"][within] = deviation_ramp(rubric)(found.deviation.at(vertices[within]))
    framed = np.column_stack([found.axis.to_frame(vertices[:, :2]) * [1, -1], vertices[:, 2] + 2])
    return packed(framed, faces, colourings | {"Plain": plain})


def packed(vertices: Floats, faces: Ints, colourings: dict[str, Pixels]) -> dict[str, Any]:
    """Base-64 arrays: int16 thousandths with y up the picture, uint16 faces, and RGB for each way of colouring."""
    return {
        "positions": _encoded(np.round(vertices.clip(-32, 32) * 1000).astype("<i2")),
        "faces": _encoded(faces[:, ::-1].astype("<u2")),
        "colourings": {name: _encoded(colours) for name, colours in colourings.items()},
    }


def _over(zone: HeightMap, vertices: Floats, scan: ScanObservation) -> Floats:
    """In the zone, or on a wall that is hidden under its edge."""
    under_overhang = (scan.hidden.at(vertices) > 0) & (vertices[:, 2] < scan.relief.at(vertices) - 0.15)
    return np.asarray((zone.at(vertices) > 0.05) | under_overhang)


def simplified(vertices: Floats, faces: Ints, cells_mm: Floats) -> tuple[Floats, Ints, Ints]:
    """Merges the vertices in each cell, of one or two sizes, until 16 bits index them. Also says where each went."""
    is_near, cell = cells_mm < cells_mm.max(), cells_mm[:, None]
    while True:
        keys = (np.floor(vertices / cell).astype(np.int64) + 512) @ [2, 2**11, 2**21] + is_near
        _, merged, counts = np.unique(keys, return_inverse=True, return_counts=True)
        if len(counts) < 2**16:
            break
        cell = cell * 1.5
    centres = np.column_stack([np.bincount(merged, column) / counts for column in vertices.T])
    faces = merged[faces]
    return centres, faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)], merged


def _encoded(values: Floats) -> str:
    return base64.b64encode(np.ascontiguousarray(values).tobytes()).decode()
