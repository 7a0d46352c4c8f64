"""A task's lease. Only the attempt that holds it may commit, so a case never ends twice."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass

from sqlalchemy import ColumnElement, select, update
from sqlalchemy.orm import Session

from prepgrade.domain.reasons import Reason

from .backend import OUTAGES, Backend, discard
from .submissions import fail_run, locked, settle
from .tables import Batch, Run, Stage, Submission, Task

MOST_FAILURES = 4
REST_S = 1.0
GAVE_UP = Reason(
    "processing_failed",
    f"This case stopped its worker {MOST_FAILURES} times, perhaps by its size. Export it smaller and send it again.",
)

log = logging.getLogger(__name__)


class LeaseLost(Exception):
    """The task was given to another attempt, or its case was erased."""


@dataclass(frozen=True)
class Lease:
    task_id: str
    attempt: int
    stage: Stage
    institution_id: str
    run_id: str | None
    submission_id: str | None
    batch_id: str | None

    @property
    def is_current(self) -> ColumnElement[bool]:
        return (Task.id == self.task_id) & (Task.attempt == self.attempt) & (Task.state == "running")


def lease_of(session: Session, task: Task) -> Lease:
    submission_id = session.scalar(select(Run.submission_id).where(Run.id == task.run_id)) if task.run_id else None
    return Lease(task.id, task.attempt, task.stage, task.institution_id, task.run_id, submission_id, task.batch_id)


def claim(backend: Backend, task_id: str, attempt: int) -> Lease | None:
    """None for a message that is stale or came twice."""
    offered = (Task.id == task_id) & (Task.attempt == attempt) & (Task.state == "released")
    with backend.database.write() as session:
        if (task := session.scalar(select(Task).where(offered))) is None:
            return None
        lease = lease_of(session, task)
        submission = locked(session, lease.submission_id) if lease.submission_id else None
        taken = update(Task).where(offered).values(state="running", due=time.time() + backend.settings.lease_s)
        if session.scalar(taken.returning(Task.id)) is None:
            return None
        if submission and (run := session.get_one(Run, lease.run_id)).state == "queued":
            run.state = "running"
            settle(session, submission)
        return lease


@contextmanager
def renewed(backend: Backend, lease: Lease) -> Iterator[None]:
    ended, lease_s = threading.Event(), backend.settings.lease_s

    def renew() -> None:
        while not ended.wait(lease_s / 4):
            with suppress(*OUTAGES), backend.database.write() as session:
                session.execute(update(Task).where(lease.is_current).values(due=time.time() + lease_s))

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def held(session: Session, lease: Lease) -> tuple[Task, Submission | None]:
    """Locks the task and its submission, or raises LeaseLost."""
    submission = locked(session, lease.submission_id) if lease.submission_id else None
    task = session.scalar(
        select(Task).where(lease.is_current).with_for_update().execution_options(populate_existing=True)
    )
    if task is None:
        raise LeaseLost
    return task, submission


def give_back(session: Session, lease: Lease, is_failure: bool) -> None:
    """The task is tried again, unless it has now failed too often."""
    task, submission = held(session, lease)
    task.state, task.due, task.failures = "ready", time.time() + REST_S, task.failures + is_failure
    if task.failures < MOST_FAILURES:
        return
    log.error("gave up", extra={"submission": lease.submission_id, "batch": lease.batch_id, "stage": lease.stage})
    if submission:
        fail_run(session, submission, session.get_one(Run, lease.run_id), GAVE_UP)
    else:
        end_batch(session, task, [{"file": "", **asdict(GAVE_UP)}], failed=True)


def archive_prefix(institution_id: str, batch_id: str) -> str:
    return f"{institution_id}/batches/{batch_id}/"


def end_batch(session: Session, task: Task, notes: list[dict[str, str]], failed: bool = False) -> None:
    """The zip goes, since its photos still have their tags."""
    batch = session.get_one(Batch, task.batch_id)
    batch.state, batch.notes = "failed" if failed else "done", notes
    discard(session, archive_prefix(batch.institution_id, batch.id))
    session.delete(task)
