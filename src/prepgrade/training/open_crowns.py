"""Real molar crowns from the open data, levelled and turned for the generator."""

from pathlib import Path

import numpy as np
import trimesh

from prepgrade.domain.arrays import Floats
from prepgrade.domain.height_map import HeightMap
from prepgrade.domain.pose import Pose
from prepgrade.mesh.cusps import find_summits, levelled
from prepgrade.mesh.surface import Surface
from prepgrade.synthetic.crown import CELL_MM, REACH_MM, Crown

# The project's accuracy is measured on these two tooth forms, so the networks must never see them.
HELD_OUT = ("mandibular_first_molar", "mandibular_second_molar")
CROWN_WIDTH_MM = 11.0


def load_open_crowns(folder: Path) -> list[Crown]:
    """Every molar under `dundee-teeth` and `sjtu-crowns` that shows at least four cusps."""
    files = sorted([*folder.glob("dundee-teeth/*_molar*.ply"), *folder.glob("sjtu-crowns/*-?[67].ply")])
    crowns = [load_crown(file) for file in files if file.stem not in HELD_OUT]
    return [crown for crown in crowns if len(crown.tips_mm) >= 4]


def load_crown(file: Path) -> Crown:
    mesh = trimesh.load_mesh(file)
    upper = file.stem.startswith("maxillary") or file.stem[-2] in "12"
    up = np.array([0, -1.0 if upper else 1.0, 0])
    height = mesh.vertices @ up
    top = mesh.vertices[height > height.max() - 0.4 * np.ptp(height)]
    scale = CROWN_WIDTH_MM / np.ptp(top[:, [0, 2]], axis=0).mean() if file.parent.name == "dundee-teeth" else 1.0
    surface = Surface((mesh.vertices - top.mean(axis=0)) * scale, mesh.faces)
    pose = Pose.facing(np.zeros(3), up)
    for _ in range(5):
        view = surface.view(pose, REACH_MM, 2 * CELL_MM)
        pose = levelled(pose, view, find_summits(view, np.isfinite(view.heights_mm)))
    pose = Pose.facing(pose.origin_mm, pose.up, _groove_direction(view) @ pose.axes[:2])
    view = surface.view(pose, REACH_MM, CELL_MM)
    view = view.with_heights(np.where(view.heights_mm > -6, view.smoothed(0.07), np.nan))
    return Crown(view, find_summits(view, np.isfinite(view.heights_mm)))


def _groove_direction(view: HeightMap) -> Floats:
    """The direction in which the middle of the crown lies lowest."""
    angles = np.linspace(0, np.pi, 60, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    lines = directions[:, None] * np.linspace(-3.5, 3.5, 30)[:, None]
    return np.asarray(directions[np.argmin(np.nanmean(view.at(lines), axis=1))])
