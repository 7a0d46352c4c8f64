"""Releases the backlog a little at a time, and fairly. Queues are first in, first out, so it stays in the database."""

import logging
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Protocol

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from .backend import OUTAGES, Backend
from .erasure import expire
from .leases import LeaseLost, give_back, lease_of
from .tables import Institution, Stage, Task

BUSY_S, IDLE_S, SWEEP_S, EXPIRY_S = 0.1, 0.5, 2.0, 20.0

log = logging.getLogger(__name__)


class Outlet(Protocol):
    """Where released tasks go."""

    def room(self, session: Session) -> Mapping[Stage, int]:
        """How many tasks of each of its stages may be released or running at once."""

    def send(self, stage: Stage, task_id: str, attempt: int) -> None: ...

    def check(self) -> None: ...

    def close(self) -> None: ...


class Dispatcher:
    """Every change is conditional on the task's state, so two gateways may each run one."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self.outlets: Sequence[Outlet] = ()
        self._woken, self._stopped = threading.Event(), threading.Event()
        self._threads: list[threading.Thread] = []
        self._next_expiry = 0.0
        self._last_served: dict[tuple[Stage, str], float] = defaultdict(float)

    def start(self, outlets: Sequence[Outlet]) -> None:
        self.outlets = outlets
        self._threads = [
            threading.Thread(target=self._repeat, args=(step,), daemon=True) for step in (self._dispatch, self._sweep)
        ]
        for thread in self._threads:
            thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        self._stopped.set()
        self.wake()
        for thread in self._threads:
            thread.join()
        for outlet in self.outlets:
            outlet.close()

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._stopped.is_set():
            try:
                step()
            except Exception as fault:
                log.warning("cannot dispatch: %s", fault, exc_info=not isinstance(fault, OUTAGES))
                self._stopped.wait(1)

    def _sweep(self) -> None:
        if time.monotonic() > self._next_expiry and not expire(self._backend):
            self._next_expiry = time.monotonic() + EXPIRY_S
        self._backend.sweep(200)
        self._stopped.wait(SWEEP_S)

    def _dispatch(self) -> None:
        self._woken.clear()
        with self._backend.database.read() as session:
            out = session.scalars(select(Task).where(Task.state.in_(("released", "running")))).all()
            chosen = [
                (outlet, task)
                for outlet in self.outlets
                for stage, room in outlet.room(session).items()
                for task in self._next(session, stage, room, [task for task in out if task.stage == stage])
            ]
        for task in out:
            if task.due < time.time():
                self._take_back(task)
        for outlet, task in chosen:
            self._release(outlet, task)
        self._woken.wait(BUSY_S if out or chosen else IDLE_S)

    def _next(self, session: Session, stage: Stage, room: int, out: Sequence[Task]) -> list[Task]:
        """To the institution with the fewest in flight, then the one that has waited longest; single uploads first."""
        if (free := room - len(out)) <= 0:
            return []
        ready = (Task.state == "ready") & (Task.stage == stage) & (Task.due <= time.time())
        in_flight = Counter(task.institution_id for task in out)

        def claim_to_turn(school: str) -> tuple[int, float]:
            return in_flight[school], self._last_served[stage, school]

        schools = session.scalars(
            select(Institution.id).where(exists().where(ready, Task.institution_id == Institution.id))
        )
        in_order = select(Task).where(ready).order_by(Task.in_bulk, Task.id).limit(free)
        backlog = {
            school: list(session.scalars(in_order.where(Task.institution_id == school)))
            for school in sorted(schools, key=claim_to_turn)[:free]
        }
        chosen: list[Task] = []
        while len(chosen) < free and any(backlog.values()):
            school = min((school for school, tasks in backlog.items() if tasks), key=claim_to_turn)
            chosen.append(backlog[school].pop(0))
            in_flight[school] += 1
            self._last_served[stage, school] = time.monotonic()
        return chosen

    def _release(self, outlet: Outlet, task: Task) -> None:
        unchanged = update(Task).where(Task.id == task.id, Task.state == "ready", Task.attempt == task.attempt)
        changes = {
            "state": "released",
            "attempt": task.attempt + 1,
            "due": time.time() + self._backend.settings.lease_s,
        }
        with self._backend.database.write() as session:
            attempt = session.scalar(unchanged.values(changes).returning(Task.attempt))
        if attempt:
            outlet.send(task.stage, task.id, attempt)

    def _take_back(self, task: Task) -> None:
        """A message that no worker took up was lost, which is not the case's fault. A run that went silent may be."""
        expired = (Task.id == task.id) & (Task.attempt == task.attempt) & (Task.due < time.time())
        with self._backend.database.write() as session, suppress(LeaseLost):
            session.execute(update(Task).where(expired, Task.state == "released").values(state="ready"))
            if session.scalar(select(Task.id).where(expired, Task.state == "running")):
                give_back(session, lease_of(session, task), is_failure=True)
