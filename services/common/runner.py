"""Runs one task: the same way under Celery and on one machine."""

import logging
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from itertools import product

from sqlalchemy.orm import Session

from . import metrics
from .backend import OUTAGES, Backend, discard
from .leases import Lease, LeaseLost, claim, give_back, held, renewed
from .sandbox import Sandbox
from .store import put_bytes
from .submissions import prefix_of
from .tables import Run, Stage, Submission, Task

MODULES: dict[Stage, str] = {
    "segmentation": "..segmentation.stage",
    "mesh": "..mesh.stage",
    "geometry": "..geometry.stage",
    "unpack": ".unpack",
}

OUTCOMES = ("done", "superseded", "deferred", "failed")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Work:
    """What a stage is given. Each stage's module has a `perform(work)`."""

    backend: Backend
    lease: Lease
    sandbox: Sandbox | None

    @property
    def prefix(self) -> str:
        """This attempt's own, so that a stale attempt overwrites nothing."""
        lease = self.lease
        return f"{prefix_of(lease.institution_id, str(lease.submission_id))}{lease.task_id}-{lease.attempt}/"

    @property
    def compute(self) -> Sandbox:
        assert self.sandbox
        return self.sandbox

    def case(self, session: Session) -> tuple[Submission, Run]:
        submission, run = session.get(Submission, self.lease.submission_id), session.get(Run, self.lease.run_id)
        if submission is None or run is None:
            raise LeaseLost
        return submission, run

    def save(self, name: str, data: bytes) -> str:
        return put_bytes(self.backend.store, self.prefix + name, data)

    @contextmanager
    def commit(self, first: Callable[[Session], None] | None = None) -> Iterator[tuple[Session, Submission, Run]]:
        """Ends the task. `first` may take a lock that must come before the submission's."""
        with self.backend.database.write() as session:
            if first:
                first(session)
            task, _ = held(session, self.lease)
            session.delete(task)
            yield session, *self.case(session)
            left = session.query(Task).filter_by(run_id=self.lease.run_id).all()
            if len(left) == 1 and left[0].state == "blocked":
                left[0].state = "ready"


class Runner:
    """`run` may be called from `slots` threads at once."""

    def __init__(self, backend: Backend, stages: Sequence[Stage], slots: int) -> None:
        self._backend = backend
        self._stages = {stage: import_module(MODULES[stage], __package__) for stage in stages}
        modules = tuple(module.__name__ for stage, module in self._stages.items() if stage != "unpack")
        for stage, outcome in product(stages, OUTCOMES):  # a counter that starts at 1 shows no increase
            metrics.STAGE_OUTCOMES.labels(stage, outcome)
        self._sandboxes: queue.SimpleQueue[Sandbox | None] = queue.SimpleQueue()
        for _ in range(slots):
            self._sandboxes.put(Sandbox(backend.settings.stage_timeout_s, modules) if modules else None)

    def run(self, task_id: str, attempt: int) -> None:
        """Never raises. If the database is away, the lease runs out and the task is released again."""
        sandbox = self._sandboxes.get()
        try:
            if lease := claim(self._backend, task_id, attempt):
                self._attempt(Work(self._backend, lease, sandbox))
        except OUTAGES as fault:
            log.warning("the database is away: %s", fault, extra={"task": task_id})
        finally:
            self._sandboxes.put(sandbox)

    def close(self) -> None:
        while not self._sandboxes.empty():
            if sandbox := self._sandboxes.get():
                sandbox.close()

    def _attempt(self, work: Work) -> None:
        lease, started, outcome = work.lease, time.perf_counter(), "done"
        about = {
            "submission": lease.submission_id,
            "batch": lease.batch_id,
            "stage": lease.stage,
            "attempt": lease.attempt,
        }
        try:
            with renewed(self._backend, lease):
                self._stages[lease.stage].perform(work)
        except LeaseLost:
            outcome = "superseded"
        except OUTAGES as fault:
            outcome = "deferred"
            log.warning("a server is away: %s", fault, extra=about)
        except Exception:
            outcome = "failed"
            log.exception("the stage failed", extra=about)
        seconds = time.perf_counter() - started
        metrics.STAGE_SECONDS.labels(lease.stage).observe(seconds)
        metrics.STAGE_OUTCOMES.labels(lease.stage, outcome).inc()
        log.info("stage ended", extra=about | {"outcome": outcome, "seconds": round(seconds, 3)})
        if outcome != "done":
            self._abandon(work, outcome)

    def _abandon(self, work: Work, outcome: str) -> None:
        with self._backend.database.write() as session, suppress(LeaseLost):
            # A commit whose answer was lost may have gone through, so only a lease that is still held proves otherwise.
            if outcome != "superseded":
                give_back(session, work.lease, is_failure=outcome == "failed")
            if work.lease.submission_id:
                discard(session, work.prefix)
