"""Trains the radiograph networks on a school's own labels."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import torch
from pytorchcv.models.alexnet import alexnet
from pytorchcv.models.inceptionv3 import inceptionv3
from pytorchcv.models.mobilenet import mobilenet_w1, mobilenet_wd2
from torch import Tensor, nn

from prepgrade.domain.findings import NOT_A_DIAGNOSIS
from prepgrade.domain.reasons import SetupError
from prepgrade.evaluation.radiograph_figures import half_figures
from prepgrade.evaluation.radiograph_sets import LabelledRadiograph, split_by_patient
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inference.repository import read_records, write_records
from prepgrade.radiograph import detector, halves, lesions
from prepgrade.radiograph.enhancement import ABLATION
from prepgrade.report.summary import csv_lines
from prepgrade.training.export import export
from prepgrade.training.fit import Lessons, Regimen, fit, named
from prepgrade.training.nested_networks import DECODERS, CariesNetwork
from prepgrade.training.networks import Architecture
from prepgrade.training.radiograph_lessons import BoxLessons, HalfLessons, LesionLessons, box_answer

HELD_SHARE, TEST_SHARE = 0.12, 0.25
STEPS_PER_EPOCH = 200
DETECTOR = Architecture((16, 32, 48, 64, 96), classes=5, channels=1, fold=2)
# Each with the side of the picture that it takes.
CLASSIFIERS: dict[str, tuple[Callable[..., nn.Module], int]] = {
    "mobilenet": (mobilenet_w1, 224),
    "alexnet": (alexnet, 224),
    "inception": (inceptionv3, 299),
}
_PAPER_CARIES = Regimen(epochs=200, learning_rate=1e-4, schedule="constant", weight_decay=0, batch=4)
_PAPER_HALVES = Regimen(epochs=20, learning_rate=1e-4, schedule="steps", weight_decay=0, batch=16)


class Classifier(nn.Module):
    def __init__(self, build: Callable[..., nn.Module], any_size: bool) -> None:
        super().__init__()
        self.body, self.head = build(), nn.Linear(1000, 1)
        if any_size:
            self.body.set_submodule("features.final_pool", nn.AdaptiveAvgPool2d(1))

    def forward(self, pixels: Tensor) -> Tensor:
        image = (pixels.permute(0, 3, 1, 2).float() - 115) / 58
        logits: Tensor = self.head(self.body(torch.cat([image] * 3, dim=1)))
        return logits


@dataclass(frozen=True)
class RadiographRun:
    """`paper` takes the papers' sizes and settings, which need a GPU; otherwise they are cut to suit a laptop."""

    radiographs: Sequence[LabelledRadiograph]
    repository: Path
    work: Path
    seed: int
    report: Callable[[str], None]
    paper: bool = False
    epochs: int | None = None

    def caries(self, decoder: str | None = None) -> Path:
        decoder = _chosen(decoder or "unet", list(DECODERS))
        regimen = _PAPER_CARIES if self.paper else Regimen(epochs=16, batch=12)
        sides = self._split(lambda one: True, "caries")
        lessons = LesionLessons(*sides, regimen.batch, STEPS_PER_EPOCH, self.paper)
        network = self._fit(
            f"{lesions.NETWORK} {decoder}", partial(CariesNetwork, decoder, self.paper), regimen, lessons
        )
        notes = {"width_px": str(lessons.width_px), "architecture": decoder}
        return export(
            network, lesions.NETWORK, self.repository, (lesions.TILE_PX, lesions.TILE_PX, lesions.CHANNELS), notes=notes
        )

    def teeth(self) -> Path:
        regimen = Regimen(epochs=8, batch=12)
        lessons = BoxLessons(*self._split(lambda one: len(one.teeth) > 0), regimen.batch, STEPS_PER_EPOCH)
        network, (width, height) = self._fit(detector.NETWORK, DETECTOR.build, regimen, lessons), lessons.size_px
        notes = {"size_px": f"{width}x{height}"}
        return export(network, detector.NETWORK, self.repository, (height, width, 1), box_answer, notes)

    def halves(self, classifier: str | None = None, enhancement: str = "ahe") -> Path:
        classifier = _chosen(classifier or "mobilenet", list(CLASSIFIERS))
        is_small = classifier == "mobilenet" and not self.paper
        build, side_px = (mobilenet_wd2, 96) if is_small else CLASSIFIERS[classifier]
        rate = 2e-3 if is_small else 2e-4
        regimen = _PAPER_HALVES if self.paper else Regimen(epochs=10, learning_rate=rate, batch=32 if is_small else 16)
        sides = self._split(lambda one: len(one.teeth) > 0, "teeth and caries")
        lessons = HalfLessons(*sides, regimen.batch, side_px, enhancement)
        if not all(lessons.kinds):
            raise SetupError("The classifier needs both carious and sound teeth, and the labels have only one kind.")
        label = f"{halves.NETWORK} {classifier} {enhancement}"
        network = self._fit(label, partial(Classifier, build, is_small), regimen, lessons)
        notes = {"side_px": str(side_px), "enhancement": enhancement, "architecture": classifier}
        return export(network, halves.NETWORK, self.repository, (side_px, side_px, 1), torch.sigmoid, notes)

    def ablation(self, classifier: str | None = None) -> tuple[list[dict[str, object]], Path]:
        """Table 8 of the bitewing paper: a classifier for each enhancement, measured on patients that none has seen."""
        training, unseen = split_by_patient([one for one in self.radiographs if len(one.teeth)], TEST_SHARE, self.seed)
        rows: list[dict[str, object]] = []
        for enhancement in ABLATION:
            run = replace(self, radiographs=training, repository=self.repository / enhancement)
            run.halves(classifier, enhancement)
            figures = half_figures(unseen, OnnxNetworks(run.repository, names=[halves.NETWORK]))
            rows.append({"enhancement": enhancement} | {name: round(value, 3) for name, value in figures.items()})
        noted = [row | {"notice": NOT_A_DIAGNOSIS} for row in rows]
        (file := self.repository / "ablation.csv").write_bytes(b"".join(csv_lines(list(noted[0]), noted)))
        return rows, file

    def _split(
        self, is_usable: Callable[[LabelledRadiograph], bool], needs: str = "teeth"
    ) -> tuple[list[LabelledRadiograph], list[LabelledRadiograph]]:
        usable = list(filter(is_usable, self.radiographs))
        sides = split_by_patient(usable, HELD_SHARE, self.seed) if usable else ([], [])
        if not usable or ("caries" in needs and not all(any(one.caries.any() for one in side) for side in sides)):
            raise SetupError(f"Too few radiographs have labels for {needs} to train on some and check on others.")
        return sides

    def _fit(self, label: str, build: Callable[[], nn.Module], regimen: Regimen, lessons: Lessons) -> nn.Module:
        regimen, digest = replace(regimen, epochs=self.epochs or regimen.epochs), hashlib.sha256()
        for one in self.radiographs:
            digest.update(one.sha256.encode() + one.teeth.tobytes() + one.caries.tobytes())
        digest.update(repr((regimen, self.paper, self.seed)).encode())
        checkpoint = self.work / f"{label.replace(' ', '-')}-{digest.hexdigest()[:16]}.pt"
        network = fit(build, regimen, lessons, self.seed, checkpoint, named(label, self.report))
        records = read_records(self.repository)
        records["trained_photos"] = sorted({*records["trained_photos"], *(one.sha256 for one in self.radiographs)})
        self.repository.mkdir(parents=True, exist_ok=True)
        write_records(self.repository, records)
        return network


def _chosen(name: str, names: list[str]) -> str:
    if name.lower() not in names:
        raise SetupError(f"{name!r} is not one of this task's architectures: {', '.join(names)}.")
    return name.lower()
