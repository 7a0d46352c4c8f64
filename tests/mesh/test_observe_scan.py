import numpy as np
import pytest
import trimesh
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import Delaunay
from scipy.spatial.transform import Rotation
from teeth import IDEAL, codes, graded, joined, moved, plan, posed, scan_of, seen, standard

from prepgrade.domain.pose import Pose
from prepgrade.domain.reasons import Refusal
from prepgrade.domain.scan import Scan
from prepgrade.geometry.outline import distances_to
from prepgrade.mesh.crown import find_crown
from prepgrade.mesh.observe import observe_scan
from prepgrade.mesh.surface import Surface, welded
from prepgrade.synthetic.examples import example_tooth
from prepgrade.synthetic.scan import true_outlines

STUDENT = plan(width_mm=1.7, depth_mm=2.1, stray_mm=0.2, thirds_mm=(0.0, 0.15, -0.1))


def as_scan(mesh):
    return Scan(np.array(mesh.vertices), np.array(mesh.faces))


def in_crown_plan(tooth, points):
    return tooth.pose.to_scan(points)[:, :2] * [1, -1]


@pytest.mark.parametrize("crown", [{}, {"crown_seed": 8, "cusps": 4}, {"crown_seed": 5, "cusps": 2}])
@pytest.mark.parametrize(
    "cut", [IDEAL, plan(divergence_deg=25, width_mm=1.8), plan(divergence_deg=-16), plan(margin_rounding_mm=0.25)]
)
def test_the_margin_and_the_tips_are_where_they_were_made(cut, crown):
    tooth, made = seen(cut, **crown), example_tooth(cut, **crown)
    gaps = distances_to(in_crown_plan(tooth, tooth.walls[0].margin_mm), true_outlines(made.cavity)[0])
    assert abs(gaps.mean()) < 0.015
    assert np.abs(gaps).mean() < 0.025
    tips = in_crown_plan(tooth, np.column_stack([tooth.tips, tooth.relief.at(tooth.tips)]))
    assert len(tips) == len(made.crown.tips_mm)
    assert np.linalg.norm(tips[:, None] - made.crown.tips_mm[:, :2], axis=2).min(axis=0).max() < 0.2
    assert tooth.doubts == ()


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.sampled_from([1, 10, 25.4, 1000, 0.001]), st.booleans())
def test_pose_unit_and_winding_leave_the_score_alone(seed, mm_per_unit, inside_out):
    scan = posed(scan_of(STUDENT), seed, 1 / mm_per_unit)
    result, clean = graded(Scan(scan.vertices, scan.faces[:, :: -1 if inside_out else 1])), graded(STUDENT)
    assert result.cqs == pytest.approx(clean.cqs, abs=0.04)
    assert result.measurements.depth_thirds_mm == pytest.approx(clean.measurements.depth_thirds_mm, abs=0.03)
    assert (result.status, result.scale.scan_mm_per_unit) == ("graded", mm_per_unit)


def block(top_mm):
    return moved(as_scan(trimesh.creation.box((40, 26, 8))), 0, 0, top_mm - 4)


def root_with_screw_hole():
    profile = [(0, -6.3), (4.2, -6.3), (3.8, -14), (1.2, -14), (1.2, -10), (0, -10)]
    return as_scan(trimesh.creation.revolve(profile[::-1], sections=48))


@pytest.mark.parametrize(
    "others",
    [
        lambda: [block(-6.3)],
        lambda: [block(-4.6)],
        lambda: [root_with_screw_hole()],
        lambda: [
            moved(scan_of(None, crown_seed=8, cusps=4), 11, 0.4, 0.3),
            moved(scan_of(None, crown_seed=5, cusps=2), -9, 0, 0.5),
            block(-6),
        ],
    ],
    ids=["block", "high block", "root", "neighbours"],
)
def test_the_prepared_tooth_is_taken_from_among_other_things(others):
    result, alone = graded(posed(joined(scan_of(STUDENT), *others()), 4)), graded(STUDENT)
    assert (result.status, result.cqs) == ("graded", pytest.approx(alone.cqs, abs=0.05))
    assert result.measurements.marginal_ridge_mm == pytest.approx(alone.measurements.marginal_ridge_mm, abs=0.2)


