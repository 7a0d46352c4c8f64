"""report.html: one file that opens offline."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from prepgrade.domain.observation import ScanObservation
from prepgrade.examination.examine import Examination
from prepgrade.report.colours import depth_ramp, deviation_ramp
from prepgrade.report.model_view import model_view
from prepgrade.report.plan_view import PlanView, jpeg_url
from prepgrade.report.sections import sections
from prepgrade.report.subject import Subject

TEMPLATES = Path(__file__).parent / "templates"
DATUM_NAMES = {
    "margin": "the margin's mean height",
    "box": "the highest point of the cavity's box",
    "groove": "the unprepared tooth's central groove",
}


def report_html(subject: Subject) -> str:
    figures = _figures(subject, subject.examination) if subject.examination else {}
    return template("report.html").render(
        result=subject.result, rubric=subject.rubric, found=subject.examination, **figures
    )


def template(name: str) -> Template:
    return _environment().get_template(name)


def _figures(subject: Subject, found: Examination) -> dict[str, Any]:
    plan, rubric = PlanView(found), subject.rubric
    figures: dict[str, Any] = {"plan": plan, "pictures": {}, "sections": [], "model": None}
    if subject.photo and subject.photo_to_plan is not None:
        figures["pictures"]["photo"] = plan.photo(subject.photo, subject.photo_to_plan)
    if isinstance(scan := found.tooth, ScanObservation):
        figures["ramps"] = {"depth": depth_ramp(rubric), "deviation": deviation_ramp(rubric)}
        figures["pictures"] |= {"relief": plan.relief(), "depth": plan.depth_map(depth_ramp(rubric))}
        if found.deviation:
            figures["pictures"]["deviation"] = plan.deviation_map(found.deviation, deviation_ramp(rubric))
        figures |= {"sections": sections(found, scan), "model": model_view(found, scan, rubric)}
    return figures | {"pictures": {name: jpeg_url(pixels) for name, pixels in figures["pictures"].items()}}


@cache
def _environment() -> Environment:
    loader = FileSystemLoader(TEMPLATES)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {}
    script, style = ((TEMPLATES / name).read_text("utf-8") for name in ("viewer.js", "report.css"))
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {"script": script, "script_hash": script_hash, "style": style, "datum_names": DATUM_NAMES}
    return environment
