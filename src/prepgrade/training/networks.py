"""The U-Net: the cavity paper's two (2.8 and 2.12), the compact ones that ship, and those of jaws and radiographs."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional


@dataclass(frozen=True)
class Architecture:
    """`widths` ends with the bottleneck's. `fold` packs squares of pixels into channels, so detail costs less."""

    widths: tuple[int, ...]
    convolutions: int = 2
    dropouts: tuple[float, ...] = ()  # of the deepest levels, ending with the bottleneck's
    classes: int = 1
    fold: int = 1
    shrink: int = 1
    standardise: bool = False
    channels: int = 3
    dimensions: int = 2

    def build(self) -> "UNet":
        return UNet(self)


PAPER_CAVITY = Architecture((64, 128, 256, 512, 1024), dropouts=(0.5,))
PAPER_CUSPS = Architecture((64, 128, 256, 512, 512, 1024), convolutions=3, dropouts=(0.1, 0.2, 0.3), classes=2)
COMPACT_CAVITY = Architecture((16, 24, 40, 64, 96), fold=2, standardise=True)
COMPACT_CUSPS = Architecture((16, 32, 48, 80), classes=2, fold=2, shrink=2, standardise=True)
LOCATOR = Architecture((16, 16, 32, 48, 64), fold=2, standardise=True)


def convolution_block(
    inputs: int, width: int, convolutions: int, dropout: float = 0, dimensions: int = 2, gelu: bool = False
) -> nn.Sequential:
    convolution, norm = (nn.Conv2d, nn.BatchNorm2d) if dimensions == 2 else (nn.Conv3d, nn.BatchNorm3d)
    layers: list[nn.Module] = []
    for channels in [inputs] + [width] * (convolutions - 1):
        layers += [convolution(channels, width, 3, padding=1, bias=False), norm(width)]
        layers.append(nn.GELU() if gelu else nn.ReLU(inplace=True))
    return nn.Sequential(*layers, *([nn.Dropout(dropout)] if dropout else []))


class UNet(nn.Module):
    """From (batch, ..., channels) uint8 to (batch, classes, ...) logits."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        widths, count, fold = architecture.widths, architecture.convolutions, architecture.fold
        dropouts = (0.0,) * (len(widths) - len(architecture.dropouts)) + architecture.dropouts
        flat, block = architecture.dimensions == 2, partial(convolution_block, dimensions=architecture.dimensions)
        rising = nn.ConvTranspose2d if flat else nn.ConvTranspose3d
        self.pool = nn.MaxPool2d(2) if flat else nn.MaxPool3d(2)
        self.stem = (
            nn.Conv2d(architecture.channels, widths[0], 2 * fold, fold, fold // 2) if fold > 1 else nn.Identity()
        )
        inputs = (widths[0] if fold > 1 else architecture.channels, *widths[:-1])
        self.encoder = nn.ModuleList(map(block, inputs, widths, [count] * len(widths), dropouts))
        steps = list(zip(widths[:0:-1], widths[-2::-1], strict=True))
        self.raise_level = nn.ModuleList(rising(deep, width, 2, stride=2) for deep, width in steps)
        self.decoder = nn.ModuleList(block(2 * width, width, count) for _, width in steps)
        self.head = (nn.Conv2d if flat else nn.Conv3d)(widths[0], architecture.classes * fold**2, 1)

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.stem(self._normalised(pixels))
        skips = []
        for level, block in enumerate(self.encoder):
            features = block(self.pool(features) if level else features)
            skips.append(features)
        for raise_level, block, skip in zip(self.raise_level, self.decoder, skips[-2::-1], strict=True):
            features = block(torch.cat([raise_level(features), skip], dim=1))
        logits: Tensor = self.head(features).float()
        if self.architecture.fold > 1:
            logits = functional.pixel_shuffle(logits, self.architecture.fold)
        if self.architecture.shrink > 1:
            return functional.interpolate(logits, scale_factor=self.architecture.shrink, mode="bilinear")
        return logits

    def _normalised(self, pixels: Tensor) -> Tensor:
        image = pixels.permute(0, pixels.ndim - 1, *range(1, pixels.ndim - 1)).float() / 255
        if self.architecture.shrink > 1:
            image = functional.avg_pool2d(image, self.architecture.shrink)
        if not self.architecture.standardise:
            return image
        # The middle of a crop is all tooth, so exposure and white balance are judged there, not on the backdrop.
        quarter = image.shape[2] // 4
        middle = image[:, :, quarter:-quarter, quarter:-quarter].mean(dim=(2, 3), keepdim=True)
        return 5 * (image - middle) / (middle + 0.2)


def probability(logits: Tensor) -> Tensor:
    """(batch, rows, columns) foreground probability, from one logit or from a background and a foreground logit."""
    return torch.sigmoid(logits[:, 0] if logits.shape[1] == 1 else logits[:, 1] - logits[:, 0])
