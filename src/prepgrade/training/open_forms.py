"""The open data's crowns and shape model, as forms for generated jaws."""

from pathlib import Path

import numpy as np
import trimesh
from scipy.spatial import KDTree

from prepgrade.domain.arch import order_of
from prepgrade.domain.arrays import Floats
from prepgrade.synthetic.tooth_forms import ACROSS, UP, ToothForm

LANDMARK_STEP = 5


def load_open_forms(folder: Path) -> list[ToothForm]:
    files = sorted(folder.glob("sjtu-crowns/*-[1-4][1-7].ply"))
    model = dict(np.load(folder / "sjtu-crowns/shape-model.npz")) if files else {}
    return [_form(file, model) for file in files]


def _form(file: Path, model: dict[str, Floats]) -> ToothForm:
    """A crown stands askew in its own mouth, so it is first fitted to the model's mean tooth."""
    fdi, mesh = int(file.stem[-2:]), trimesh.load_mesh(file)
    mean, axes = model[f"meanAlignedPG_{fdi}"], _axes(fdi, model)
    mesh.apply_translation(mean.mean(axis=0) - mesh.vertices.mean(axis=0))
    fit = trimesh.registration.icp(mesh.vertices[::6], mean, scale=False, reflection=False, max_iterations=30)[0]  # type: ignore[no-untyped-call]
    mesh.apply_transform(fit)
    vertices, normals = mesh.vertices @ axes.T, mesh.vertex_normals @ axes.T
    top = np.append((vertices.min(axis=0) + vertices.max(axis=0))[:2] / 2, vertices[:, 2].max())
    deviations = (model[f"eigVec_{fdi}"] * np.sqrt(model[f"eigVal_{fdi}"])).T.reshape(-1, len(mean), 3)
    landmarks, modes = (mean @ axes.T - top)[::LANDMARK_STEP], (deviations @ axes.T)[:, ::LANDMARK_STEP]
    return ToothForm(fdi < 30, fdi % 10, _solid(vertices - top, normals), landmarks, modes)


def _axes(fdi: int, model: dict[str, Floats]) -> Floats:
    """Distal, buccal and occlusal, from the mean places of its neighbours."""
    order = [number for number in order_of(fdi < 30) if number % 10 < 8]
    at, up = order.index(fdi), np.array([0, -1.0 if fdi < 30 else 1.0, 0])
    before, after = (model[f"meanAlignedPG_{order[np.clip(at + step, 0, 13)]}"].mean(axis=0) for step in (-1, 1))
    along = (after - before) * [1, 0, 1]
    along /= np.linalg.norm(along)
    return np.array([along if at > 6 else -along, np.cross(along, up), up])


def _solid(vertices: Floats, normals: Floats) -> Floats:
    points = np.stack(np.meshgrid(UP, ACROSS, ACROSS, indexing="ij")[::-1], axis=-1)
    gap, nearest = KDTree(vertices).query(points, eps=0.15)
    above = np.einsum("...i,...i", points - vertices[nearest], normals[nearest])
    return np.asarray(np.where(gap < 0.5, above, np.sign(above) * gap).astype(np.float32))
