from itertools import pairwise

import pytest
from teeth import IDEAL, codes, faults, graded, plan, standard, subject_of

from prepgrade.report.page import report_html

# Each fault from slight to gross. The first of each is the case that must be named alone.
FAULTS = {
    "too_deep": [plan(depth_mm=depth) for depth in (2.4, 3.0, 4.3)],
    "too_shallow": [plan(depth_mm=depth) for depth in (1.2, 1.1, 0.9)],
    "too_wide": [plan(width_mm=width, dovetail_mm=0.0) for width in (1.9, 2.2, 2.6, 3.2)],
    "thin_ridge": [plan(ridges_mm=(width, 1.8)) for width in (1.2, 0.9, 0.6)],
    "flared_wall": [plan(divergence_deg=angle) for angle in (18, 24, 30)],
    "undercut": [plan(divergence_deg=angle) for angle in (-30, -36, -42)],
    "rough_floor": [plan(floor_roughness_mm=height, depth_mm=1.6) for height in (0.22, 0.3, 0.4)],
    "two_outlines": [plan(bridge_mm=width) for width in (0.6, 1.0)],
}


def test_a_textbook_cut_has_no_fault():
    result = graded(IDEAL)
    assert {verdict.level for verdict in result.criteria} == {"ideal"}
    assert result.grade == result.cqs > 9.9


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_named_and_no_other(fault):
    subject = subject_of(FAULTS[fault][0])
    assert faults(subject.result) == {fault}
    message = next(verdict.message for verdict in subject.result.criteria if verdict.fault)
    assert message in report_html(subject)


@pytest.mark.parametrize("fault", FAULTS)
def test_a_worse_fault_never_raises_the_grade(fault):
    grades = [graded(cut).grade or 0 for cut in FAULTS[fault]]
    assert all(worse <= milder + 0.02 for milder, worse in pairwise([graded(IDEAL).grade, *grades])), grades


def test_a_short_slot_fails_though_its_cqs_is_high():
    plain = plan(dovetail_mm=0.0, extensions_mm=(), ridges_mm=(1.6, 1.6))
    result = graded(plan(dovetail_mm=0.0, extensions_mm=(), ridges_mm=(3.35, 3.35)), standard(plain))
    assert result.measurements.length_mm == pytest.approx(3.5, abs=0.4)
    assert (result.cqs > 8, result.grade) == (True, 4)
    assert "too_short" in faults(result)


def test_the_worst_third_fails_though_the_mean_depth_is_right():
    result = graded(plan(depth_mm=1.75, thirds_mm=(-0.85, 0.0, 0.85), step_shares=(0.36, 0.42, 0.78, 0.84)))
    assert sorted(result.measurements.depth_thirds_mm) == pytest.approx([0.9, 1.75, 2.6], abs=0.1)
    assert (result.subscores.depth, result.grade) == (1, 4)
    assert "too shallow" in result.grade_reason


def test_a_value_on_a_critical_limit_goes_to_review():
    result = graded(plan(depth_mm=4.0))
    assert (codes(result), result.grade) == (["close_call"], None)


def test_what_the_input_cannot_support_is_not_assessed():
    result = graded(IDEAL, standard(None, uncut=False))
    assert [verdict.criterion for verdict in result.criteria if verdict.level == "not assessed"] == ["groove_offset"]
