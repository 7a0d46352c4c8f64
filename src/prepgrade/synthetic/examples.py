"""One type of tooth, cut as different students might."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from prepgrade.domain.scan import Scan
from prepgrade.synthetic.cavity import Cavity, CavityPlan, cut_cavity
from prepgrade.synthetic.crown import Crown, procedural_crown
from prepgrade.synthetic.photo import RenderedPhoto, Scene, render_photo
from prepgrade.synthetic.scan import tooth_scan

PHOTO_FIELD_MM, PHOTO_SIDE_PX = 20.0, 640
CLASS = {
    "careful": (CavityPlan(width_mm=1.3, depth_mm=1.8, stray_mm=0.06, tremor_mm=0.01), "photo", "scan"),
    "deep-middle": (CavityPlan(width_mm=1.5, depth_mm=1.85, thirds_mm=(0, 0.55, 0.1), stray_mm=0.2), "scan"),
    "thin-ridge": (CavityPlan(ridges_mm=(0.7, 1.8), stray_mm=0.1), "scan"),
    "through-the-ridge": (CavityPlan(ridges_mm=(1.8, -1.0)), "scan"),
    "wide": (CavityPlan(width_mm=2.0, dovetail_mm=0.2, stray_mm=0.1), "photo"),
}


@dataclass(frozen=True)
class Tooth:
    crown: Crown
    cavity: Cavity | None

    def scan(self, voxel_mm: float = 0.12) -> Scan:
        return tooth_scan(self.crown, self.cavity, voxel_mm)

    def photo(self, seed: int = 0, side_px: int = PHOTO_SIDE_PX) -> RenderedPhoto:
        scene = Scene(self.crown, self.cavity, field_mm=PHOTO_FIELD_MM, side_px=side_px, turn_deg=25 + 70 * seed)
        return render_photo(np.random.default_rng([2, seed]), scene)


@cache
def example_tooth(plan: CavityPlan | None, crown_seed: int = 3, cusps: int = 5) -> Tooth:
    crown = procedural_crown(np.random.default_rng(crown_seed), cusps)
    return Tooth(crown, cut_cavity(np.random.default_rng(1), crown, plan) if plan else None)


def scan_bytes(scan: Scan, kind: str = "stl") -> bytes:
    data = trimesh.Trimesh(scan.vertices, scan.faces, process=False).export(file_type=kind)
    return data.encode() if isinstance(data, str) else bytes(data)


def write_examples(folder: Path) -> None:
    (folder / "class").mkdir(parents=True, exist_ok=True)
    (folder / "master.stl").write_bytes(scan_bytes(example_tooth(CavityPlan()).scan()))
    (folder / "unprepared.stl").write_bytes(scan_bytes(example_tooth(None).scan()))
    for name, (plan, *media) in CLASS.items():
        if "scan" in media:
            (folder / "class" / f"{name}.stl").write_bytes(scan_bytes(example_tooth(plan).scan()))
        if "photo" in media:
            Image.fromarray(example_tooth(plan).photo().pixels).save(folder / "class" / f"{name}.jpg", quality=92)
