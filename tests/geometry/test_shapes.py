import numpy as np
import pyefd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt

from prepgrade.examination.textbook import textbook_reference
from prepgrade.geometry import regions
from prepgrade.geometry.crop import Crop, transformed
from prepgrade.geometry.cusp_pairs import cusp_pairs
from prepgrade.geometry.fourier import best_match
from prepgrade.geometry.isthmus import isthmuses
from prepgrade.geometry.outline import area, distances_to, filled, level_curves, long_axis, resampled
from prepgrade.geometry.overlay import lay_over

MOLAR = textbook_reference("lower first molar").outlines[0]
OTHER = textbook_reference("lower second molar").outlines[0]


def discs(*rows):
    """The outline of discs (x, y, radius) swept from each row to the next."""
    y, x = np.mgrid[-4:4:0.02, -6:6:0.02]
    swept = np.linspace(rows[:-1], rows[1:], 80).reshape(-1, 3)
    inside = np.max([radius - np.hypot(x - cx, y - cy) for cx, cy, radius in swept], axis=0)
    return level_curves(inside, 0)[0] * 0.02 - [6, 4]


@st.composite
def similarities(draw):
    angle, scale = draw(st.floats(0, 6.28)), draw(st.floats(0.01, 300))
    linear = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.column_stack([linear, [draw(st.floats(-500, 500)), draw(st.floats(-500, 500))]])


def widths(outline):
    return [half.width for half in isthmuses(outline, long_axis(outline))]


@given(similarities(), st.integers(0, 399), st.booleans(), st.booleans())
def test_similarity_ignores_pose_size_start_direction_and_side(matrix, start, backward, mirrored):
    outline = transformed(np.roll(MOLAR, start, axis=0) * [1, -1 if mirrored else 1], matrix)[:: -1 if backward else 1]
    assert best_match(outline, OTHER).similarity_pct == pytest.approx(best_match(MOLAR, OTHER).similarity_pct, abs=0.02)
    match = best_match(outline, MOLAR)
    assert match.similarity_pct > 99.9
    assert np.abs(distances_to(transformed(MOLAR, match.matrix), outline)).max() < 0.01 * np.linalg.norm(matrix[:, 0])


def test_similarity_agrees_with_a_search_over_pyefd_descriptors():
    def descriptors(outline):
        found = pyefd.elliptic_fourier_descriptors(np.vstack([outline, outline[:1]]), order=18).reshape(-1, 2, 2)
        return found / np.linalg.norm(found)

    own, best = descriptors(MOLAR), 0
    for reference in (OTHER, (OTHER * [1, -1])[::-1]):
        for start in range(len(reference)):
            turn = np.einsum("kij,klj->il", own, descriptors(np.roll(reference, start, axis=0)))
            best = max(best, np.hypot(turn[0, 0] + turn[1, 1], turn[1, 0] - turn[0, 1]))
    assert best_match(MOLAR, OTHER).similarity_pct == pytest.approx(100 * (1 - np.sqrt(2 - 2 * best)), abs=0.1)


def test_each_half_has_its_own_isthmus():
    outline = discs((-3, 0, 0.9), (-1.9, 0, 0.5), (-1.1, 0, 0.5), (0, 0, 1), (1.1, 0, 0.7), (1.9, 0, 0.7), (3, 0, 0.9))
    assert widths(outline) == pytest.approx([1.0, 1.4], abs=0.02)


def test_a_thin_side_extension_is_no_isthmus():
    outline = discs(
        (-3, 0, 0.7), (0.5, 0, 0.7), (0.5, 0, 0.25), (0.5, 1.8, 0.25), (0.5, 0, 0.25), (0.5, 0, 0.7), (3, 0, 0.7)
    )
    assert widths(outline) == pytest.approx([1.4, 1.4], abs=0.01)


def test_a_stubby_outline_keeps_its_full_width():
    outline = discs((-2, 0, 1.6), (2, 0, 1.6))
    for half in isthmuses(outline, long_axis(outline)):
        assert (half.width, half.full_width) == pytest.approx((0.3 * 7.2, 3.2), abs=0.02)


@given(similarities())
def test_isthmus_scales_with_the_outline_in_any_pose(matrix):
    scaled = np.sort(widths(transformed(MOLAR, matrix))) / np.linalg.norm(matrix[:, 0])
    assert scaled == pytest.approx(np.sort(widths(MOLAR)), abs=0.012)


def test_cusp_pairs_cross_the_cavity_and_share_no_cusp():
    cusps = np.array([(-2.5, -2.5), (0.8, -3.0), (3.5, -1.5), (-2.5, 3.0), (2.5, 3.0)])
    axis = long_axis(OTHER)
    assert cusp_pairs(cusps, axis) == [(0, 3), (2, 4)]
    assert cusp_pairs(cusps[[0, 1, 3]], axis) == [(0, 2)]
    assert cusp_pairs(cusps[:3], axis) == []


@given(similarities())
def test_an_outline_is_laid_over_itself_but_not_over_its_mirror_image(matrix):
    assert lay_over([transformed(MOLAR, matrix)], [MOLAR]).worst_gap < 0.05
    assert lay_over([transformed(MOLAR * [1, -1], matrix)], [MOLAR]).worst_gap > 0.3


def test_a_filled_outline_has_the_outlines_area():
    outline = resampled(MOLAR * 25 + 120.3, 400)
    assert filled([outline], (240, 240)).sum() == pytest.approx(area(outline), rel=0.01)


@given(st.floats(0, 6.28), st.floats(120, 700), st.booleans())
def test_a_crop_maps_back_to_its_source(turn, width, mirrored):
    y, x = np.mgrid[:600, :800]
    image = (255 * np.exp(-((x - 420.3) ** 2 + (y - 280.6) ** 2) / 120)).astype(np.uint8)
    crop = Crop(np.array([400.0, 300.0]), width, 128, turn, mirrored)
    taken = crop.take(image).ravel().astype(float)
    spot = np.average(np.indices((128, 128)).reshape(2, -1), axis=1, weights=taken)[::-1]
    assert crop.to_source(spot) == pytest.approx([420.3, 280.6], abs=0.4)


@pytest.mark.parametrize("seed", range(20))
def test_distances_in_a_mask_are_exact_wherever_it_lies(seed):
    rng, mask = np.random.default_rng(seed), np.zeros((40, 50), bool)
    for top, left in rng.integers(-8, 38, (3, 2)):
        mask[max(top, 0) : top + 12, max(left, 0) : left + 16] = True
    by = rng.uniform(0, 9)
    assert regions.clearance(mask) == pytest.approx(distance_transform_edt(mask), abs=1e-4)
    assert np.array_equal(regions.grown(mask, by), distance_transform_edt(~mask) <= by)
