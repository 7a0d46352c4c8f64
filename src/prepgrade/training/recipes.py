"""How each photo network is trained."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from torch import Tensor

from prepgrade.training import networks
from prepgrade.training.fit import Regimen
from prepgrade.training.losses import cavity_loss, cusp_loss
from prepgrade.training.networks import Architecture

Target = Literal["cavity", "cusps", "locator"]


@dataclass(frozen=True)
class Recipe(Regimen):
    target: Target
    architecture: Architecture
    loss: Callable[[Tensor, Tensor], Tensor]
    side_px: int = 256
    photos: int = 12_000
    shear_deg: float = 0.0
    window_px: int | None = None  # train on windows of this size, which hold most of the edges for half the cost


COMPACT = {
    "locator": Recipe("locator", networks.LOCATOR, cavity_loss, epochs=16, side_px=160, photos=7_000),
    "cavity": Recipe("cavity", networks.COMPACT_CAVITY, cavity_loss, epochs=14, window_px=192),
    "cusps": Recipe("cusps", networks.COMPACT_CUSPS, cusp_loss, epochs=9),
}
_PAPER: dict[str, Any] = {"learning_rate": 1e-4, "patience": 20, "shear_deg": 15, "batch": 8}
_PLAIN_ADAM: dict[str, Any] = {"schedule": "constant", "weight_decay": 0, "gradient_clip": float("inf")}
PAPER = {
    "locator": COMPACT["locator"],
    "cavity": Recipe("cavity", networks.PAPER_CAVITY, cavity_loss, epochs=1000, **_PAPER, **_PLAIN_ADAM),
    "cusps": Recipe(
        "cusps", networks.PAPER_CUSPS, cusp_loss, epochs=500, schedule="plateau", weight_decay=1e-4, **_PAPER
    ),
}
FINE_TUNING = {
    name: replace(COMPACT[name], epochs=15, patience=4, learning_rate=4e-4, batch=8, shear_deg=15)
    for name in ("cavity", "cusps")
}
RECIPES = {"compact": COMPACT, "paper": PAPER}
