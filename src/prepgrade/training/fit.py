"""The training loop: seeded, checkpointed each epoch, and on a GPU where there is one."""

import copy
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.optim import lr_scheduler

from prepgrade.training.batches import make_batch
from prepgrade.training.networks import UNet, probability
from prepgrade.training.recipes import Recipe
from prepgrade.training.samples import Sample

WHOLE_CROP_SHARE = 0.15  # the last part of training sees whole crops, as inference will


def fit(
    recipe: Recipe,
    training: Sequence[Sample],
    validation: Sequence[Sample],
    seed: int,
    checkpoint: Path,
    report: Callable[[str], None],
    start: UNet | None = None,
) -> UNet:
    """The network at its best validation IoU. Carries on from `checkpoint` if that exists."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network = (start or UNet(recipe.architecture)).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(
        network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    schedule = _schedule(recipe, optimiser, len(training) // recipe.batch)
    parts: dict[str, Any] = {"network": network, "optimiser": optimiser, "schedule": schedule}
    state: dict[str, Any] = {"scores": []}
    if checkpoint.exists():
        state = torch.load(checkpoint, map_location=device)
        for name, part in parts.items():
            part.load_state_dict(state[name])
    scores: list[float] = state["scores"]
    while len(scores) < recipe.epochs and not _has_stalled(scores, recipe.patience):
        loss = _train_epoch(network, optimiser, schedule, recipe, training, seed, len(scores))
        scores.append(foreground_iou(network, recipe, validation))
        if isinstance(schedule, lr_scheduler.ReduceLROnPlateau):
            schedule.step(scores[-1])
        if scores[-1] == max(scores):
            state["best"] = copy.deepcopy(network.state_dict())
        torch.save(
            state | {name: part.state_dict() for name, part in parts.items()}, checkpoint.with_suffix(".partial")
        )
        checkpoint.with_suffix(".partial").replace(checkpoint)
        report(f"{recipe.target} epoch {len(scores)}/{recipe.epochs}: loss {loss:.4f}, validation IoU {scores[-1]:.4f}")
    network.load_state_dict(state["best"])
    return network.cpu().eval()  # type: ignore[no-any-return]


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is many times slower than float32."""
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


def _has_stalled(scores: list[float], patience: int | None) -> bool:
    return patience is not None and len(scores) > patience and max(scores[-patience:]) <= max(scores[:-patience])


def _schedule(recipe: Recipe, optimiser: torch.optim.Optimizer, steps_per_epoch: int) -> lr_scheduler.LRScheduler:
    if recipe.schedule == "plateau":
        return lr_scheduler.ReduceLROnPlateau(optimiser, "max", factor=0.5, patience=5)
    if recipe.schedule == "constant":
        return lr_scheduler.ConstantLR(optimiser, factor=1)
    steps = recipe.epochs * steps_per_epoch + 1
    return lr_scheduler.OneCycleLR(optimiser, recipe.learning_rate, steps, pct_start=0.04, anneal_strategy="linear")


def _train_epoch(
    network: UNet,
    optimiser: torch.optim.Optimizer,
    schedule: lr_scheduler.LRScheduler,
    recipe: Recipe,
    samples: Sequence[Sample],
    seed: int,
    epoch: int,
) -> float:
    rng = np.random.default_rng([seed, epoch])
    torch.manual_seed(int(rng.integers(2**31)))
    device = next(network.parameters()).device
    whole = epoch + 1 > recipe.epochs * (1 - WHOLE_CROP_SHARE)
    side_px = recipe.side_px if whole else recipe.window_px or recipe.side_px
    order = rng.permutation(len(samples))[: len(samples) // recipe.batch * recipe.batch]
    losses = []
    network.train()
    for indices in order.reshape(-1, recipe.batch):
        photos, labels = make_batch([samples[index] for index in indices], recipe, rng, side_px)
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            logits = network(photos.to(device))
        loss = recipe.loss(logits, labels.to(device))
        optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), recipe.gradient_clip, foreach=True)
        optimiser.step()
        if not isinstance(schedule, lr_scheduler.ReduceLROnPlateau):
            schedule.step()
        losses.append(loss.item())
    return float(np.mean(losses))


@torch.no_grad()
def foreground_iou(network: UNet, recipe: Recipe, samples: Sequence[Sample]) -> float:
    network.eval()
    device = next(network.parameters()).device
    both = either = 0
    for start in range(0, len(samples), recipe.batch):
        photos, labels = make_batch(samples[start : start + recipe.batch], recipe, None, recipe.side_px)
        found, wanted = probability(network(photos.to(device))).cpu() > 0.5, labels > 0.5
        both, either = both + int((found & wanted).sum()), either + int((found | wanted).sum())
    return both / max(either, 1)
