"""Watches a folder, sends each tooth once its files are whole, and says what became of it."""

import time
from collections import deque
from dataclasses import asdict
from pathlib import Path
from typing import Any

from rich.progress import MofNCompleteColumn, Progress

from prepgrade.cli.terminal import plain
from prepgrade.domain.labels import Labels
from prepgrade.domain.reasons import SetupError
from prepgrade.inputs.cases import Case, find_cases
from prepgrade.inputs.limits import Limits

from .client import Client, Rejected
from .ledger import Ledger
from .pattern import PathPattern
from .sender import Files, Sender
from .settling import Settling

LOOK_S = 0.5
FOLLOWED_AT_ONCE = 20


class Station:
    def __init__(
        self,
        path: Path,
        client: Client,
        exercise: str | None,
        pattern: PathPattern | None,
        settle_s: float,
        watch: bool,
    ) -> None:
        self._path, self._client, self._pattern, self._watching = path, client, pattern, watch
        self._defaults, self._settling = Labels(exercise=exercise), Settling(settle_s, watch)
        self._progress = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), transient=True)
        self._bars = [self._progress.add_task(title, total=0) for title in ("Sent", "Graded")]
        self._following: deque[tuple[str, str]] = deque()
        self._said: set[str] = set()
        self._sent, self._all_taken = 0, True
        client.on_wait = lambda cause: self._say(f"{cause}. Trying again.")
        self._sender = Sender(
            client, Ledger(path if path.is_dir() else path.parent, client.call("GET", "/v1/me")["id"])
        )

    def run(self) -> bool:
        """Whether the service took everything. Unless it is watching, it returns once all has been graded."""
        with self._progress:
            while self._look() or self._watching or self._following:
                self._follow()
                time.sleep(LOOK_S)
        return self._all_taken

    def _look(self) -> int:
        """Sends what is ready, and returns how many are not."""
        try:
            found = find_cases([self._path], Limits(), open_zips=False)
        except SetupError as fault:
            if not self._watching:
                raise
            self._say(f"Waiting: {fault}", once=True)  # a manifest may be half typed
            return 1
        work = [self._work(case) for case in found.cases]
        work += [(str(source.name), {"archive": source}, _fields(self._defaults)) for source in found.zips]
        waiting = 0
        for name, files, fields in work:
            try:
                if not self._sender.has_news(files, fields):
                    continue
                if sum(not self._settling.is_whole(source.file) for source in files.values()):
                    waiting += 1
                elif route := self._sender.send(files, fields):
                    self._started(name, route, waiting)
            except Rejected as rejection:
                self._complain(f"{name} was rejected: {rejection}")
            except OSError as fault:  # moved, or still locked by the program that is writing it
                self._complain(f"{name}: {fault.strerror}")
        return waiting

    def _work(self, case: Case) -> tuple[str, Files, dict[str, str]]:
        if case.fault and not self._watching:
            self._complain(f"{case.name}: {case.fault.message}")
        files = {medium: source for medium, source in (("photo", case.photo), ("scan", case.scan)) if source}
        labels = case.labels
        for source in files.values():
            labels = (
                labels.filled_from(self._pattern.labels(str(source.name.with_suffix("")))) if self._pattern else labels
            )
        return case.name, files, _fields(labels.filled_from(self._defaults))

    def _started(self, name: str, route: str, waiting: int) -> None:
        self._sent += 1
        self._progress.update(self._bars[0], completed=self._sent, total=self._sent + waiting)
        if (name, route) not in self._following:
            self._following.append((name, route))

    def _complain(self, text: str) -> None:
        self._all_taken = False
        self._say(text, once=True)

    def _follow(self) -> None:
        for _ in range(min(FOLLOWED_AT_ONCE, len(self._following))):
            name, route = self._following.popleft()
            try:
                if (answer := self._client.call("GET", route))["state"] in ("done", "failed"):
                    self._say(f"{name}: {_outcome(answer)}")
                else:
                    self._following.append((name, route))
            except Rejected as rejection:
                self._say(f"{name}: {rejection}")
        self._progress.update(self._bars[1], total=self._sent, completed=self._sent - len(self._following))

    def _say(self, text: str, once: bool = False) -> None:
        if not (once and text in self._said):
            self._progress.console.print(plain(text), soft_wrap=True)
        self._said |= {text} if once else set()


def _fields(labels: Labels) -> dict[str, str]:
    return {name: str(value) for name in asdict(labels) if (value := getattr(labels, name))}


def _outcome(answer: dict[str, Any]) -> str:
    if "counts" in answer:
        return " ".join(
            [
                f"{answer['counts']['done']} of {answer['total']} done.",
                *(f"{note['file']}: {note['message']}" for note in answer["notes"]),
            ]
        )
    if answer["state"] == "failed":
        return f"failed. {answer['error']['message']}"
    reasons = [reason["message"] for reason in answer["result"]["reasons"] + answer["holds"]]
    return " ".join([f"{answer['status'].replace('_', ' ')}, {answer['student'] or 'unassigned'}.", *reasons])
