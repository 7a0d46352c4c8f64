import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from prepgrade.domain.reasons import SetupError
from prepgrade.domain.result import Measurements, Subscores
from prepgrade.scoring.cqs import cqs, subscores
from prepgrade.scoring.rubric_file import load_rubric, parse_rubric, rubric_text

CLASS1, PAPER = load_rubric("class1"), load_rubric("paper")


@pytest.mark.parametrize(("scores", "wanted"), [((0.7894, 0.844, 0, 0.6167), 6.25), ((0.7531, 0, 0.782, 0.731), 6.06)])
def test_the_papers_worked_examples(scores, wanted):
    named = dict(zip(("shape", "depth", "ratio", "smoothness"), scores, strict=True))
    assert cqs(Subscores(**named), PAPER) == wanted


def test_a_photo_is_scored_on_shape_and_ratio():
    assert cqs(Subscores(shape=0.8, ratio=0.5), CLASS1) == 7.1


@pytest.mark.parametrize(("depth_mm", "wanted"), [(0.9, 0), (1.25, 0.5), (1.5, 1), (2.0, 1), (2.1, 0.8), (3, 0)])
def test_depth_score(depth_mm, wanted):
    assert subscores(Measurements(depth_mm=depth_mm), CLASS1).depth == pytest.approx(wanted)


def test_a_textbook_quarter_is_right_by_default_but_not_by_the_paper():
    assert subscores(Measurements(ratio=0.25), CLASS1).ratio == 1
    assert subscores(Measurements(ratio=0.25), PAPER).ratio == pytest.approx(0.29, abs=0.005)
    assert subscores(Measurements(ratio=0.5), CLASS1).ratio == pytest.approx(0, abs=1e-9)
    assert subscores(Measurements(smoothness_sd_mm=0.5), CLASS1).smoothness == pytest.approx(1 / math.e, abs=1e-3)


@given(st.floats(0, 100), st.floats(0, 9), st.floats(0, 3), st.floats(0, 3))
def test_the_score_stays_between_0_and_10(shape, depth, ratio, spread):
    measured = Measurements(shape_similarity_pct=shape, depth_mm=depth, ratio=ratio, smoothness_sd_mm=spread)
    assert 0 <= cqs(subscores(measured, CLASS1), CLASS1) <= 10


@pytest.mark.parametrize(
    ("value", "level"), [(1.6, "ideal"), (1.3, "acceptable"), (1.001, "substandard"), (1.0, "critical")]
)
def test_a_ridge_of_1_mm_or_less_is_critical(value, level):
    assert CLASS1.criteria["marginal_ridge"].level(value) == level


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("band_mm = [1.5, 2.0]", "band_mm = [2.0, 1.5]", "low end comes first"),
        ("band_mm = [1.5, 2.0]", "band_mm = [1,5, 2,0]", "decimals with a point"),
        ("tolerance_factor = 1.5", "tolerence_factor = 1.5", "not a setting"),
        ("tolerance_factor = 1.5", "tolerance_factor = nan", "not a number"),
        ("critical_cap = 4.0", "critical_cap = 40", "less than or equal to 10"),
        ("critical_cap = 4.0", "critical_cap = 4,0", "not valid TOML"),
        ("[criteria.undercut]", "[criteria.undercuts]", "'undercut'"),
        ("[weights.photo]\nshape = 0.7", "[weights.photo]\nshape = 0.8", "add up to 1.1"),
        (
            "[criteria.floor_tilt]  # degrees\nideal = [0, 4]",
            "[criteria.floor_tilt]\nideal = [0, 9]",
            "must lie within",
        ),
    ],
)
def test_a_faulty_rubric_is_explained_by_line(right, wrong, cause):
    text = rubric_text("class1")
    line = text[: text.index(right)].count("\n") + 1
    with pytest.raises(SetupError, match=rf"line {line}\b") as raised:
        parse_rubric(text.replace(right, wrong), "ours.toml")
    assert cause in str(raised.value)


def test_a_rubric_saved_by_windows_in_capitals_is_the_same_rubric(tmp_path):
    text = (
        rubric_text("class1")
        .replace("[depth]", "[Depth]")
        .replace('"margin"', '"Margin"')
        .replace("band_mm", "Band-MM")
    )
    (tmp_path / "ours.toml").write_text(text, "utf-8-sig", newline="\r\n")
    assert load_rubric(tmp_path / "ours.toml").version == CLASS1.version
