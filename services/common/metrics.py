"""Prometheus metrics."""

import time
from collections.abc import Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client import Counter, Histogram
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from .backend import OUTAGES, Backend
from .tables import Stage, Task

SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)
STAGE_SECONDS = Histogram("prepgrade_stage_seconds", "Time taken by a stage", ["stage"], buckets=SECONDS)
STAGE_OUTCOMES = Counter("prepgrade_stage_outcomes", "Attempts at a stage, by how they ended", ["stage", "outcome"])
RESULTS = Counter("prepgrade_results", "Results, by status", ["status"])
JOBS = Counter("prepgrade_jobs", "Jaws and radiographs, by status", ["kind", "status"])
REQUESTS = Counter("prepgrade_requests", "API requests", ["method", "route", "status"])
REQUEST_SECONDS = Histogram("prepgrade_request_seconds", "Time taken to answer", ["route"], buckets=SECONDS)


class Backlog(Collector):
    """Read from the database, where the backlog is. Redis holds only the few tasks that have been released."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    def collect(self) -> Iterator[GaugeMetricFamily]:
        depth = GaugeMetricFamily("prepgrade_queue_depth", "Tasks that are waiting or running", labels=["stage"])
        age = GaugeMetricFamily("prepgrade_queue_age_seconds", "Age of the oldest such task", labels=["stage"])
        query = select(Task.stage, func.count(), func.min(Task.created)).where(Task.state != "blocked")
        with suppress(*OUTAGES), self._backend.database.read() as session:
            rows = {stage: (count, oldest) for stage, count, oldest in session.execute(query.group_by(Task.stage))}
            for stage in get_args(Stage):
                count, oldest = rows.get(stage, (0, None))
                depth.add_metric([stage], count)
                age.add_metric([stage], time.time() - oldest if oldest else 0)
        yield from (depth, age)
