"""Everything that a report is drawn from."""

from dataclasses import dataclass

from prepgrade.domain.arrays import Floats
from prepgrade.domain.observation import PhotoObservation
from prepgrade.domain.result import Result
from prepgrade.examination.examine import Examination
from prepgrade.scoring.rubric import Rubric


@dataclass(frozen=True)
class Subject:
    """A refused case has no examination. `photo_to_plan` is None if the photo is of some other tooth."""

    result: Result
    rubric: Rubric
    examination: Examination | None = None
    photo: PhotoObservation | None = None
    photo_to_plan: Floats | None = None
