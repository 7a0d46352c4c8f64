"""Runs tasks on this machine."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

from sqlalchemy.orm import Session

from .backend import Backend
from .runner import Runner
from .tables import Stage


class LocalOutlet:
    def __init__(self, backend: Backend, stages: Sequence[Stage], slots: int, on_done: Callable[[], None]) -> None:
        self._runner, self._threads = Runner(backend, stages, slots), ThreadPoolExecutor(slots)
        self._room, self._on_done = dict.fromkeys(stages, slots), on_done

    def room(self, session: Session) -> dict[Stage, int]:
        return self._room

    def send(self, stage: Stage, task_id: str, attempt: int) -> None:
        self._threads.submit(self._runner.run, task_id, attempt).add_done_callback(lambda _: self._on_done())

    def check(self) -> None:
        """It depends on no other server."""

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        self._runner.close()
