"""A jaw's scan or a radiograph to its findings and their files."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from prepgrade.arch.segment import relabelled, segment_arch
from prepgrade.domain.arrays import Pixels
from prepgrade.domain.findings import NOT_A_DIAGNOSIS, Analysis, ArchTooth, BitewingTooth, Findings, Half
from prepgrade.domain.reasons import Reason, Refusal
from prepgrade.inference.networks import Networks
from prepgrade.inference.repository import ARCH_NETWORKS
from prepgrade.inputs.limits import Limits
from prepgrade.inputs.radiographs import read_radiograph
from prepgrade.inputs.scans import read_scan
from prepgrade.inputs.vertex_labels import read_vertex_labels
from prepgrade.pipeline.assess import VERSION
from prepgrade.radiograph import detector, halves, lesions
from prepgrade.radiograph.split import SplitTooth, split_bitewing
from prepgrade.report.arch_files import arch_files
from prepgrade.report.radiograph_files import radiograph_files

Files = dict[str, bytes]
PANORAMIC_SHAPE = (1.5, 3.2)  # width over height


@dataclass(frozen=True)
class Analyser:
    """`networks` gives the networks of these names, or None if there are none. `labels` is a corrected labels.json."""

    kind: Analysis
    networks: Callable[[Sequence[str]], Networks | None]
    limits: Limits = field(default_factory=Limits)
    labels: bytes | None = None
    use_detector: bool = False
    jobs: int = 1

    def __call__(self, name: str, data: bytes) -> tuple[Findings, Files]:
        """Never raises for anything that is in the file. result.json comes last."""
        try:
            if self.kind == "arch":
                return _finished(*self._arch(name, data))
            return _finished(*(self._bitewing if self.kind == "bitewing" else self._panoramic)(data))
        except Refusal as refusal:
            return self.refused(refusal.reason)

    def refused(self, reason: Reason) -> tuple[Findings, Files]:
        return _finished(self._findings([], status="refused", reasons=[reason]), {})

    def _findings(self, used: Sequence[Networks | None], **found: Any) -> Findings:
        notice, models = None if self.kind == "arch" else NOT_A_DIAGNOSIS, [one.version for one in used if one]
        return Findings(kind=self.kind, notice=notice, prepgrade=VERSION, models=models, **found)

    def _arch(self, name: str, data: bytes) -> tuple[Findings, Files]:
        scan, networks = read_scan(data, self.limits), self.networks(ARCH_NETWORKS)
        assert networks
        given = None if self.labels is None else read_vertex_labels(self.labels)
        arch = segment_arch(scan, networks) if given is None else relabelled(scan, given, networks)
        teeth = [
            ArchTooth(fdi=fdi, confidence=sure, doubtful=arch.is_doubtful(fdi)) for fdi, sure in arch.confidence.items()
        ]
        doubtful = ", ".join(str(tooth.fdi) for tooth in teeth if tooth.doubtful)
        doubt = Reason(
            "number_doubtful", f"These numbers are doubtful: {doubtful}. Check them, and correct the labels."
        )
        findings = self._findings(
            [networks if given is None else None],
            status="needs_review" if doubtful else "done",
            reasons=[doubt] if doubtful else [],
            jaw="upper" if teeth[0].fdi < 30 else "lower",
            teeth=teeth,
            mm_per_unit=arch.mm_per_unit,
            sha256=hashlib.sha256(data).hexdigest(),
        )
        return findings, arch_files(name, arch, findings)

    def _bitewing(self, data: bytes) -> tuple[Findings, Files]:
        radiograph, classifier = read_radiograph(data, self.limits), self.networks([halves.NETWORK])
        grey, finder = radiograph.grey, self.networks([detector.NETWORK]) if self.use_detector else None
        split = None if finder else split_bitewing(grey)
        teeth = split.teeth if split else detector.detected_teeth(grey, finder) if finder else []
        findings = self._findings(
            [finder, classifier],
            **_standing(classifier, "halves"),
            teeth=[_bitewing_tooth(grey, tooth, classifier) for tooth in teeth],
            turn_deg=split.turn_deg if split else None,
            size_px=grey.shape[::-1],
            sha256=radiograph.sha256,
        )
        return findings, radiograph_files(grey, findings)

    def _panoramic(self, data: bytes) -> tuple[Findings, Files]:
        radiograph, networks = read_radiograph(data, self.limits), self.networks([lesions.NETWORK])
        grey, listed, mask = radiograph.grey, None, None
        if not PANORAMIC_SHAPE[0] < grey.shape[1] / len(grey) < PANORAMIC_SHAPE[1] or grey.std() < 8:
            raise Refusal(
                "not_a_panoramic", "This is blank, or is not the shape of a panoramic. Give the whole, upright."
            )
        if networks:
            chances = lesions.caries_map(grey, networks, self.jobs)
            listed, numbered = lesions.lesions_in(chances, networks.notes(lesions.NETWORK), radiograph.mm_per_px)
            mask = numbered > 0
        about = {"lesions": listed, "size_px": grey.shape[::-1], "sha256": radiograph.sha256}
        findings = self._findings([networks], **_standing(networks, "caries"), **about)
        return findings, radiograph_files(grey, findings, mask)


def _finished(findings: Findings, files: Files) -> tuple[Findings, Files]:
    return findings, files | {"result.json": findings.model_dump_json(indent=2).encode() + b"\n"}


def _standing(networks: Networks | None, task: str) -> dict[str, Any]:
    train = f"Train one on your own labels with `prepgrade train --task {task} --data DIR --out MODELS`"
    lacking = Reason("no_model", f"Caries was not looked for, since there is no model. {train}, and give --models.")
    return {"status": "done"} if networks else {"status": "incomplete", "reasons": [lacking]}


def _bitewing_tooth(grey: Pixels, tooth: SplitTooth, classifier: Networks | None) -> BitewingTooth:
    corners, judged = tooth.corners.round().astype(int).clip(0, grey.shape[::-1]), None
    if classifier:
        left, right = halves.caries_scores(grey, halves.half_corners(tooth.corners), classifier).tolist()
        judged = [
            Half(side="left", score=left, suspected=left > 0.5),
            Half(side="right", score=right, suspected=right > 0.5),
        ]
    box = np.r_[corners.min(axis=0), corners.max(axis=0)].tolist()
    return BitewingTooth(jaw=tooth.jaw, box_px=box, corners_px=corners.tolist(), whole=tooth.whole, halves=judged)
