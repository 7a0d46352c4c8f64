"""A browser's session: its cookie, and the check that a form came from our own page."""

import hmac
from typing import Any

from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy.orm import Session

from ...common.backend import Backend
from ...common.roster import issue_key, live_key, record
from ...common.tables import Key, Person
from ..guard import GuardedRoute
from ..problems import Problem

COOKIE = "prepgrade"
LOOPBACK = ("127.0.0.1", "localhost", "::1")
STALE_FORM = "This page is out of date, or the form came from another site. Copy what you typed, and reload it."


class PageRoute(GuardedRoute):
    def authenticate(self, request: Request, backend: Backend) -> Key:
        with backend.database.read() as session:
            key = live_key(session, request.cookies.get(COOKIE, ""), "session")
        if key is None:
            raise Problem(401, "You are signed out. Sign in from another tab, then send this again.")
        return key


def public_url(request: Request) -> str:
    return str(request.app.state.backend.settings.public_url or request.base_url).rstrip("/")


def set_cookie(request: Request, response: Response, name: str, value: str, lasts_s: int) -> None:
    """Only this machine's own browser may do without HTTPS."""
    is_local = request.url.scheme == "http" and request.url.hostname in LOOPBACK
    response.set_cookie(name, value, lasts_s, secure=not is_local, httponly=True, samesite="lax")


def require_https(request: Request) -> None:
    """The browser would drop the cookie, and a one-time link would be spent for nothing."""
    if request.url.hostname not in LOOPBACK and not public_url(request).startswith("https://"):
        raise Problem(400, "Signing in needs HTTPS. Ask whoever runs this service to set that up.")


def begin_session(request: Request, response: Response, session: Session, person: Person, lasts_s: int) -> Response:
    key, secret = issue_key(session, person.institution_id, person.role, "browser", person.id, "session", lasts_s)
    record(session, key, "person.sign_in", person.id)
    set_cookie(request, response, COOKIE, secret, lasts_s)
    return response


def form_token(request: Request) -> str:
    return hmac.new(request.cookies.get(COOKIE, "").encode(), b"form", "sha256").hexdigest()


async def _from_this_site(request: Request) -> None:
    if request.method == "POST" and request.headers.get("sec-fetch-site", "same-origin") != "same-origin":
        raise Problem(403, STALE_FORM)


async def _has_form_token(request: Request) -> None:
    if request.method == "POST":
        sent = request.headers.get("x-form-token") or (await request.form()).get("token")
        if not hmac.compare_digest(str(sent).encode(errors="replace"), form_token(request).encode()):
            raise Problem(403, STALE_FORM)


def page_router(signed_in: bool = True) -> APIRouter:
    checks = [Depends(_from_this_site), *([Depends(_has_form_token)] if signed_in else [])]
    guard: dict[str, Any] = {"route_class": PageRoute} if signed_in else {}
    return APIRouter(include_in_schema=False, dependencies=checks, **guard)