@pytest.mark.parametrize("inside_out", [False, True])
def test_a_jaw_whose_rim_curls_up_is_not_taken_inside_out(inside_out):
    x, y = np.mgrid[-24:24.1:2, -14:14.1:2].reshape(2, -1)
    gum = Scan(
        np.column_stack([x, y, -6 + 0.6 * np.maximum(np.abs(y) - 9, 0) ** 1.5]),
        Delaunay(np.column_stack([x, y])).simplices,
    )
    jaw = joined(scan_of(STUDENT), moved(scan_of(None), 11.3, 0, 0), moved(scan_of(None), -11.3, 0, 0), gum)
    assert graded(Scan(jaw.vertices, jaw.faces[:, :: -1 if inside_out else 1])).cqs == pytest.approx(
        graded(STUDENT).cqs, abs=0.05
    )


def test_two_prepared_teeth_need_review():
    assert "several_preparations" in codes(graded(joined(scan_of(STUDENT), moved(scan_of(IDEAL), 11.5, 0, 0))))


@pytest.mark.parametrize("crown_seed", range(6))
def test_an_uncut_tooth_is_refused(crown_seed):
    with pytest.raises(Refusal, match="no Class I cavity"):
        observe_scan(posed(scan_of(None, crown_seed=crown_seed), crown_seed, noise_mm=0.005))


@pytest.mark.parametrize(
    "scan",
    [
        as_scan(trimesh.creation.box((11, 10, 8))),
        as_scan(trimesh.creation.icosphere(radius=5.5)),
        as_scan(trimesh.creation.annulus(2, 5.5, 6)),
        Scan(np.zeros((3, 3)), np.array([[0, 1, 2]])),
        Scan(np.eye(3) * 11, np.array([[0, 1, 2]])),
        Scan(np.outer(np.arange(3), [5, 0, 0]), np.array([[0, 1, 2]])),
    ],
)
def test_what_is_no_tooth_is_refused(scan):
    with pytest.raises(Refusal):
        observe_scan(scan)


@pytest.mark.parametrize("cut", [plan(ridges_mm=(1.8, -1.0)), plan(ridges_mm=(-1.0, -1.0), depth_mm=3.5, width_mm=2.0)])
def test_a_cut_through_a_ridge_needs_review(cut):
    result = graded(cut)
    assert (result.status, result.grade) == ("needs_review", None)
    assert "ridge_broken" in codes(result)
    assert min(result.measurements.marginal_ridge_mm) == 0


def test_a_floor_that_the_scanner_missed_needs_review():
    scan = scan_of(STUDENT)
    centres = scan.vertices[scan.faces].mean(axis=1)
    missed = (np.abs(centres[:, 0] - 1) < 0.6) & (np.abs(centres[:, 1]) < 2) & (centres[:, 2] < -2.5)
    assert graded(Scan(scan.vertices, scan.faces[~missed]), standard(None)).status == "needs_review"


@pytest.mark.parametrize("heading", range(0, 360, 60))
def test_a_crown_is_levelled_from_a_first_look_that_is_far_off(heading):
    """A sloping floor points the first look well away from the occlusal direction."""
    up = Rotation.from_euler("xz", [38, heading], degrees=True).apply([0, 0, 1])
    crown = find_crown(Surface(scan_of().vertices, scan_of().faces), Pose.facing(np.array([0, 0, -2.0]), up))
    assert (len(crown.tips_mm), crown.pose.up[2]) == (5, pytest.approx(1, abs=1e-3))


@pytest.mark.parametrize("seed", range(3))
def test_welding_joins_just_the_vertices_at_one_place(seed):
    vertices = np.random.default_rng(seed).integers(-6, 6, (3000, 3)).astype(np.float32) / 4
    places, wanted = welded(vertices), np.unique(vertices, axis=0, return_inverse=True)[1].ravel()
    assert np.array_equal(places[:, None] == places, wanted[:, None] == wanted)
