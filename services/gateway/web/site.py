"""The pages, added to the gateway."""

from http import HTTPStatus
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles

from prepgrade.report.page import TEMPLATES

from ..problems import as_problem, problem_response
from . import admin, classes, courses, entry, marking, single_sign_on, work
from .pages import is_scripted, page


class _Static(StaticFiles):
    """The pages' own files, and the report's style and 3D view."""

    def __init__(self) -> None:
        super().__init__(directory=Path(__file__).with_name("static"))
        self.all_directories.append(TEMPLATES)

    async def get_response(self, path: str, scope: dict[str, object]) -> Response:  # type: ignore[override]
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"
        return response


def add_pages(app: FastAPI) -> None:
    for routes in (entry, single_sign_on, work, courses, classes, marking, admin):
        app.include_router(routes.router)
    app.mount("/static", _Static())


def failure(request: Request, fault: Exception) -> Response:
    """A page for a browser that is finding its way, and problem+json for everything else."""
    if (
        request.url.path.startswith("/v1/")
        or is_scripted(request)
        or "text/html" not in request.headers.get("accept", "")
    ):
        return problem_response(request, fault)
    problem = as_problem(fault)
    if problem.status_code == 401:
        return RedirectResponse("/sign-in", 303)
    title = HTTPStatus(problem.status_code).phrase.capitalize()
    return page(request, "problem", problem.status_code, title=title, detail=problem.detail)
