"""Which way up a tooth is shown, and its sides' names where the tooth number and the anatomy agree on them."""

import numpy as np

from prepgrade.domain.arrays import Floats
from prepgrade.domain.result import Sides
from prepgrade.domain.tooth_number import ToothNumber
from prepgrade.geometry.outline import LongAxis

CLEAR_INSET_MM = 0.5
# A lower molar's third cusp is buccal. It counts for as much as this much inset.
THIRD_CUSP_MM = 0.9


def oriented(axis: LongAxis, tips: Floats, silhouette: Floats, tooth: ToothNumber | None) -> tuple[LongAxis, Sides]:
    """The axis turned so that the tooth is shown the same way up in any pose, and buccal side up if that is known.

    A lower tooth's buccal cusps stand further in from the crown's edge. Upper teeth give no cue as dependable.
    """
    across, edge = axis.to_frame(tips)[:, 1], axis.to_frame(silhouette)[:, 1]
    if not (across < 0).any() or not (across > 0).any():
        return axis, Sides()
    inset = (across.min() - edge.min()) - (edge.max() - across.max())
    extra_cusps = -np.sign(across[np.abs(across) > CLEAR_INSET_MM]).sum()
    top_is_buccal = inset + THIRD_CUSP_MM * extra_cusps
    axis = axis.toward(axis.direction * (1 if top_is_buccal > 0 else -1))
    if tooth is None or tooth.is_upper or abs(top_is_buccal) < CLEAR_INSET_MM:
        return axis, Sides()
    # From the occlusal with the buccal side up, mesial is to the left on a lower right tooth.
    ends = ("mesial", "distal") if tooth.quadrant == 4 else ("distal", "mesial")
    return axis, Sides(ends=ends, walls=("buccal", "lingual"), anatomical=True)


def cusp_names(framed_cusps: Floats, sides: Sides) -> list[str | None]:
    """For cusps given along and across the oriented axis."""
    names: list[str | None] = [None] * len(framed_cusps)
    toward_distal = framed_cusps[:, 0] * (1 if sides.ends[0] == "mesial" else -1)
    for side, sign in zip(sides.walls, (-1, 1), strict=True):
        row = [at for at in np.argsort(toward_distal).tolist() if sign * framed_cusps[at, 1] > 0]
        two = [f"mesio{side}", f"disto{side}"]
        known = {1: [side], 2: two} | ({3: [*two, "distal"]} if side == "buccal" else {})
        for at, name in zip(row, known.get(len(row), []) if sides.anatomical else [], strict=False):
            names[at] = name
    return names
