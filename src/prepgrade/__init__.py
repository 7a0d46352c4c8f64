"""Grades dental students' cavity preparations from a photo, a 3D scan or both."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prepgrade.domain.reasons import SetupError
    from prepgrade.domain.result import Result
    from prepgrade.inputs.limits import Limits
    from prepgrade.pipeline.api import Options, grade, grade_all

__all__ = ["Limits", "Options", "Result", "SetupError", "grade", "grade_all"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that `prepgrade --help` does not wait for the numerical libraries."""
    if name not in __all__:
        raise AttributeError(f"module 'prepgrade' has no attribute {name!r}")
    return getattr(import_module("prepgrade.pipeline.api"), name)
