"""What every request passes before its body is read: its key, its role, and its institution's limits."""

import math
import time
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from starlette.types import Message

from ..common.backend import Backend
from ..common.roster import live_key
from ..common.tables import Institution, Key, Role
from .caller import Caller
from .problems import PROBLEMS, Problem

Endpoint = TypeVar("Endpoint", bound=Callable[..., Any])
STAFF: tuple[Role, ...] = ("admin", "instructor")
EVERYONE: tuple[Role, ...] = ("admin", "instructor", "station", "student")
SMALL_BODY_MB = 1


@dataclass(frozen=True)
class Policy:
    roles: tuple[Role, ...]
    body_mb: Callable[[Institution], float]


def allow(
    *roles: Role, body_mb: Callable[[Institution], float] = lambda _: SMALL_BODY_MB
) -> Callable[[Endpoint], Endpoint]:
    """Every guarded route must say who may call it, or the gateway will not start."""

    def marked(endpoint: Endpoint) -> Endpoint:
        endpoint.__dict__["policy"] = Policy(roles, body_mb)
        endpoint.__doc__ = f"{endpoint.__doc__ or ''}\n\nRoles: {', '.join(roles)}."
        return endpoint

    return marked


def upload_mb(school: Institution) -> float:
    return school.upload_mb


class RateLimit:
    """A token bucket for each institution, which holds one minute's requests."""

    def __init__(self) -> None:
        self._buckets: dict[str, tuple[float, float]] = {}

    def take(self, school: Institution) -> None:
        most, now = school.requests_per_minute, time.monotonic()
        tokens, filled = self._buckets.get(school.id, (most, now))
        tokens = min(most, tokens + (now - filled) * most / 60)
        if tokens < 1:
            wait = {"Retry-After": str(math.ceil((1 - tokens) * 60 / most))}
            raise Problem(
                429, f"This institution may make {most:,} requests a minute. Wait, then try again.", headers=wait
            )
        self._buckets[school.id] = tokens - 1, now


class GuardedRoute(APIRoute):
    """FastAPI reads a body before it runs dependencies, so these checks cannot be dependencies."""

    def authenticate(self, request: Request, backend: Backend) -> Key:
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        with backend.database.read() as session:
            key = live_key(session, secret.strip(), "api")
        if key is None or scheme.lower() != "bearer":
            raise Problem(
                401, "Send a valid key as 'Authorization: Bearer KEY'.", headers={"WWW-Authenticate": "Bearer"}
            )
        return key

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, policy = super().get_route_handler(), self.endpoint.__dict__["policy"]

        async def guarded(request: Request) -> Response:
            shared = request.app.state
            key = await run_in_threadpool(self.authenticate, request, shared.backend)
            shared.rate_limit.take(key.institution)
            if key.role not in policy.roles:
                raise Problem(403, f"This is for these roles only: {', '.join(policy.roles)}.")
            request.state.caller = Caller(key, shared.backend, shared.dispatcher.wake)
            return await handle(limited(request, policy.body_mb(key.institution)))

        return guarded


def limited(request: Request, most_mb: float) -> Request:
    """A body that does not declare its length is counted as it comes."""
    too_large, received = Problem(413, f"This request may be {most_mb:,g} MB at most."), 0
    if int(request.headers.get("content-length", 0)) > most_mb * 1e6:
        raise too_large

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > most_mb * 1e6:
            raise too_large
        return message

    return Request(request.scope, receive)


def api_router(tag: str) -> APIRouter:
    documented = Depends(HTTPBearer(auto_error=False))
    return APIRouter(prefix="/v1", tags=[tag], route_class=GuardedRoute, dependencies=[documented], responses=PROBLEMS)


async def _caller(request: Request) -> Caller:
    caller: Caller = request.state.caller
    return caller


Who = Annotated[Caller, Depends(_caller)]
