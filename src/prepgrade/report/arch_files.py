"""The files of one numbered jaw."""

import json
from typing import Any

import numpy as np
import trimesh
from skimage.color import hsv2rgb

from prepgrade.arch.borders import majority
from prepgrade.arch.segment import Segmented
from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.findings import Findings
from prepgrade.domain.pose import Pose
from prepgrade.mesh.surface import Surface, welded
from prepgrade.report.model_view import packed, simplified
from prepgrade.report.page import template
from prepgrade.report.plan_view import PAPER, jpeg_url

GUM_COLOUR = (226, 190, 188)
PICTURE_PX, VIEW_CELL_MM, VIEW_SIDE = 800, 0.35, 12.0


def _colours() -> Pixels:
    """By FDI number. Neighbours are far apart in hue."""
    numbers = np.arange(50)
    hues = (numbers % 10 * 0.382 + (numbers // 10 % 2) * 0.19) % 1
    colours = 255 * hsv2rgb(np.column_stack([hues, np.full(50, 0.42), np.full(50, 0.96)]))
    return np.vstack([GUM_COLOUR, colours[1:]]).astype(np.uint8)


def arch_files(name: str, arch: Segmented, findings: Findings) -> dict[str, bytes]:
    """Meshes keep the file's own pose and unit."""
    scan, places = arch.scan, welded(arch.scan.vertices)
    firsts = np.unique(places, return_index=True)[1]
    vertices, faces, colours = scan.vertices[firsts], places[scan.faces], _colours()[arch.vertex_fdi[firsts]]
    files = {
        f"tooth-{fdi}.stl": trimesh.Trimesh(vertices, faces[arch.face_fdi == fdi], process=False).export(
            file_type="stl"
        )
        for fdi in arch.confidence
    }
    files["arch.ply"] = trimesh.Trimesh(vertices, faces, vertex_colors=colours, process=False).export(file_type="ply")
    instances = np.searchsorted([0, *arch.confidence], arch.vertex_fdi)
    labels = findings.model_dump(include={"schema_version", "jaw", "teeth"})
    labels |= {"labels": arch.vertex_fdi.tolist(), "instances": instances.tolist()}
    figures = _figures(arch, vertices * arch.mm_per_unit, faces, arch.vertex_fdi[firsts])
    page = template("arch.html").render(name=name, findings=findings, **figures)
    return files | {"labels.json": json.dumps(labels, separators=(",", ":")).encode(), "report.html": page.encode()}  # type: ignore[return-value]


def _figures(arch: Segmented, vertices_mm: Floats, faces: Floats, fdi: Floats) -> dict[str, Any]:
    """Seen from the biting side, with the front teeth at the top."""
    centres = np.array([vertices_mm[fdi == number].mean(axis=0) for number in arch.confidence])
    positions = np.array(list(arch.confidence)) % 10
    forward = (positions.mean() - positions) @ (centres - centres.mean(axis=0))
    pose = Pose.facing(centres.mean(axis=0), arch.up, np.cross(forward, arch.up) if forward.any() else None)
    plan = pose.to_plan(vertices_mm)
    low, high = plan[fdi > 0].min(axis=0), plan[fdi > 0].max(axis=0)
    plan, side_mm = plan - (low + high) / 2, float((high - low).max()) + 12
    surface, steps = Surface(plan, faces), np.linspace(-side_mm / 2, side_mm / 2, PICTURE_PX)
    face = surface.cast(
        np.dstack([*np.meshgrid(steps, steps), np.full((PICTURE_PX,) * 2, 30)]), np.array([0, 0, -1])
    ).face
    lit = _colours()[arch.face_fdi[face]] * (0.35 + 0.65 * np.abs(surface.normals[face] @ [[-0.3], [-0.4], [0.87]]))
    picture = np.where(face[..., None] >= 0, lit.clip(0, 255), PAPER).astype(np.uint8)
    places = (pose.to_plan(centres) - (low + high) / 2)[:, :2] / side_mm * VIEW_SIDE + VIEW_SIDE / 2
    small, small_faces, merged = simplified(plan.clip(-70, 70), faces, np.full(len(plan), VIEW_CELL_MM))
    colours = _colours()[majority(merged, fdi, np.ones(len(fdi)), len(small))]
    model = packed(small * [1, -1, 1] * VIEW_SIDE / side_mm, small_faces, {"Teeth": colours})
    return {"picture": jpeg_url(picture), "places": places.round(2).tolist(), "side": VIEW_SIDE, "model": model}
