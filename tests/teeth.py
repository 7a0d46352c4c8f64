"""Generated teeth, and the shortest ways to grade them."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.spatial.transform import Rotation

from prepgrade.domain.labels import Labels
from prepgrade.domain.scan import Scan
from prepgrade.inference.networks import OnnxNetworks
from prepgrade.inputs.limits import Limits
from prepgrade.mesh.observe import observe_tooth
from prepgrade.pipeline.assess import assess
from prepgrade.pipeline.branches import ScanBranch
from prepgrade.pipeline.standard import Standard, read_reference, read_unprepared
from prepgrade.scoring.rubric_file import load_rubric
from prepgrade.synthetic.cavity import CavityPlan
from prepgrade.synthetic.examples import example_tooth, scan_bytes

IDEAL = CavityPlan()


def plan(**changes):
    return replace(IDEAL, **changes)


@cache
def scan_of(cut=IDEAL, **tooth):
    return example_tooth(cut, **tooth).scan()


@cache
def seen(cut=IDEAL, **tooth):
    return observe_tooth(scan_of(cut, **tooth))


def posed(scan, seed, scale=1.0, noise_mm=0.0):
    rng = np.random.default_rng(seed)
    vertices = scan.vertices + rng.normal(0, noise_mm, scan.vertices.shape)
    return Scan((Rotation.random(rng=rng).apply(vertices) + rng.uniform(-300, 300, 3)) * scale, scan.faces)


def joined(*scans):
    starts = np.cumsum([0] + [len(scan.vertices) for scan in scans])
    faces = [scan.faces + start for scan, start in zip(scans, starts, strict=False)]
    return Scan(np.vstack([scan.vertices for scan in scans]), np.vstack(faces))


def moved(scan, *shift_mm):
    return Scan(scan.vertices + shift_mm, scan.faces)


@cache
def standard(master=IDEAL, rubric="class1", uncut=True, **tooth):
    references = (
        [read_reference("master.stl", scan_bytes(scan_of(master, **tooth)), OnnxNetworks(), Limits())] if master else []
    )
    unprepared = read_unprepared("uncut.stl", scan_bytes(scan_of(None, **tooth)), Limits()) if uncut else None
    return Standard(load_rubric(rubric), tuple(references), unprepared)


def subject_of(tooth, /, against=None, **labels):
    """`tooth` is a plan, a scan or an observation."""
    tooth = seen(tooth) if isinstance(tooth, CavityPlan) else observe_tooth(tooth) if isinstance(tooth, Scan) else tooth
    return assess("tooth", Labels(**labels), None, ScanBranch(tooth), against or standard())


def graded(tooth, /, against=None, **labels):
    return subject_of(tooth, against, **labels).result


def faults(result):
    return {verdict.fault for verdict in result.criteria} - {None}


def codes(result):
    return [reason.code for reason in result.reasons]
