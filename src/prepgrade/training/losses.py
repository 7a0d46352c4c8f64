"""The paper's losses. Each takes a network's logits and a (batch, rows, columns) target from 0 to 1."""

import torch
from torch import Tensor
from torch.nn import functional

from prepgrade.training.networks import probability

# The paper favours cusp pixels without saying by how much.
CUSP_CLASS_WEIGHTS = (1.0, 2.0)


def dice_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Taken over the whole batch, so that an uncut tooth's empty mask still has a gradient."""
    return 1 - (2 * (predicted * target).sum() + 1) / (predicted.sum() + target.sum() + 1)


def edge_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Mean absolute difference of the two masks' Sobel gradients."""
    error = predicted - target
    along_x, along_y = error[:, :, 2:] - error[:, :, :-2], error[:, 2:] - error[:, :-2]
    sobel_x = along_x[:, :-2] + 2 * along_x[:, 1:-1] + along_x[:, 2:]
    sobel_y = along_y[:, :, :-2] + 2 * along_y[:, :, 1:-1] + along_y[:, :, 2:]
    return (sobel_x.abs().mean() + sobel_y.abs().mean()) / 2


def cavity_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Eq. 1."""
    predicted = probability(logits)
    entropy = functional.binary_cross_entropy_with_logits(logits[:, 0], target)
    return entropy + dice_loss(predicted, target) + 0.5 * edge_loss(predicted, target)


def cusp_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Eq. 2."""
    weights = torch.tensor(CUSP_CLASS_WEIGHTS, device=logits.device)
    entropy = functional.cross_entropy(logits, (target > 0.5).long(), weight=weights)
    predicted = probability(logits)
    overlaps = torch.stack([dice_loss(1 - predicted, 1 - target), dice_loss(predicted, target)])
    return 0.5 * entropy + 0.5 * (weights * overlaps).sum() / weights.sum()
