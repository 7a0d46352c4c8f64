"""Why a case was refused, or needs a person to look at it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reason:
    """`code` is stable, for programs. `message` names the cause and what to do about it."""

    code: str
    message: str


class Refusal(Exception):
    """This input cannot be graded."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.reason = Reason(code, message)

    def __str__(self) -> str:
        return self.reason.message


class SetupError(ValueError):
    """The call itself is wrong (a rubric, a reference, a manifest or a path), so no case can be graded."""
