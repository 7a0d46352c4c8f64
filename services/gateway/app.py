"""The gateway: the API, the pages, and the dispatcher behind them."""

import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from prepgrade.pipeline.assess import VERSION

from ..common import metrics
from ..common.backend import Backend
from ..common.dispatcher import Dispatcher, Outlet
from ..common.local_outlet import LocalOutlet
from ..common.probes import Checks, readiness
from .guard import RateLimit
from .problems import answer_with_problems
from .routes import courses, jobs, people, submissions
from .web import site as web

UNPACKING_SLOTS = 2
ALWAYS = {"X-Content-Type-Options": "nosniff", "Cache-Control": "no-store", "Referrer-Policy": "same-origin"}

log = logging.getLogger(__name__)


def create_app(backend: Backend, graders: Callable[[Dispatcher], Outlet]) -> FastAPI:
    """`graders` makes the outlet that grading goes to. Zips are unpacked here, since that is only copying."""
    dispatcher = Dispatcher(backend)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        dispatcher.start([graders(dispatcher), LocalOutlet(backend, ["unpack"], UNPACKING_SLOTS, dispatcher.wake)])
        yield
        await run_in_threadpool(dispatcher.stop)

    # The interactive pages would load their scripts from another site.
    app = FastAPI(title="prepgrade", version=VERSION, lifespan=lifespan, docs_url=None, redoc_url=None)
    checks: Checks = {
        "database": backend.database.check,
        "store": backend.store.check,
        "queue": lambda: dispatcher.outlets[0].check(),
    }
    app.state.backend, app.state.dispatcher, app.state.checks = backend, dispatcher, checks
    app.state.rate_limit, app.state.setup_secret = RateLimit(), None
    app.add_middleware(Observed)
    answer_with_problems(app, web.failure)
    for routes in (submissions, jobs, courses, people):
        app.include_router(routes.router)
    web.add_pages(app)

    @app.get("/healthz", tags=["health"])
    async def alive() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/readyz", tags=["health"], responses={503: {"description": "A dependency is away."}})
    def ready() -> JSONResponse:
        status, states = readiness(checks)
        return JSONResponse(states, status)

    return app


class Observed:
    """Counts and logs each request by its route, since a query may hold a student's name."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def sending(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, headers = message["status"], MutableHeaders(scope=message)
                for name, value in ALWAYS.items():
                    headers.setdefault(name, value)
            await send(message)

        try:
            await self._app(scope, receive, sending)
        finally:
            if route := getattr(scope.get("route"), "path", None):
                method = scope["method"] if status != 405 else "other"
                _observe(scope, method, route, status, time.perf_counter() - started)


def _observe(scope: Scope, method: str, route: str, status: int, seconds: float) -> None:
    metrics.REQUESTS.labels(method, route, status).inc()
    metrics.REQUEST_SECONDS.labels(route).observe(seconds)
    if method != "GET" or status >= 400:
        submission = scope["state"].get("submission") or scope["path_params"].get("submission_id")
        about = {
            "method": method,
            "route": route,
            "status": status,
            "seconds": round(seconds, 3),
            "submission": submission,
        }
        log.info("request", extra=about)
