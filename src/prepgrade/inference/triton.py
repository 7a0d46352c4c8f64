"""Networks on a Triton server, which batches the requests of many workers."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
from tritonclient import grpc
from tritonclient.utils import InferenceServerException

from prepgrade.domain.arrays import Floats, Pixels
from prepgrade.domain.result import Version
from prepgrade.inference.repository import MOST_AT_ONCE, PHOTO_NETWORKS, combined_version

TIMEOUT_S = 30
# gRPC's own wait between attempts grows to two minutes, long after a restarted server is back.
CHANNEL = [
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_http_proxy", 0),
]


class TritonNetworks:
    """Keeps to the `numbers`, or to those that were newest when it was made. An outage is a ConnectionError."""

    def __init__(
        self,
        address: str,
        suffix: str = "",
        names: Sequence[str] = PHOTO_NETWORKS,
        numbers: Mapping[str, str] | None = None,
    ) -> None:
        self._client, self._suffix, self.evaluated = _client(address), suffix, False
        self._served: dict[str, tuple[str, str]] = {}
        self._notes: dict[str, dict[str, str]] = {}
        for name in names:
            number = (numbers or {}).get(name) or max(self._call("get_model_metadata", name).versions, key=int)
            parameters = self._call("get_model_config", name, number).config.parameters
            self._notes[name] = {key: value.string_value for key, value in parameters.items()}
            self._served[name] = number, self._notes[name][f"sha256_{number}"]

    @property
    def version(self) -> Version:
        return combined_version(self._served)

    def notes(self, name: str) -> Mapping[str, str]:
        return self._notes[name]

    def probability(self, name: str, images: Pixels) -> Floats:
        starts = range(0, len(images), MOST_AT_ONCE)
        return np.concatenate([self._infer(name, images[start : start + MOST_AT_ONCE]) for start in starts])

    def _infer(self, name: str, images: Pixels) -> Floats:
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
