"""OpenID Connect. It signs in people who are on the roster, and adds no one."""

import base64
import json
import logging
import warnings
from typing import Any

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from sqlalchemy import select

from ...common.roster import folded
from ...common.tables import Institution, Json, Person
from ..caller import is_id
from ..problems import Problem, not_found
from .sessions import begin_session, page_router, public_url, require_https, set_cookie

ATTEMPT_COOKIE = "prepgrade-sign-in"
ATTEMPT_S, SESSION_S = 600, 12 * 3600

router = page_router(signed_in=False)
log = logging.getLogger(__name__)


@router.get("/sign-in/{school_id}")
async def to_provider(request: Request, school_id: str) -> Response:
    """The attempt's state, nonce and verifier wait in a cookie, so that any gateway can finish it."""
    require_https(request)
    provider = await run_in_threadpool(_provider, request, school_id)
    request.scope["session"] = {}
    try:
        back = f"{public_url(request)}/sign-in/{school_id}/back"
        response: Response = await _client(school_id, provider).authorize_redirect(request, back)
    except Exception as fault:  # Authlib and its HTTP client each raise their own
        log.warning("the sign-in provider cannot be reached: %s", type(fault).__name__)
        raise Problem(502, "Your school's sign-in service cannot be reached. Try again shortly.") from None
    attempt = base64.b32encode(json.dumps(request.session).encode()).decode()
    set_cookie(request, response, ATTEMPT_COOKIE, attempt, ATTEMPT_S)
    return response


@router.get("/sign-in/{school_id}/back")
async def from_provider(request: Request, school_id: str) -> Response:
    provider = await run_in_threadpool(_provider, request, school_id)
    wanted = {"iss": provider["issuer"], "aud": provider["client_id"]}
    try:
        request.scope["session"] = json.loads(base64.b32decode(request.cookies[ATTEMPT_COOKIE]))
        checks = {claim: {"essential": True, "value": value} for claim, value in wanted.items()}
        claims = (await _client(school_id, provider).authorize_access_token(request, claims_options=checks))["userinfo"]
    except Exception as fault:
        log.warning("a sign-in failed: %s", type(fault).__name__)
        raise Problem(400, "Signing in did not work, or took too long. Start again.") from None
    return await run_in_threadpool(_signed_in, request, school_id, provider["claim"], claims)


def _signed_in(request: Request, school_id: str, claim: str, claims: Json) -> Response:
    value = folded(str(claims.get(claim) or ""))
    if claim == "email" and str(claims.get("email_verified", True)).lower() != "true":
        raise Problem(403, "Your school's sign-in service has not verified your email address.")
    with request.app.state.backend.database.write() as session:
        matching = (Person.email == value) | (Person.folded == value)
        people = session.scalars(select(Person).filter_by(institution_id=school_id).where(matching)).all()
        if len(people) != 1:
            cause = "fits more than one person on the roster" if people else "is not on the roster"
            raise Problem(403, f"Your {claim}, {value or 'which was not given'}, {cause}. Tell your instructor.")
        response = begin_session(request, RedirectResponse("/", 303), session, people[0], SESSION_S)
    response.delete_cookie(ATTEMPT_COOKIE)
    return response


def _provider(request: Request, school_id: str) -> Json:
    with request.app.state.backend.database.read() as session:
        school: Institution | None = session.get(Institution, school_id) if is_id(school_id) else None
    if not (school and school.single_sign_on):
        raise not_found("sign-in")
    return school.single_sign_on


def _client(school_id: str, provider: Json) -> Any:
    with warnings.catch_warnings(record=True):  # it would rather have another HTTP client, and says so
        from authlib.integrations.starlette_client import OAuth

    return OAuth().register(
        school_id,
        client_id=provider["client_id"],
        client_secret=provider["client_secret"],
        server_metadata_url=f"{provider['issuer'].rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={"scope": "openid email profile", "code_challenge_method": "S256", "timeout": 10},
    )
