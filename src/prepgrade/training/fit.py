"""The training loop: seeded, checkpointed each epoch, and on a GPU where there is one."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Protocol, TypeVar

import cv2
import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import lr_scheduler

Network = TypeVar("Network", bound=nn.Module)
Predict = Callable[[Tensor], Tensor]


@dataclass(frozen=True, kw_only=True)
class Regimen:
    """With `patience`, training stops once the validation score has not improved for that many epochs."""

    epochs: int
    learning_rate: float = 3e-3
    schedule: Literal["constant", "plateau", "one-cycle", "steps"] = "one-cycle"
    weight_decay: float = 0.03
    gradient_clip: float = 1.0
    patience: int | None = None
    batch: int = 12


class Lessons(Protocol):
    """What a network learns from. Batches are made on the processor."""

    @property
    def steps_per_epoch(self) -> int: ...

    def batches(self, rng: Generator, epoch: int, predict: Predict) -> Iterator[tuple[Tensor, Tensor]]:
        """`predict` is the network so far, for lessons that look for its mistakes."""

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor: ...

    def score(self, predict: Predict) -> float:
        """On cases that are held back. Higher is better."""


def fit(
    build: Callable[[], Network],
    regimen: Regimen,
    lessons: Lessons,
    seed: int,
    checkpoint: Path,
    report: Callable[[str], None],
) -> Network:
    """The network at its best validation score. Carries on from `checkpoint` if that exists."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = build()
    layout = torch.channels_last_3d if any(part.ndim == 5 for part in network.parameters()) else torch.channels_last
    network.to(device, memory_format=layout)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(
        network.parameters(), regimen.learning_rate, weight_decay=regimen.weight_decay, fused=True
    )
    schedule = _schedule(regimen, optimiser, lessons.steps_per_epoch)
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "schedule": schedule}
    state: dict[str, Any] = {"scores": []}
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device)
        for name, part in parts.items():
            part.load_state_dict(state[name])
    scores: list[float] = state["scores"]
    while len(scores) < regimen.epochs and not _has_stalled(scores, regimen.patience):
        loss = _train_epoch(network, optimiser, schedule, regimen, lessons, seed, len(scores))
        scores.append(lessons.score(_predictor(network)))
        if isinstance(schedule, lr_scheduler.ReduceLROnPlateau):
            schedule.step(scores[-1])
        if scores[-1] == max(scores):
            state["best"] = copy.deepcopy(network.state_dict())
        partial = checkpoint.with_suffix(".partial")
        torch.save(state | {name: part.state_dict() for name, part in parts.items()}, partial)
        partial.replace(checkpoint)
        report(f"epoch {len(scores)}/{regimen.epochs}: loss {loss:.4f}, validation {scores[-1]:.4f}")
    network.load_state_dict(state["best"])
    return network.cpu().eval()


def use_cores(count: int) -> None:
    torch.set_num_threads(count)
    cv2.setNumThreads(1)


def named(name: str, report: Callable[[str], None]) -> Callable[[str], None]:
    return lambda line: report(f"{name} {line}")


def _predictor(network: nn.Module) -> Predict:
    device = next(network.parameters()).device
    return torch.no_grad()(lambda inputs: network.eval()(inputs.to(device)).cpu())


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is many times slower than float32."""
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


def _has_stalled(scores: list[float], patience: int | None) -> bool:
    return patience is not None and len(scores) > patience and max(scores[-patience:]) <= max(scores[:-patience])


def _schedule(regimen: Regimen, optimiser: torch.optim.Optimizer, steps_per_epoch: int) -> lr_scheduler.LRScheduler:
    if regimen.schedule == "plateau":
        return lr_scheduler.ReduceLROnPlateau(optimiser, "max", factor=0.5, patience=5)
    if regimen.schedule == "constant":
        return lr_scheduler.ConstantLR(optimiser, factor=1)
    if regimen.schedule == "steps":
        return lr_scheduler.StepLR(optimiser, 10 * steps_per_epoch, 0.1)
    steps = regimen.epochs * steps_per_epoch + 1
    return lr_scheduler.OneCycleLR(optimiser, regimen.learning_rate, steps, pct_start=0.04, anneal_strategy="linear")


def _train_epoch(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    schedule: lr_scheduler.LRScheduler,
    regimen: Regimen,
    lessons: Lessons,
    seed: int,
    epoch: int,
) -> float:
    rng = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(rng.integers(2**31)))
    device = next(network.parameters()).device
    losses = []
    for inputs, targets in lessons.batches(rng, epoch, _predictor(network)):
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            logits = network.train()(inputs.to(device))
        loss = lessons.loss(logits, targets.to(device))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), regimen.gradient_clip, foreach=True)
        optimiser.step()
        if not isinstance(schedule, lr_scheduler.ReduceLROnPlateau):
            schedule.step()
        losses.append(loss.item())
    return float(np.mean(losses))
