"""`prepgrade.grade` and `prepgrade.grade_all`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from prepgrade.calibration.lens import read_calibration
from prepgrade.domain.labels import Labels, checked_scale
from prepgrade.domain.reasons import SetupError
from prepgrade.domain.result import Result
from prepgrade.domain.tooth_number import parse_tooth
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inputs.cases import Batch, Case, find_cases
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.sources import Source
from prepgrade.pipeline.batch import Grader, grade_cases
from prepgrade.pipeline.standard import Standard, read_reference, read_unprepared, unusable_as
from prepgrade.report.folder import prepare_folder, write_summary
from prepgrade.scoring.rubric_file import load_rubric

File: TypeAlias = str | Path


@dataclass(frozen=True)
class Options:
    """The flags of `prepgrade grade`."""

    reference: File | Sequence[File] = ()
    unprepared: File | None = None
    rubric: File = "class1"
    mm_per_px: float | None = None
    tooth: str | int | None = None
    out: File | None = None
    depth_csv: bool = False
    models: File | None = None
    limits: Limits = field(default_factory=Limits)
    calibration: File | None = None

    def grader(self) -> Grader:
        networks = OnnxNetworks(Path(self.models) if self.models else None)
        files = [self.reference] if isinstance(self.reference, str | Path) else self.reference
        tooth = None if self.tooth is None else parse_tooth(str(self.tooth))
        uncut = self._read(self.unprepared, "unprepared tooth") if self.unprepared else None
        standard = Standard(
            load_rubric(self.rubric),
            tuple(read_reference(*self._read(file, "reference"), networks, self.limits, tooth) for file in files),
            read_unprepared(*uncut, self.limits, tooth) if uncut else None,
        )
        calibration = read_calibration(Path(self.calibration)) if self.calibration else None
        labels = Labels(tooth=tooth, mm_per_px=checked_scale(self.mm_per_px), calibration=calibration)
        out = None if self.out is None else prepare_folder(Path(self.out))
        return Grader(standard, networks, self.limits, labels, out, self.depth_csv)

    def _read(self, file: File, role: str) -> tuple[str, bytes]:
        with unusable_as(role, Path(file).name):
            return Path(file).name, Source(PurePosixPath(Path(file).name), Path(file)).read(self.limits)


def grade(
    *files: File,
    reference: File | Sequence[File] = (),
    unprepared: File | None = None,
    rubric: File = "class1",
    mm_per_px: float | None = None,
    tooth: str | int | None = None,
    out: File | None = None,
) -> Result:
    """Grade one tooth from a photo, a scan or one of each. Files are written only if `out` is given.

    A bad file gives a refused result. A wrong call raises `SetupError`.
    """
    options = Options(reference, unprepared, rubric, mm_per_px, tooth, out)
    cases = find_cases([Path(file) for file in files], options.limits).cases
    photos, scans = [case.photo for case in cases if case.photo], [case.scan for case in cases if case.scan]
    if len(cases) == len(files) == 2 and len(photos) == len(scans) == 1:
        cases = [Case(next(case.name for case in cases if case.scan), photos[0], scans[0])]
    if len(cases) != 1:
        raise SetupError(f"These files make {len(cases)} cases. `grade` takes one tooth, and `grade_all` many.")
    return grade_batch(Batch(cases), options)[0]


def grade_all(*paths: File, options: Options | None = None, jobs: int = 1) -> list[Result]:
    """Grade every case in these files, folders, zips and manifests."""
    options = options or Options()
    return grade_batch(find_cases([Path(path) for path in paths], options.limits), options, jobs)


def grade_batch(
    batch: Batch, options: Options, jobs: int = 1, on_result: Callable[[Result], None] | None = None
) -> list[Result]:
    if not batch.cases:
        raise SetupError("No photo or scan was found there.")
    grader, results = options.grader(), []
    try:
        for result in grade_cases(batch.cases, grader, jobs):
            results.append(result)
            if on_result:
                on_result(result)
    finally:
        if grader.out and results:
            write_summary(grader.out, results)
    return results
