"""A Celery worker for one stage."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from celery import signals
from sqlalchemy import delete

from .backend import Backend
from .celery_outlet import HEARTBEAT_S, TASK_NAME, celery_app, check_broker
from .probes import serve_probes
from .runner import Runner
from .settings import Settings
from .tables import Stage, Worker, new_id

FORGOTTEN_S = 3600


def run_worker(settings: Settings, stage: Stage, slots: int, host: str, metrics_port: int | None) -> None:
    """Celery's threads only wait: each slot computes in a process of its own. SIGTERM lets running tasks end."""
    backend, app, stopped = Backend(settings), celery_app(settings), threading.Event()
    checks: dict[str, Callable[[], object]] = {"database": backend.database.check, "store": backend.store.check}
    checks["broker"] = lambda: check_broker(settings)
    if stage == "segmentation":
        from prepgrade.inference.triton import TritonNetworks

        address = settings.required("triton_address")
        checks["triton"] = lambda: TritonNetworks(address)
    runner = Runner(backend, [stage], slots)

    def run(task_id: str, attempt: int) -> None:
        runner.run(task_id, attempt)

    app.task(name=TASK_NAME)(run)
    signals.setup_logging.connect(lambda **_: None, weak=False)  # or Celery would replace the JSON logs with its own
    if metrics_port:
        serve_probes(host, metrics_port, checks)
    threading.Thread(target=_beat, args=(backend, stage, slots, stopped), daemon=True).start()
    quiet = {"quiet": True, "without_gossip": True, "without_mingle": True, "without_heartbeat": True}
    try:
        app.Worker(queues=[stage], pool_cls="threads", concurrency=slots, **quiet).start()
    finally:
        stopped.set()
        runner.close()


def _beat(backend: Backend, stage: Stage, slots: int, stopped: threading.Event) -> None:
    """Tells the dispatcher how many slots there are."""
    own_id = new_id()
    while not stopped.is_set():
        with suppress(Exception), backend.database.write() as session:
            session.merge(Worker(id=own_id, stage=stage, slots=slots, seen=time.time()))
            session.execute(delete(Worker).where(Worker.seen < time.time() - FORGOTTEN_S))
        stopped.wait(HEARTBEAT_S)
