import csv
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import prepgrade
from prepgrade.inputs.cases import Case
from prepgrade.pipeline.batch import Grader, grade_cases


def run(*arguments):
    done = subprocess.run([sys.executable, "-m", "prepgrade", *map(str, arguments)], capture_output=True, text=True)
    assert "Traceback" not in done.stderr
    return done


def summary(out):
    with (out / "summary.csv").open(encoding="utf-8-sig", newline="") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def lab(examples, tmp_path_factory):
    """A class with bad files among the good, graded on two cores."""
    folder = shutil.copytree(examples / "class", tmp_path_factory.mktemp("lab") / "class")
    shutil.copy(examples / "unprepared.stl", folder / "uncut.stl")
    (folder / "empty.png").touch()
    (folder / "half.stl").write_bytes((examples / "master.stl").read_bytes()[:90_000])
    (folder / "manifest.csv").write_text('file,student\ndeep-middle.stl,"=HYPERLINK(""x"")<script>alert(1)</script>"\n')
    out = folder.parent / "out"
    return run("grade", folder, "--out", out, "--reference", examples / "master.stl", "--jobs", 2, "--depth-csv"), out


def test_bad_cases_do_not_stop_a_batch(lab):
    done, out = lab
    assert done.returncode == 1
    assert {case: row["status"] for case, row in summary(out).items()} == {
        **dict.fromkeys(["careful", "deep-middle", "thin-ridge", "wide"], "graded"),
        **dict.fromkeys(["empty", "half", "uncut"], "refused"),
        "through-the-ridge": "needs_review",
    }
    assert "4 graded" in done.stdout


def test_only_a_graded_case_exports_a_grade_and_a_photos_is_marked(lab):
    rows = summary(lab[1])
    assert all((row["grade"] != "") == (row["status"] == "graded") for row in rows.values())
    assert (rows["thin-ridge"]["grade"], rows["wide"]["basis"]) == ("4.0", "photo only")


def test_a_students_name_stays_text(lab):
    assert summary(lab[1])["deep-middle"]["student"].startswith("'=HYPERLINK")
    page = (lab[1] / "deep-middle/report.html").read_text()
    assert "&lt;script&gt;alert" in page
    assert "<script>alert" not in page


def test_the_report_is_self_contained_and_says_what_to_fix(lab):
    page = (lab[1] / "deep-middle/report.html").read_text()
    assert "the middle third is 0.4 mm too deep" in page
    assert not any(remote in page for remote in ("http:", "https:", ' src="'))


def test_python_gives_the_command_lines_result(lab, examples):
    files = [examples / "class" / name for name in ("careful.jpg", "careful.stl")]
    result = prepgrade.grade(*files, reference=examples / "master.stl")
    assert json.loads(result.model_dump_json()) == json.loads((lab[1] / "careful/result.json").read_text())
    assert prepgrade.Result.model_validate_json(result.model_dump_json()) == result


def test_the_mask_and_the_depth_table(lab, examples):
    mask = Image.open(lab[1] / "wide/cavity_mask.png")
    assert (mask.size, np.unique(mask).tolist()) == (Image.open(examples / "class/wide.jpg").size, [0, 255])
    table = np.genfromtxt(lab[1] / "careful/depth_vertices.csv", delimiter=",", names=True)
    assert table["depth_mm"][table["in_cavity"] == 1].max() == pytest.approx(1.8, abs=0.03)


def test_a_second_run_into_a_folder_loses_nothing(examples, tmp_path):
    for source, name in (("careful", "a"), ("careful", "b"), ("thin-ridge", "a"), ("thin-ridge", "a")):
        prepgrade.grade(shutil.copy(examples / f"class/{source}.stl", tmp_path / f"{name}.stl"), out=tmp_path / "out")
    rows = summary(tmp_path / "out")
    assert [file.name for file in (tmp_path / "out/a/earlier").iterdir()] == ["1"]
    assert json.loads((tmp_path / "out/a/earlier/1/result.json").read_text())["grade"] == float(rows["b"]["grade"])
    assert rows["a"]["grade"] == "4.0"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["missing.stl"], "does not exist"),
        (["--rubric", "class9"], "neither a file"),
        (["--mm-per-px", "0"], "cannot be right"),
        (["--reference", "unprepared.stl"], "cannot serve as the reference"),
        (["--unprepared", "master.stl"], "It has a cavity"),
    ],
)
def test_a_wrong_call_exits_with_2(examples, tmp_path, monkeypatch, flags, cause):
    monkeypatch.chdir(examples)
    done = run("grade", "master.stl", "--out", tmp_path / "out", *flags)
    assert (done.returncode, cause in done.stderr) == (2, True)


def test_rubric_show_and_check(tmp_path):
    (tmp_path / "ours.toml").write_text(run("rubric", "show").stdout)
    assert run("rubric", "check", tmp_path / "ours.toml").returncode == 0
    (tmp_path / "ours.toml").write_text("name = 'ours'\n[depht]\n")
    assert "line 2: `depht` is not a setting" in run("rubric", "check", tmp_path / "ours.toml").stderr


class Fatal:
    """Ends the process that unpickles it."""

    def __reduce__(self):
        return os._exit, (1,)


def test_a_case_that_kills_its_process_fails_alone():
    reason = prepgrade.grade(__file__).reasons[0]
    cases = [Case(str(number), fault=reason, photo=Fatal() if number == 3 else None) for number in range(8)]
    grader = prepgrade.Options().grader()
    assert isinstance(grader, Grader)
    found = [result.reasons[0].code for result in grade_cases(cases, grader, jobs=2)]
    assert found == ["unsupported_file"] * 3 + ["internal_error"] + ["unsupported_file"] * 4
