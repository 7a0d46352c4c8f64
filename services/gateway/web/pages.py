"""Rendering a page, and answering a form."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from prepgrade.pipeline.assess import VERSION

from ...common.tables import new_id
from .sessions import form_token

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
ROWS = 50
PageNumber = Annotated[int, Query(ge=1, le=100_000)]

_environment = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.globals |= {"version": VERSION, "new_id": new_id, "rows_per_page": ROWS}
_environment.filters["moment"] = lambda when: when if isinstance(when, datetime) else datetime.fromtimestamp(when, UTC)
_environment.filters["words"] = lambda code: code.replace("_", " ").capitalize()
_environment.filters["pairs"] = lambda values: [(value, value) for value in values]


def page(request: Request, name: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    who = getattr(request.state, "caller", None)
    text = _environment.get_template(f"{name}.html").render(
        who=who, token=form_token(request), url=request.url, **values
    )
    return HTMLResponse(text.encode(errors="replace"), status, {"Content-Security-Policy": POLICY})


def is_scripted(request: Request) -> bool:
    return "x-form-token" in request.headers


def go(request: Request, path: str) -> Response:
    """Forms are sent by script, so that after an error all that was typed or chosen is still there."""
    return JSONResponse({"go": path}) if is_scripted(request) else RedirectResponse(path, 303)
