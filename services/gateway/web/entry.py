"""Signing in by a link, and the first admin."""

import secrets
import time
from typing import Annotated

from fastapi import FastAPI, Form, Request, Response
from sqlalchemy import select, update
from sqlalchemy.orm import Session

from ...common.backend import Backend
from ...common.roster import live_key, person_named
from ...common.tables import Institution, Key, Person
from ..problems import Problem
from ..shapes import Name
from .pages import go, page
from .sessions import begin_session, page_router, require_https

# With no password to sign in again by, a link's session lasts a term.
LINK_SESSION_S = 120 * 86_400
SPENT = "This link has been used, or has run out. Ask your instructor or an admin for a new one."

router = page_router(signed_in=False)


def offer_setup(app: FastAPI) -> str | None:
    """The path of a one-time link, unless someone can already sign in as an admin."""
    with app.state.backend.database.read() as session:
        if _is_set_up(session):
            return None
    app.state.setup_secret = secrets.token_urlsafe(32)
    return f"/setup/{app.state.setup_secret}"


def _is_set_up(session: Session) -> bool:
    schools = session.scalars(select(Institution.id).limit(2)).all()
    return len(schools) > 1 or bool(session.scalar(select(Person.id).filter_by(role="admin").limit(1)))


def _checked_setup(request: Request, session: Session, secret: str) -> Institution | None:
    require_https(request)
    offered = request.app.state.setup_secret
    if not (offered and secrets.compare_digest(secret.encode(errors="replace"), offered.encode())) or _is_set_up(
        session
    ):
        raise Problem(410, "This link has been used, or the service has been started again and printed a new one.")
    return session.scalar(select(Institution))


@router.get("/setup/{secret}")
def setup_form(request: Request, secret: str) -> Response:
    with _backend(request).database.read() as session:
        return page(request, "setup", school=_checked_setup(request, session, secret))


@router.post("/setup/{secret}")
def set_up(
    request: Request,
    secret: str,
    school: Annotated[Name, Form()],
    identifier: Annotated[Name, Form()],
    name: Annotated[Name, Form()],
) -> Response:
    with _backend(request).database.write() as session:
        session.add(institution := _checked_setup(request, session, secret) or Institution(name=school))
        session.flush()
        person = person_named(session, institution.id, identifier, "admin")
        if person.role != "admin":
            raise Problem(409, "Someone else has this identifier.", "identifier")
        person.name = name
        return begin_session(request, go(request, "/"), session, person, LINK_SESSION_S)


@router.get("/sign-in")
def sign_in(request: Request) -> Response:
    with _backend(request).database.read() as session:
        schools = select(Institution).where(Institution.single_sign_on.is_not(None)).order_by(Institution.name)
        return page(request, "sign_in", schools=session.scalars(schools).all())


@router.get("/join/{secret}")
def join_form(request: Request, secret: str) -> Response:
    """Opening a link does not spend it, since mail scanners open links too."""
    with _backend(request).database.read() as session:
        return page(request, "join", link=_link(request, session, secret))


@router.post("/join/{secret}")
def join(request: Request, secret: str) -> Response:
    with _backend(request).database.write() as session:
        link = _link(request, session, secret)
        spent = update(Key).filter_by(id=link.id, revoked=None).values(revoked=time.time()).returning(Key.id)
        if session.scalar(spent) is None or link.person is None:
            raise Problem(410, SPENT)
        return begin_session(request, go(request, "/"), session, link.person, LINK_SESSION_S)


def _link(request: Request, session: Session, secret: str) -> Key:
    require_https(request)
    if (link := live_key(session, secret, "invitation")) is None:
        raise Problem(410, SPENT)
    return link


def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend
