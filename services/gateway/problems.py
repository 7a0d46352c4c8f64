"""Errors, as problem+json (RFC 9457)."""

import logging
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import IntegrityError
from starlette.exceptions import HTTPException

from prepgrade.domain.reasons import Refusal, SetupError

from ..common.backend import OUTAGES

MEDIA_TYPE = "application/problem+json"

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


def as_problem(fault: Exception) -> Problem:
    if isinstance(fault, Problem):
        return fault
    if isinstance(fault, HTTPException):
        return Problem(fault.status_code, fault.detail, headers=fault.headers)
    if isinstance(fault, RequestValidationError):
        errors = {str(error["loc"][min(1, len(error["loc"]) - 1)]): error["msg"] for error in fault.errors()}
        problem = Problem(422, " ".join(f"{field}: {message}." for field, message in errors.items()))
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


def answer_with_problems(app: FastAPI) -> None:
    for kind in (HTTPException, RequestValidationError, Refusal, SetupError, IntegrityError, *OUTAGES, Exception):
        app.add_exception_handler(kind, problem_response)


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
