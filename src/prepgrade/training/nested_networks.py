"""The panoramic paper's U-Net, U-Net++ and U-Net 3+ (2.1 and 2.2), which differ only in their decoders."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from prepgrade.radiograph.lesions import CHANNELS
from prepgrade.training.networks import convolution_block

PAPER_WIDTHS, COMPACT_WIDTHS = (32, 64, 128, 256, 512), (16, 32, 48, 64, 96)
NOISE = 0.03


def _sized(features: Tensor, levels_up: int) -> Tensor:
    if levels_up < 0:
        return functional.max_pool2d(features, 2**-levels_up)
    return functional.interpolate(features, scale_factor=2**levels_up) if levels_up else features


class _Plain(nn.Module):
    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.blocks = nn.ModuleList(map(convolution_block, map(sum, pairwise(widths)), widths, [2] * 4))
        self.supervised = [(widths[0], 0)]

    def forward(self, skips: list[Tensor]) -> list[Tensor]:
        features = skips[-1]
        for level in (3, 2, 1, 0):
            features = self.blocks[level](torch.cat([skips[level], _sized(features, 1)], dim=1))
        return [features]


class _Nested(nn.Module):
    """Each node takes all those before it on its level, and the one below."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.nodes = [(level, column) for column in range(1, 5) for level in range(5 - column)]
        self.blocks = nn.ModuleList(
            convolution_block(column * widths[level] + widths[level + 1], widths[level], 2)
            for level, column in self.nodes
        )
        self.supervised = [(widths[0], 0)] * 4

    def forward(self, skips: list[Tensor]) -> list[Tensor]:
        rows = [[skip] for skip in skips]
        for (level, column), block in zip(self.nodes, self.blocks, strict=True):
            rows[level].append(block(torch.cat([*rows[level], _sized(rows[level + 1][column - 1], 1)], dim=1)))
        return rows[0][:0:-1]


class _FullScale(nn.Module):
    """Each level takes every finer level of the encoder, and every coarser one of the decoder."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        share = widths[0] if widths[0] > 16 else 8
        self.branches = nn.ModuleList(
            nn.ModuleList(
                convolution_block(5 * share if level < source < 4 else widths[source], share, 1) for source in range(5)
            )
            for level in range(4)
        )
        self.blocks = nn.ModuleList(convolution_block(5 * share, 5 * share, 1) for _ in range(4))
        self.supervised = [(5 * share, level) for level in range(4)] + [(widths[4], 4)]

    def forward(self, skips: list[Tensor]) -> list[Tensor]:
        maps = list(skips)
        for level in (3, 2, 1, 0):
            parts = [
                _sized(branch(_sized(maps[source], min(source - level, 0))), max(source - level, 0))
                for source, branch in enumerate(self.branches[level].children())
            ]
            maps[level] = self.blocks[level](torch.cat(parts, dim=1))
        return maps


DECODERS: dict[str, type[_Plain | _Nested | _FullScale]] = {"unet": _Plain, "unet++": _Nested, "unet3+": _FullScale}


class CariesNetwork(nn.Module):
    """From (batch, rows, columns, channels) uint8 to the logits of each supervised head; once trained, of the first."""

    def __init__(self, decoder: str, paper_size: bool) -> None:
        super().__init__()
        widths, self.fold = (PAPER_WIDTHS, 1) if paper_size else (COMPACT_WIDTHS, 2)
        self.stem = nn.Identity() if paper_size else nn.Conv2d(CHANNELS, widths[0], 4, 2, 1)
        inputs, dropouts = (CHANNELS if paper_size else widths[0], *widths[:-1]), (0, 0, 0, 0, 0.4)
        self.encoder = nn.ModuleList(
            convolution_block(before, width, 2, dropout, gelu=paper_size)
            for before, width, dropout in zip(inputs, widths, dropouts, strict=True)
        )
        self.decoder = DECODERS[decoder](widths)
        self.heads = nn.ModuleList(nn.Conv2d(width, self.fold**2, 1) for width, _ in self.decoder.supervised)
        for name, part in self.heads.named_parameters():
            if name.endswith("bias"):
                nn.init.constant_(part, -4)  # few pixels are caries

    def forward(self, pixels: Tensor) -> Tensor:
        image = (pixels.permute(0, 3, 1, 2).float() - 128) / 55
        features, skips = self.stem(image + NOISE * torch.randn_like(image) if self.training else image), []
        for level, block in enumerate(self.encoder):
            skips.append(features := block(_sized(features, -bool(level))))
        heads = list(zip(self.heads, self.decoder(skips), self.decoder.supervised, strict=True))
        logits = [
            _sized(functional.pixel_shuffle(head(features).float(), self.fold), level)
            for head, features, (_, level) in (heads if self.training else heads[:1])
        ]
        return torch.cat(logits, dim=1)
