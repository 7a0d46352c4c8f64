"""Borders on the mesh itself: what was hidden or unsure goes to its neighbour, and creases keep neighbours apart."""

from collections.abc import Sequence

import numpy as np
import scipy

from prepgrade.arch.teeth import CloseLook
from prepgrade.domain.arrays import Floats, Ints
from prepgrade.mesh.surface import Surface

UNSURE = 0.1
CREASE_MM = 3.0  # crossing a crease of one radian counts as this far
LEAST_PIECE_SHARE, LEAST_GUM_MM2 = 0.2, 15.0


def face_owners(surface: Surface, corners: Ints, teeth: Sequence[CloseLook]) -> Ints:
    """For each face, 0 for gum or its tooth's place in the list, from 1. `corners` are its welded vertices."""
    best, total, owners = np.zeros(len(corners)), np.zeros(len(corners)), np.zeros(len(corners), int)
    near, seen = np.zeros((2, len(corners)), bool)
    for number, close in enumerate(teeth, 1):
        owners[close.faces[close.chances > best[close.faces]]] = number
        best[close.faces] = np.maximum(best[close.faces], close.chances)
        total[close.faces] += close.chances
        near[close.faces] = True
        seen[close.faces] |= close.seen > 0
    owners[total < 0.5] = 0
    sure = np.where(near, seen & (np.abs(total - 0.5) > UNSURE), True)
    first, second = _neighbours(corners)
    sure &= ~_in_strays(owners, sure, first, second, surface.areas_mm2)
    step = surface.centres_mm[second] - surface.centres_mm[first]
    length = np.linalg.norm(step, axis=1) + 1e-6
    crease = np.maximum(-np.einsum("ij,ij->i", surface.normals[second] - surface.normals[first], step) / length, 0)
    open_edges = ~(sure[first] & sure[second])
    costs = (length + CREASE_MM * crease)[open_edges]
    graph = scipy.sparse.csr_array((costs, (first[open_edges], second[open_edges])), (len(corners),) * 2)
    ends = np.unique(np.r_[first[open_edges], second[open_edges]])
    if len(starts := ends[sure[ends]]) == 0:
        return owners
    source = scipy.sparse.csgraph.dijkstra(
        graph, directed=False, indices=starts, min_only=True, return_predecessors=True
    )[2]
    return np.where(~sure & (source >= 0), owners[np.maximum(source, 0)], owners)


def majority(groups: Ints, labels: Ints, weights: Floats, count: int) -> Ints:
    """The weightiest label in each group. A group with none gets 0."""
    tally = scipy.sparse.csr_array((weights, (groups, labels)), (count, int(labels.max()) + 1))
    tally.sum_duplicates()
    rows = np.repeat(np.arange(count), np.diff(tally.indptr))
    order, winners = np.lexsort((tally.data, rows)), np.zeros(count, int)
    winners[rows[order]] = tally.indices[order]
    return winners


def _neighbours(corners: Ints) -> tuple[Ints, Ints]:
    """The pairs of faces that share an edge."""
    following = np.roll(corners, 1, axis=1)
    edges = (np.minimum(corners, following) << 32 | np.maximum(corners, following)).ravel()
    order = np.argsort(edges)
    shared = np.flatnonzero(np.diff(edges[order]) == 0)
    return order[shared] // 3, order[shared + 1] // 3


def _in_strays(owners: Ints, sure: Floats, first: Ints, second: Ints, areas_mm2: Floats) -> Floats:
    """Specks of a tooth away from the rest of it, and specks of gum on a tooth."""
    alike = (owners[first] == owners[second]) & ((owners[first] > 0) | (sure[first] & sure[second]))
    links = scipy.sparse.csr_array((np.ones(alike.sum()), (first[alike], second[alike])), (len(owners),) * 2)
    pieces = scipy.sparse.csgraph.connected_components(links, directed=False)[1]
    piece_mm2, tooth_mm2 = np.bincount(pieces, areas_mm2)[pieces], np.bincount(owners, areas_mm2)[owners]
    return np.asarray(piece_mm2 < np.where(owners > 0, LEAST_PIECE_SHARE * tooth_mm2, LEAST_GUM_MM2))
