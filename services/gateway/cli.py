"""`prepgrade serve` and `prepgrade gateway`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..common.cli import Host, MetricsPort, require_cluster_extra

if TYPE_CHECKING:
    from fastapi import FastAPI

Port = Annotated[int, Option(min=1, max=65535)]


def serve(
    data: Annotated[Path, Option(help="The folder that holds everything.", file_okay=False)],
    port: Port = 8000,
    host: Host = "127.0.0.1",
    jobs: Annotated[int | None, Option(min=1, help="Cases at once.", show_default="one for each core")] = None,
    metrics_port: MetricsPort = None,
    certificate: Annotated[
        Path | None, Option(help="A PEM file with a certificate and its key, to speak HTTPS.", exists=True)
    ] = None,
) -> None:
    """Run the whole service on this machine."""
    from ..common.backend import Backend
    from ..common.local_outlet import LocalOutlet
    from ..common.logs import log_as_json
    from ..common.settings import Settings
    from .app import create_app
    from .web.entry import offer_setup

    log_as_json("serve")
    backend, slots = Backend(Settings(data=data)), jobs or os.cpu_count() or 1
    backend.database.migrate()
    app = create_app(
        backend, lambda dispatcher: LocalOutlet(backend, ["geometry", "mesh", "segmentation"], slots, dispatcher.wake)
    )
    address = f"{'https' if certificate else 'http'}://{'127.0.0.1' if host == '0.0.0.0' else host}:{port}"
    if path := offer_setup(app):
        print(
            f"To become the first admin, open {(backend.settings.public_url or address).rstrip('/')}{path}", flush=True
        )
    _listen(app, host, port, metrics_port, certificate)


def gateway(port: Port = 8000, host: Host = "127.0.0.1", metrics_port: MetricsPort = None) -> None:
    """Run a cluster's gateway. Its servers are named in PREPGRADE_* variables."""
    require_cluster_extra()
    from ..common.backend import Backend
    from ..common.celery_outlet import CeleryOutlet
    from ..common.logs import log_as_json
    from ..common.settings import Settings
    from .app import create_app

    log_as_json("gateway")
    backend = Backend(Settings())
    outlet = CeleryOutlet(backend.settings)
    _listen(create_app(backend, lambda _: outlet), host, port, metrics_port)


def _listen(app: "FastAPI", host: str, port: int, metrics_port: int | None, certificate: Path | None = None) -> None:
    import logging

    import uvicorn
    from prometheus_client import REGISTRY

    from ..common.metrics import Backlog
    from ..common.probes import serve_probes

    if metrics_port:
        REGISTRY.register(Backlog(app.state.backend))
        serve_probes(host, metrics_port, app.state.checks)
    logging.getLogger(__name__).info("listening on %s:%d", host, port)
    uvicorn.run(
        app,
        host=host,
        port=port,
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=30,
        ssl_certfile=certificate,
    )
