"""How each network is trained."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from torch import Tensor

from prepgrade.training import networks
from prepgrade.training.losses import cavity_loss, cusp_loss
from prepgrade.training.networks import Architecture

Target = Literal["cavity", "cusps", "locator"]


@dataclass(frozen=True)
class Recipe:
    """With `patience`, training stops once validation IoU has not improved for that many epochs."""

    target: Target
    architecture: Architecture
    loss: Callable[[Tensor, Tensor], Tensor]
    epochs: int
    learning_rate: float
    schedule: Literal["constant", "plateau", "one-cycle"]
    weight_decay: float = 0.0
    gradient_clip: float = float("inf")
    patience: int | None = None
    batch: int = 8
    side_px: int = 256
    photos: int = 12_000
    shear_deg: float = 0.0
    window_px: int | None = None  # train on windows of this size, which hold most of the edges for half the cost


def _compact(target: Target, architecture: Architecture, epochs: int) -> Recipe:
    loss = cusp_loss if architecture.classes == 2 else cavity_loss
    return Recipe(target, architecture, loss, epochs, 3e-3, "one-cycle", weight_decay=0.03, gradient_clip=1.0, batch=12)


COMPACT = {
    "locator": replace(_compact("locator", networks.LOCATOR, 16), side_px=160, photos=7_000),
    "cavity": replace(_compact("cavity", networks.COMPACT_CAVITY, 14), window_px=192),
    "cusps": _compact("cusps", networks.COMPACT_CUSPS, 9),
}
PAPER = {
    "locator": COMPACT["locator"],
    "cavity": Recipe("cavity", networks.PAPER_CAVITY, cavity_loss, 1000, 1e-4, "constant", patience=20, shear_deg=15),
    "cusps": Recipe(
        "cusps", networks.PAPER_CUSPS, cusp_loss, 500, 1e-4, "plateau", 1e-4, 1.0, patience=20, shear_deg=15
    ),
}
FINE_TUNING = {
    name: replace(COMPACT[name], epochs=15, patience=4, learning_rate=4e-4, batch=8, shear_deg=15)
    for name in ("cavity", "cusps")
}
RECIPES = {"compact": COMPACT, "paper": PAPER}
