"""The photo networks on a Triton server, which batches the requests of many workers."""

from functools import cache
from typing import Any, get_args

import numpy as np
from tritonclient import grpc
from tritonclient.utils import InferenceServerException

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.result import Version
from prepgrade.inference.repository import NetworkName, combined_version

TIMEOUT_S = 30
# gRPC's own wait between attempts grows to two minutes, long after a restarted server is back.
CHANNEL = [
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
]


class TritonNetworks:
    """Keeps to the versions that were newest when it was made. Raises ConnectionError if Triton cannot serve them."""

    def __init__(self, address: str, suffix: str = "") -> None:
        self._client, self._suffix, self.evaluated = _client(address), suffix, False
        self._served: dict[NetworkName, tuple[str, str]] = {}
        for name in get_args(NetworkName):
            number = max(self._call("get_model_metadata", name).versions, key=int)
            parameters = self._call("get_model_config", name, number).config.parameters
            self._served[name] = number, parameters[f"sha256_{number}"].string_value

    @property
    def version(self) -> Version:
        return combined_version(self._served)

    def probability(self, name: NetworkName, images: Pixels) -> Floats:
        tensor = grpc.InferInput("image", images.shape, "UINT8").set_data_from_numpy(images)
        return np.asarray(self._call("infer", name, [tensor], self._served[name][0]).as_numpy("probability"))

    def _call(self, method: str, name: str, *arguments: Any) -> Any:
        try:
            return getattr(self._client, method)(name + self._suffix, *arguments, client_timeout=TIMEOUT_S)
        except InferenceServerException as fault:
            raise ConnectionError(f"Triton: {fault}") from None


@cache
def _client(address: str) -> Any:
    return grpc.InferenceServerClient(address, channel_args=CHANNEL)
