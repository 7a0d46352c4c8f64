"""Networks to ONNX files, and back."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from prepgrade.domain.reasons import SetupError
from prepgrade.inference.repository import SIDE_PX, NetworkName, add_version
from prepgrade.training.networks import Architecture, UNet, probability


class _Served(nn.Module):
    def __init__(self, network: UNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        return probability(self.network(pixels)).reshape(-1, int(pixels.shape[1]), int(pixels.shape[2]))


def export(network: UNet, name: NetworkName, repository: Path) -> Path:
    """Adds a version that maps uint8 RGB to foreground probability."""
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # the tracer warns of fixed sizes, and fixed they are
        torch.onnx.export(
            _Served(network).eval(),
            (torch.zeros(1, SIDE_PX[name], SIDE_PX[name], 3, dtype=torch.uint8),),
            file,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["probability"],
            dynamic_axes={"image": {0: "batch"}, "probability": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    return add_version(repository, name, file.getvalue())


def restored(file: Path, architecture: Architecture) -> UNet:
    """The export folded each batch norm into its convolution. Leaving it so suits a small data set, too."""
    network, graph = UNet(architecture), onnx.load(file).graph
    for block in (module for module in network.modules() if isinstance(module, nn.Sequential)):
        for at, layer in enumerate(block):
            block[at] = nn.Identity() if isinstance(layer, nn.BatchNorm2d) else layer
    rising = [layer for pair in zip(network.raise_level, network.decoder, strict=True) for layer in pair]
    in_order = nn.ModuleList([network.stem, *network.encoder, *rising, network.head])
    layers = [layer for layer in in_order.modules() if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d)]
    stored = {tensor.name: torch.tensor(to_array(tensor)) for tensor in graph.initializer}
    nodes = [node for node in graph.node if node.op_type in ("Conv", "ConvTranspose")]
    if [stored[node.input[1]].shape for node in nodes] != [layer.weight.shape for layer in layers]:
        raise SetupError(f"{file} is not one of the compact networks, so it cannot be fine-tuned.")
    for layer, node in zip(layers, nodes, strict=True):
        layer.weight, layer.bias = (nn.Parameter(stored[name]) for name in node.input[1:3])
    return network
