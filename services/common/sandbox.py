"""A process that does the computing, so that a case which exhausts its memory or never ends takes nothing with it."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from importlib import import_module
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


class Sandbox:
    """Runs one call at a time. `modules` are imported as it starts, so that the first case does not wait for them."""

    def __init__(self, timeout_s: float, modules: tuple[str, ...]) -> None:
        self._timeout_s, self._modules = timeout_s, modules
        self._start()

    def call(self, function: Callable[Arguments, Value], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Value:
        try:
            return self._pool.submit(function, *args, **kwargs).result(self._timeout_s)
        except (BrokenProcessPool, TimeoutError) as fault:
            if isinstance(fault, TimeoutError):
                with suppress(Exception):
                    os.kill(self._process_id.result(0), getattr(signal, "SIGKILL", signal.SIGTERM))
            self.close()
            self._start()
            raise

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _start(self) -> None:
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _prepare, (self._modules,))
        self._process_id = self._pool.submit(os.getpid)


def _prepare(modules: tuple[str, ...]) -> None:
    from prepgrade.pipeline.batch import use_one_core

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent decides
    threading.Thread(target=_die_with_parent, daemon=True).start()
    for module in modules:
        import_module(module)
    use_one_core()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
