"""Networks to ONNX files, and back."""

import io
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

import onnx
import torch
from onnx.numpy_helper import to_array
from torch import Tensor, nn

from prepgrade.domain.reasons import SetupError
from prepgrade.inference.repository import add_version
from prepgrade.training.networks import Architecture, UNet, probability


class _Served(nn.Module):
    def __init__(self, network: nn.Module, answer: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.network, self.answer = network, answer

    def forward(self, image: Tensor) -> Tensor:
        return self.answer(self.network(image))


def export(
    network: nn.Module,
    name: str,
    repository: Path,
    shape: tuple[int, ...] = (256, 256, 3),
    answer: Callable[[Tensor], Tensor] = probability,
    notes: Mapping[str, str] | None = None,
) -> Path:
    """Adds a version that maps uint8 images of this shape to `answer` of their logits. `notes` travel with it."""
    file, served, blank = io.BytesIO(), _Served(network, answer).eval(), torch.zeros(1, *shape, dtype=torch.uint8)
    with warnings.catch_warnings(action="ignore"):  # the tracer warns of fixed sizes, and fixed they are
        torch.onnx.export(
            served,
            (blank,),
            file,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["probability"],
            dynamic_axes={"image": {0: "batch"}, "probability": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(file.getvalue())
    with torch.no_grad():
        for side, size in zip(
            model.graph.output[0].type.tensor_type.shape.dim[1:], served(blank).shape[1:], strict=True
        ):
            side.dim_value = size
    onnx.helper.set_model_props(model, dict(notes or {}))
    return add_version(repository, name, model.SerializeToString())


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
