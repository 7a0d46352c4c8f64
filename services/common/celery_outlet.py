"""Celery on Redis, with a queue for each stage. A message holds only a task's id and attempt."""

import time
from typing import Any

from celery import Celery
from redis import Redis, RedisError
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from .settings import Settings
from .tables import Stage, Worker

TASK_NAME = "prepgrade.run"
TASKS_PER_SLOT = 2
HEARTBEAT_S = 2.0


def celery_app(settings: Settings) -> Any:
    """The database hands out lost work again, so Celery need neither keep results nor acknowledge late."""
    app = Celery("prepgrade", broker=settings.required("broker_url"), set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        accept_content=["json"],
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 3, "socket_timeout": 10},
        task_publish_retry_policy={"max_retries": 1},
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app


def check_broker(settings: Settings) -> None:
    try:
        with Redis.from_url(settings.required("broker_url"), socket_connect_timeout=2, socket_timeout=2) as redis:
            redis.ping()
    except RedisError as fault:
        raise ConnectionError(f"Redis: {fault}") from None


class CeleryOutlet:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._app = settings, celery_app(settings)
        self._room: dict[Stage, int] = {}
        self._counted = 0.0

    def room(self, session: Session) -> dict[Stage, int]:
        if time.monotonic() - self._counted > HEARTBEAT_S / 2:
            alive = select(Worker.stage, func.sum(Worker.slots)).where(Worker.seen > time.time() - 4 * HEARTBEAT_S)
            self._room = {
                stage: TASKS_PER_SLOT * int(slots) for stage, slots in session.execute(alive.group_by(Worker.stage))
            }
            self._counted = time.monotonic()
        return self._room

    def send(self, stage: Stage, task_id: str, attempt: int) -> None:
        try:
            self._app.send_task(TASK_NAME, (task_id, attempt), queue=stage)
        except Exception as fault:  # kombu and redis each raise their own
            raise ConnectionError(f"Redis: {fault}") from None

    def check(self) -> None:
        check_broker(self._settings)

    def close(self) -> None:
        self._app.close()
