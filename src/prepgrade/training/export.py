"""Networks as ONNX files, in Triton's repository layout."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn

from prepgrade.inference.networks import file_digest
from prepgrade.training.networks import UNet, probability

CONFIG = """name: "{name}"
backend: "onnxruntime"
max_batch_size: 32
input [{{ name: "image", data_type: TYPE_UINT8, dims: [{side}, {side}, 3] }}]
output [{{ name: "probability", data_type: TYPE_FP32, dims: [{side}, {side}] }}]
dynamic_batching {{ }}
version_policy {{ latest {{ num_versions: 2 }} }}
"""
DIGEST = 'parameters {{ key: "sha256_{number}" value {{ string_value: "{digest}" }} }}\n'


class _Served(nn.Module):
    def __init__(self, network: UNet) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        return probability(self.network(pixels)).reshape(-1, int(pixels.shape[1]), int(pixels.shape[2]))


def export(network: UNet, name: str, side_px: int, repository: Path) -> Path:
    """Write `repository/name/1/model.onnx`, which maps uint8 RGB to foreground probability."""
    file = repository / name / "1" / "model.onnx"
    file.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"):  # the tracer warns of fixed sizes, and fixed they are
        torch.onnx.export(
            _Served(network).eval(),
            (torch.zeros(1, side_px, side_px, 3, dtype=torch.uint8),),
            file,
            input_names=["image"],
            output_names=["probability"],
            dynamic_axes={"image": {0: "batch"}, "probability": {0: "batch"}},
            opset_version=17,
            dynamo=False,
        )
    versions = sorted(repository.glob(f"{name}/*/model.onnx"))
    digests = (DIGEST.format(number=version.parent.name, digest=file_digest(version)) for version in versions)
    (repository / name / "config.pbtxt").write_text(CONFIG.format(name=name, side=side_px) + "".join(digests))
    return file
