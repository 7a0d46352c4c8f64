import json
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from jaws import jaw, part_of, prepared_jaw, segmented
from teeth import codes, posed, scan_of
from typer.testing import CliRunner

import prepgrade
from prepgrade.arch.locate import Sighting, locate
from prepgrade.arch.numbering import numbered
from prepgrade.arch.teeth import look_closely
from prepgrade.cli import app
from prepgrade.domain.arch import order_of, typical_width_mm
from prepgrade.domain.reasons import Refusal
from prepgrade.domain.scan import Scan
from prepgrade.inference.networks import shipped_jaw_networks
from prepgrade.synthetic.examples import scan_bytes


def worst_dice(found, true):
    return min(
        2 * np.sum((found == fdi) & (true == fdi)) / np.sum([found == fdi, true == fdi]) for fdi in set(true) - {0}
    )


@pytest.mark.parametrize(("upper", "scale", "winding"), [(False, 1, 1), (True, 0.001, 1), (False, 1 / 25.4, -1)])
def test_a_jaw_is_numbered_in_any_pose_unit_and_winding(upper, scale, winding):
    arch = jaw(upper)
    found = segmented(posed(Scan(arch.scan.vertices, arch.scan.faces[:, ::winding]), 3, scale))
    assert found.mm_per_unit == pytest.approx(1 / scale)
    assert worst_dice(found.face_fdi, arch.face_fdi) > 0.88


def test_a_mirrored_jaw_has_its_sides_swapped():
    arch = jaw()
    found = segmented(Scan(arch.scan.vertices * [-1, 1, 1], arch.scan.faces))
    assert (
        worst_dice(found.face_fdi, np.where(arch.face_fdi > 40, -10, 10) * (arch.face_fdi > 0) + arch.face_fdi) > 0.88
    )


def test_half_a_jaw_with_a_tooth_gone_keeps_its_numbers():
    arch = jaw(True)
    kept = (arch.scan.vertices[arch.scan.faces[:, 0], 0] > 0) & (arch.face_fdi != 25)
    found = segmented(posed(part_of(arch.scan, kept), 4))
    assert list(found.confidence) == [21, 22, 23, 24, 26, 27]


def row_of(numbers, kinds=None, gaps=()):
    """Teeth side by side on a wide curve, each of whose type is fairly sure."""
    widths = np.array([typical_width_mm(fdi) for fdi in numbers])
    angles = (np.cumsum(widths + [7 * (fdi in gaps) for fdi in numbers]) - widths / 2) / 40
    outward = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    chances = [0.72 * np.eye(8)[fdi % 10 - 1] + 0.035 for fdi in kinds or numbers]
    return [
        Sighting(40 * way, way, chance, 0.9 if numbers[0] < 30 else 0.1, 80)
        for way, chance in zip(outward, chances, strict=True)
    ]


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_the_row_corrects_one_mistaken_type_in_whatever_order_teeth_were_found(upper, seed):
    rng, numbers = np.random.default_rng(seed), order_of(upper)[1:15]
    kinds, order = list(numbers), rng.permutation(14)
    kinds[rng.integers(1, 13)] = 11 + rng.integers(7)
    row = row_of(numbers, kinds)
    assert [number.fdi for number in numbered([row[at] for at in order], np.array([0, 0, 1]))] == [
        numbers[at] for at in order
    ]


def test_a_lump_behind_the_last_molar_does_not_shift_the_row():
    numbers = order_of(False)[:15]
    row = row_of([48, *numbers])
    row[0] = replace(row[0], positions=np.full(8, 1 / 8), area_mm2=12)
    assert [number.fdi for number in numbered(row, np.array([0, 0, 1]))] == [0, *numbers]


def test_a_premolar_that_could_be_either_is_doubtful():
    row = row_of([47, 46, 45, 43, 42, 41])
    row[2] = replace(row[2], positions=np.array([0, 0, 0, 0.6, 0.4, 0, 0, 0]))
    sure = [number.confidence > 0.9 for number in numbered(row, np.array([0, 0, 1]))]
    assert (sure[2], sure[4]) == (False, True)


@pytest.mark.parametrize("shape", ["cube", "ball", "ring", "lumps", "one tooth"])
def test_what_is_no_arch_is_refused(shape):
    ball = trimesh.creation.icosphere(5, 30)
    lumps = Scan(
        ball.vertices * [1, 1, 0.3] * (1 + 0.05 * np.sin(ball.vertices * 0.8).prod(axis=1))[:, None], ball.faces
    )
    mesh = {
        "cube": trimesh.creation.box([50] * 3),
        "ball": ball,
        "ring": trimesh.creation.torus(25, 5),
        "lumps": lumps,
    }.get(shape)
    with pytest.raises(Refusal) as refusal:
        segmented(scan_of() if mesh is None else Scan(np.asarray(mesh.vertices), np.asarray(mesh.faces)))
    assert refusal.value.reason.code == "not_an_arch"


