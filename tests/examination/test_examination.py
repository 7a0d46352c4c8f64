from dataclasses import replace

import numpy as np
import pytest
import trimesh
from teeth import IDEAL, codes, faults, graded, plan, posed, scan_of, seen, standard, subject_of

from prepgrade.domain.reasons import SetupError
from prepgrade.domain.scan import Scan
from prepgrade.domain.tooth_number import parse_tooth
from prepgrade.mesh.observe import observe_scan
from prepgrade.mesh.registration import register
from prepgrade.pipeline.standard import Standard
from prepgrade.scoring.rubric_file import parse_rubric, rubric_text

OTHER_TYPE = {"crown_seed": 8, "cusps": 4}


def mirrored(scan):
    return Scan(scan.vertices * [-1, 1, 1], scan.faces[:, ::-1])


def test_measurements_match_what_was_cut():
    measured = graded(plan(depth_mm=2.0, divergence_deg=12, width_mm=1.4, ridges_mm=(1.4, 2.2))).measurements
    assert measured.depth_thirds_mm == pytest.approx([2.0] * 3, abs=0.02)
    assert measured.wall_angles_deg == pytest.approx([6, 6], abs=0.5)
    assert measured.isthmus_mm == pytest.approx([1.4, 1.4], abs=0.03)
    assert sorted(measured.marginal_ridge_mm) == pytest.approx([1.4, 2.2], abs=0.15)


@pytest.mark.parametrize("divergence_deg", [4, -24])
def test_removed_volume_is_the_meshes_difference_even_under_overhangs(divergence_deg):
    def volume(scan):
        """Both shells are open along one rim, so they enclose the same cone beneath it."""
        return trimesh.Trimesh(scan.vertices, scan.faces, process=False).volume

    cut = plan(divergence_deg=divergence_deg)
    true_mm3 = abs(volume(scan_of(None)) - volume(scan_of(cut)))
    assert graded(posed(scan_of(cut), 1)).measurements.removed_mm3 == pytest.approx(true_mm3, abs=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_a_scan_agrees_with_itself_in_another_pose_and_noise_makes_no_undercut(seed):
    result = graded(posed(scan_of(IDEAL), seed, noise_mm=0.01))
    assert result.comparison.within_tolerance_pct == 100
    assert result.comparison.fit_mm < 0.01
    assert result.measurements.undercut_mm == 0
    assert faults(result) == set()


def test_a_deeper_floor_is_overcut_and_a_shallower_one_undercut():
    deeper, shallower = (graded(plan(depth_mm=IDEAL.depth_mm + step)) for step in (0.5, -0.5))
    floor_mm2 = deeper.measurements.area_mm2
    assert deeper.comparison.overcut_mm3 == pytest.approx(0.5 * floor_mm2, rel=0.2)
    assert shallower.comparison.undercut_mm3 == pytest.approx(0.5 * floor_mm2, rel=0.2)
    assert deeper.comparison.undercut_mm2 == shallower.comparison.overcut_mm2 == 0
    assert deeper.comparison.overcut_mm2 > 0.7 * floor_mm2


def test_registration_ignores_the_cut():
    wide = plan(width_mm=2.8, depth_mm=3, stray_mm=0.4)
    student = observe_scan(posed(scan_of(wide), 3))
    found = register(seen(None), student)
    tips = found(np.column_stack([seen(None).tips, seen(None).relief.at(seen(None).tips)]))[:, :2]
    assert found.fit_mm < 0.005
    assert np.linalg.norm(tips[:, None] - student.tips, axis=2).min(axis=0).max() < 0.1


def test_a_master_serves_the_other_side_of_the_mouth():
    result = graded(mirrored(scan_of(IDEAL)))
    assert (result.status, result.comparison.mirrored, result.comparison.within_tolerance_pct) == ("graded", True, 100)


def test_another_tooth_type_is_flagged_and_not_compared():
    result = graded(seen(IDEAL, **OTHER_TYPE))
    assert set(codes(result)) == {"different_tooth"}
    assert (result.comparison, result.measurements.removed_mm3, result.grade) == (None, None, None)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("number", "flip"), [("36", False), ("46", True)])
def test_sides_are_named_from_the_tooth_number(seed, number, flip):
    """The generated crown is a lower left molar. Its third cusp is distal, at +x, and there the ridge is cut thin."""
    scan = scan_of(plan(ridges_mm=(2.0, 1.2)))
    result = graded(posed(mirrored(scan) if flip else scan, seed), tooth=parse_tooth(number))
    ridges = dict(zip(result.sides.ends, result.measurements.marginal_ridge_mm, strict=True))
    assert ridges["distal"] < 1.3 < ridges["mesial"]
    assert {cusp.name for cusp in result.measurements.cusps} == {
        "mesiobuccal",
        "distobuccal",
        "distal",
        "mesiolingual",
        "distolingual",
    }


@pytest.mark.parametrize("number", [None, parse_tooth("16")])
def test_sides_are_not_guessed_without_a_lower_tooths_number(number):
    result = graded(plan(ridges_mm=(2.0, 1.2)), tooth=number)
    assert not result.sides.anatomical
    assert not any(word in result.model_dump_json() for word in ("mesi", "distal", "buccal", "lingual"))


def test_depth_from_the_groove_does_not_move_when_the_cut_is_widened():
    rubric = parse_rubric(rubric_text("class1").replace('datum = "margin"', 'datum = "groove"'), "groove.toml")
    narrow, wide = (subject_of(plan(width_mm=width), replace(standard(), rubric=rubric)) for width in (1.1, 2.2))
    by_margin = [subject_of(plan(width_mm=width)).examination.cuts[0].datum_mm for width in (1.1, 2.2)]
    assert by_margin[1] - by_margin[0] > 0.15
    assert wide.examination.cuts[0].datum_mm == pytest.approx(narrow.examination.cuts[0].datum_mm, abs=0.02)
    assert wide.result.measurements.depth_datum == "groove"
    with pytest.raises(SetupError, match="needs the unprepared tooth"):
        Standard(rubric)


def test_the_paper_rubric_reads_deeper_and_has_no_criteria():
    result = graded(IDEAL, standard(rubric="paper"))
    assert result.measurements.depth_mm > IDEAL.depth_mm + 0.3
    assert (result.criteria, result.grade) == ([], result.cqs)


def test_an_upper_molars_two_outlines_are_both_measured():
    split = plan(bridge_mm=1.0, ridges_mm=(1.7, 1.7))
    result = graded(replace(split, depth_mm=1.9), standard(split))
    assert (result.status, faults(result)) == ("graded", set())
    assert [outline.depth_mm for outline in result.measurements.outlines] == pytest.approx([1.9, 1.9], abs=0.15)
    assert codes(graded(split, standard(None))) == ["outline_count"]


def test_a_premolar_has_one_cusp_pair():
    premolar = {"crown_seed": 5, "cusps": 2}
    result = graded(seen(plan(extensions_mm=()), **premolar), standard(None, **premolar))
    assert (result.status, result.versions.reference.name) == ("graded", "textbook premolar")
    assert len(result.measurements.intercuspal_mm) == 1


def test_a_stray_cut_is_further_from_the_groove():
    assert graded(plan(stray_mm=1.0)).measurements.groove_offset_mm > graded(IDEAL).measurements.groove_offset_mm + 0.15
