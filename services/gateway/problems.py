"""Errors, as problem+json (RFC 9457)."""

import logging
from collections.abc import Callable, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import IntegrityError
from starlette.exceptions import HTTPException

from prepgrade.domain.reasons import Refusal, SetupError

from ..common.backend import OUTAGES

MEDIA_TYPE = "application/problem+json"

PLAIN_WORDS = {
    "missing": "Fill this in.",
    "string_too_short": "Fill this in.",
    "string_too_long": "Keep this to {max_length} characters.",
    "string_pattern_mismatch": "This holds characters that cannot be used here.",
    "float_parsing": "Write a number, such as 7.5.",
    "int_parsing": "Write a whole number.",
    "greater_than": "This must be over {gt:g}.",
    "greater_than_equal": "This must be {ge:g} or more.",
    "less_than": "This must be under {lt:g}.",
    "less_than_equal": "This must be {le:g} or less.",
}

log = logging.getLogger(__name__)


class ProblemBody(BaseModel):
    title: str
    status: int
    detail: str
    errors: dict[str, str] = {}


class Problem(HTTPException):
    """`field` names the input at fault, if one is."""

    def __init__(
        self, status: int, detail: str, field: str | None = None, headers: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(status, detail, headers)
        self.errors = {field: detail} if field else {}


def not_found(what: str) -> Problem:
    """Also the answer for what exists but is someone else's, so that ids cannot be probed."""
    return Problem(404, f"There is no such {what}.")


def _plainly(error: Mapping[str, Any]) -> str:
    words = PLAIN_WORDS.get(error["type"])
    return words.format(**error.get("ctx", {})) if words else f"{error['msg']}."


def as_problem(fault: Exception) -> Problem:
    if isinstance(fault, Problem):
        return fault
    if isinstance(fault, HTTPException):
        return Problem(fault.status_code, fault.detail, headers=fault.headers)
    if isinstance(fault, RequestValidationError):
        errors = {str(error["loc"][min(1, len(error["loc"]) - 1)]): _plainly(error) for error in fault.errors()}
        problem = Problem(422, " ".join(f"{field}: {message}" for field, message in errors.items()))
        problem.errors = errors
        return problem
    if isinstance(fault, Refusal | SetupError):
        return Problem(413 if isinstance(fault, Refusal) and fault.reason.code == "too_large" else 422, str(fault))
    if isinstance(fault, IntegrityError):
        return Problem(409, "That exists already, or was changed at the same moment.")
    if isinstance(fault, OUTAGES):
        log.warning("a server is away: %s", fault)
        return Problem(503, "Storage is unavailable for the moment. Try again.", headers={"Retry-After": "5"})
    return Problem(500, "prepgrade failed on this request. The fault has been logged.")


def problem_response(request: Request, fault: Exception) -> JSONResponse:
    problem = as_problem(fault)
    status = problem.status_code
    detail = problem.detail.encode(errors="replace").decode()
    body = ProblemBody(title=HTTPStatus(status).phrase, status=status, detail=detail, errors=problem.errors)
    return JSONResponse(body.model_dump(), status, problem.headers, MEDIA_TYPE)


def answer_with_problems(app: FastAPI, respond: Callable[[Request, Exception], Response]) -> None:
    for kind in (HTTPException, RequestValidationError, Refusal, SetupError, IntegrityError, *OUTAGES, Exception):
        app.add_exception_handler(kind, respond)


PROBLEMS: dict[int | str, dict[str, Any]] = {
    statuses: {
        "description": description,
        "content": {
            MEDIA_TYPE: {
                "schema": ProblemBody.model_json_schema(),
                "example": {"title": HTTPStatus(status).phrase, "status": status, "detail": detail, "errors": {}},
            }
        },
    }
    for statuses, description, status, detail in (
        ("4XX", "The request cannot be met as it stands.", 404, "There is no such submission."),
        ("503", "A dependency is away. Try again.", 503, "Storage is unavailable for the moment. Try again."),
    )
}
