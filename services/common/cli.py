"""`prepgrade worker`."""

from enum import StrEnum
from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Option

from prepgrade.domain.reasons import SetupError

Host = Annotated[str, Option(help="The address to listen on.")]
MetricsPort = Annotated[int | None, Option(help="Serve /metrics, /healthz and /readyz on this port.")]


class Queue(StrEnum):
    segmentation = "segmentation"
    mesh = "mesh"
    geometry = "geometry"


def worker(
    queue: Annotated[Queue, Argument(help="The stage to work on.")],
    slots: Annotated[int, Option(min=1, help="Cases at once; one for each core.")] = 1,
    host: Host = "127.0.0.1",
    metrics_port: MetricsPort = None,
) -> None:
    """Run a cluster's worker. Its servers are named in PREPGRADE_* variables."""
    require_cluster_extra()
    from .logs import log_as_json
    from .settings import Settings
    from .worker import run_worker

    log_as_json(queue)
    run_worker(Settings(), queue.value, slots, host, metrics_port)


def require_cluster_extra() -> None:
    if not find_spec("celery"):
        raise SetupError("The cluster needs more libraries: install prepgrade with its 'cluster' extra.")