def test_the_command_writes_its_files_and_rebuilds_them_from_corrected_labels(tmp_path):
    (file := tmp_path / "jaw.ply").write_bytes(scan_bytes(scan := jaw().scan, "ply"))
    out, command = tmp_path / "out/jaw", ["arch", str(file), "--out", str(tmp_path / "out")]
    assert CliRunner().invoke(app, command).exit_code == 0
    labels = np.array(json.loads((out / "labels.json").read_text())["labels"])
    assert np.mean(labels[scan.faces[:, 0]] == jaw().face_fdi) > 0.95
    assert len(list(out.glob("tooth-*.stl"))) == 14
    assert len(np.unique(trimesh.load_mesh(out / "arch.ply").visual.vertex_colors, axis=0)) == 15
    (out / "labels.json").write_text(json.dumps({"labels": np.where(labels == 47, 48, labels).tolist()}))
    assert CliRunner().invoke(app, [*command, "--labels", str(out / "labels.json")]).exit_code == 0
    renamed, first = (trimesh.load_mesh(out / name) for name in ("tooth-48.stl", "earlier/1/tooth-47.stl"))
    assert renamed.area == pytest.approx(first.area, rel=0.05)
    assert not (out / "tooth-47.stl").exists()
    (tmp_path / "short.json").write_text('{"labels": [0, 31]}')
    refused = CliRunner().invoke(app, [*command, "--labels", str(tmp_path / "short.json")])
    assert (refused.exit_code, "There are 2 labels" in refused.output) == (1, True)


def graded(tmp_path, scan, tooth=None):
    (file := tmp_path / "scan.stl").write_bytes(scan_bytes(posed(scan, 5)))
    return prepgrade.grade(file, tooth=tooth)


@pytest.mark.parametrize("asked", [None, "46", "#30"])
def test_a_tooth_in_its_jaw_scores_as_it_does_alone(tmp_path, asked):
    scan, alone = prepared_jaw(46)
    result = graded(tmp_path, scan, asked)
    assert (result.status, result.tooth) == ("graded", "46")
    assert result.cqs == pytest.approx(graded(tmp_path, alone).cqs, abs=0.2)


@pytest.mark.parametrize(
    ("prepared", "asked", "code", "named"),
    [
        ((46, 36), None, "several_preparations", "36, 46"),
        ((46,), "36", "other_tooth", ": 46"),
        ((), None, "no_cavity", ""),
    ],
)
def test_another_tooth_is_never_graded_in_place_of_the_right_one(tmp_path, prepared, asked, code, named):
    result = graded(tmp_path, prepared_jaw(*prepared)[0], asked)
    assert (result.status, codes(result), named in result.reasons[0].message) == ("refused", [code], True)


@pytest.mark.parametrize("radius_mm", [6.5, 7.5, 9])
def test_a_tooth_cropped_with_slivers_of_its_neighbours_scores_as_it_does_alone(radius_mm, tmp_path):
    scan, tooth = prepared_jaw(46)
    middle = scan.vertices[-len(tooth.vertices) :].mean(axis=0)
    near = np.linalg.norm((scan.vertices[scan.faces[:, 0]] - middle)[:, :2], axis=1) < radius_mm
    for name, part in (("cropped.stl", part_of(scan, near)), ("alone.stl", tooth)):
        (tmp_path / name).write_bytes(scan_bytes(part))
    cropped, alone = (prepgrade.grade(tmp_path / name) for name in ("cropped.stl", "alone.stl"))
    assert (cropped.status, cropped.cqs) == ("graded", pytest.approx(alone.cqs, abs=0.1))
    assert sorted(cropped.measurements.marginal_ridge_mm) == pytest.approx(
        sorted(alone.measurements.marginal_ridge_mm), abs=0.3
    )


def test_a_tooth_that_the_coarse_step_loses_is_found_again():
    networks = shipped_jaw_networks()
    located = locate(jaw().scan, networks)
    largest_first = sorted(located.teeth, key=lambda tooth: -tooth.area_mm2)
    found = look_closely(replace(located, teeth=largest_first[1:-1]), networks)
    assert sorted(number.fdi for number in numbered([close.tooth for close in found], located.up)) == sorted(
        order_of(False)[1:15]
    )
