import csv
import io
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image
from stack import Api, form_files, until
from teeth import posed, scan_of

import prepgrade
from prepgrade.synthetic.examples import CLASS, scan_bytes


def rows(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return {"archive": ("lab.zip", file.getvalue())}


def test_an_institution_is_created_from_the_command_line(stack):
    printed = stack.admin("create-institution", "École dentaire")
    assert len(printed.split()) == 1
    assert Api(stack, printed.strip()).ok("GET", "/v1/me")["role"] == "admin"


@pytest.mark.parametrize(
    "names", [["careful.jpg", "careful.stl"], ["wide.jpg"], ["thin-ridge.stl"], ["unprepared.stl"]]
)
def test_the_service_gives_the_command_lines_result(school, teeth, names):
    standard = {"reference": teeth["master.stl"], "unprepared": teeth["unprepared.stl"]}
    school.new_exercise(
        "class1", files=standard, tooth="36", required_inputs="photo" if "wide.jpg" in names else "scan"
    )
    files = [teeth[name] for name in names]
    shown = school.grade(*files, student="Zoë", exercise="CLASS1")
    wanted = json.loads(prepgrade.grade(*files, tooth=36, **standard).model_dump_json())
    assert shown["result"] == wanted | {"student": "Zoë", "exercise": "class1"}
    assert (shown["state"], shown["grade"]) == ("done", wanted["grade"])
    report = school.get(f"/v1/submissions/{shown['id']}/artefacts/report.html")
    assert "<h1>" in report.text
    assert "sandbox" in report.headers["content-security-policy"]


def test_a_repeated_request_adds_nothing(school, teeth):
    once = {"Idempotency-Key": "bench-4/17"}
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: school.submit(teeth["careful.stl"], headers=once), range(4)))
    assert ids == {item["id"] for item in school.everything("/v1/submissions")}
    assert len(ids) == 1
    assert school.post("/v1/submissions", files=form_files(teeth["thin-ridge.stl"]), headers=once).status_code == 409


def test_leaving_out_the_scan_gives_no_grade_until_it_comes(school, teeth):
    school.new_exercise("class1")
    early = school.grade(teeth["careful.jpg"], student="s1", exercise="class1")
    assert (early["incomplete"], early["grade"], early["result"]["grade"]) == (True, None, None)
    school.ok("POST", f"/v1/submissions/{early['id']}/files", files=form_files(teeth["careful.stl"]))
    whole = school.ended(early["id"])
    assert (whole["incomplete"], whole["basis"], whole["passed"]) == (False, "photo and scan", True)
    assert (
        school.post(f"/v1/submissions/{early['id']}/files", files=form_files(teeth["thin-ridge.stl"])).status_code
        == 409
    )


def test_an_unknown_exercise_holds_the_grade_until_it_is_assigned(school, teeth):
    school.new_exercise("class1")
    slip = school.grade(teeth["careful.stl"], student="s1", exercise="clas1")
    assert (slip["grade"], slip["holds"][0]["code"]) == (None, "unknown_exercise")
    assert [item["id"] for item in school.everything("/v1/submissions", unassigned=True)] == [slip["id"]]
    school.ok("PATCH", f"/v1/submissions/{slip['id']}", json={"exercise": "class1"})
    assert school.ended(slip["id"])["grade"] > 8


def test_a_regrade_keeps_earlier_results_and_overrides(school, teeth):
    exercise = school.new_exercise("class1", "absent", files={"reference": teeth["master.stl"]}, pass_mark=5)
    first = school.grade(teeth["thin-ridge.stl"], student="s1", exercise="class1")
    school.ok("POST", f"/v1/submissions/{first['id']}/overrides", json={"grade": 5.5, "reason": "Chipped before."})
    revised = school.ok("POST", f"/v1/exercises/{exercise['id']}/versions", data={"rubric": "paper"})
    assert [(version["pass_mark"], len(version["files"])) for version in revised["versions"]] == [(5, 1), (5, 1)]
    assert [school.ok("POST", f"/v1/exercises/{exercise['id']}/regrade")["queued"] for _ in range(2)] == [1, 0]
    assert school.ended(first["id"])["grade"] == 5.5
    old, new = school.ok("GET", f"/v1/submissions/{first['id']}/history")["results"]
    assert (old["result"], new["result"]["versions"]["rubric"]["name"]) == (first["result"], "paper")
    book = rows(school.ok("GET", f"/v1/exercises/{exercise['id']}/gradebook.csv"))
    assert [(row["student"], row["grade"], row["passed"]) for row in book] == [("absent", "", ""), ("s1", "5.5", "yes")]


def test_the_exercise_says_which_attempt_counts(school, teeth):
    exercise = school.new_exercise("class1")["id"]
    names = ("unprepared.stl", "deep-middle.stl", "careful.stl", "thin-ridge.stl", "unprepared.stl")
    grades = [
        school.ended(own_id)["grade"]
        for own_id in [school.submit(teeth[name], student="s1", exercise="class1") for name in names]
    ]
    for attempt, wanted in (("first", grades[1]), ("best", grades[2]), ("latest", grades[3])):
        school.ok("POST", f"/v1/exercises/{exercise}/versions", data={"attempt": attempt})
        assert float(rows(school.ok("GET", f"/v1/exercises/{exercise}/gradebook.csv"))[0]["grade"]) == wanted


def test_the_master_and_another_students_tooth_are_flagged(school, teeth, tmp_path):
    school.new_exercise("class1", files={"reference": teeth["master.stl"]})
    (tmp_path / "again.stl").write_bytes(scan_bytes(posed(scan_of(CLASS["deep-middle"][0]), 5, noise_mm=0.01)))
    (tmp_path / "own.stl").write_bytes(scan_bytes(posed(scan_of(), 6, noise_mm=0.01)))
    files = {
        "a": teeth["deep-middle.stl"],
        "b": tmp_path / "again.stl",
        "c": tmp_path / "own.stl",
        "d": teeth["careful.stl"],
    }
    ids = {student: school.submit(file, student=student, exercise="class1") for student, file in files.items()}
    list(map(school.ended, ids.values()))
    a, b, c, d = map(school.ended, ids.values())
    assert (a["holds"][0]["other"], b["holds"][0]["other"]) == (b["id"], a["id"])
    assert c["result"]["reasons"][0]["code"] == "same_as_master"
    assert [shown["grade"] is None for shown in (a, b, c, d)] == [True, True, True, False]


def test_a_stations_scale_is_stored_once_and_checked_against_the_crown(school, teeth):
    school.new_exercise("class1", files={"reference": teeth["master.stl"]}, required_inputs="photo")
    right, wrong = (
        school.as_role("station", mm_per_px=error * 20 / 640).grade(teeth["wide.jpg"], exercise="class1")["result"]
        for error in (1, 1.08)
    )
    assert (right["status"], right["scale"]["photo_source"]) == ("graded", "given")
    assert "scale_implausible" in [reason["code"] for reason in wrong["reasons"]]


def test_a_qr_label_assigns_a_photo(school, teeth, tmp_path):
    school.new_exercise("class1", required_inputs="photo", rubric="paper")
    code = np.pad(cv2.QRCodeEncoder.create().encode("student=Zo%C3%AB&exercise=class1"), 2, constant_values=255)
    photo = Image.open(teeth["wide.jpg"])
    photo.paste(Image.fromarray(np.kron(code, np.ones((4, 4), np.uint8))), (0, 0))
    photo.save(tmp_path / "IMG_1.jpg", quality=95)
    station = school.as_role("station")
    labelled, bare = station.grade(tmp_path / "IMG_1.jpg"), station.grade(teeth["wide.jpg"])
    assert (labelled["student"], labelled["result"]["versions"]["rubric"]["name"], bare["student"]) == (
        "Zoë",
        "paper",
        None,
    )


def test_a_batch_grades_what_it_can_and_names_the_rest(school, teeth):
    school.new_exercise("class1")
    archive = zipped(
        {
            "lab/élève 1.stl": teeth["careful.stl"].read_bytes(),
            "lab/deep/IMG_7.jpg": teeth["careful.jpg"].read_bytes(),
            "lab/deep/half.stl": teeth["careful.stl"].read_bytes()[:999],
            "lab/list.csv": "Lab 3\r\n\r\nFile;Student\r\nélève 1.stl;=cmd|'/c calc'!A0\r\nlost.stl;s2\r\n",
            "lab/notes.docx": "x",
            "lab/empty.jpg": "",
            "__MACOSX/lab/._élève 1.stl": "x",
        }
    )
    batch = school.ended(school.ok("POST", "/v1/batches", files=archive, data={"exercise": "class1"})["id"], "batches")
    assert (batch["state"], batch["total"], batch["counts"]["done"]) == ("done", 3, 3)
    assert {note["file"] for note in batch["notes"]} == {"lab/notes.docx", "lost", "lab/empty.jpg"}
    assert len({item["id"] for item in school.everything("/v1/submissions", batch=batch["id"], limit=2)}) == 3
    exported = {row["case"]: row for row in rows(school.ok("GET", "/v1/submissions.csv"))}
    assert (exported["lab/élève 1"]["student"], exported["lab/élève 1"]["status"]) == ("'=cmd|'/c calc'!A0", "graded")
    assert (exported["lab/deep/half"]["status"], exported["lab/deep/half"]["grade"]) == ("refused", "")
    store = school.stack.backend().store
    until(lambda: not list(store.keys(f"{school.institution_id}/batches/")))


@pytest.mark.parametrize(
    ("archive", "status"),
    [
        (zipped({"../x.stl": "x"}), 422),
        (zipped(dict.fromkeys(map(str, range(10_001)), "")), 413),
        ({"archive": ("a.zip", b"PK")}, 422),
    ],
    ids=["path trick", "too many", "damaged"],
)
def test_a_bad_zip_is_refused_at_once(school, archive, status):
    answer = school.post("/v1/batches", files=archive)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")


def test_an_unusable_master_or_rubric_is_refused_with_its_field(school, teeth):
    data = {"course": school.ok("POST", "/v1/courses", json={"name": "One"})["id"], "code": "class1"}
    uncut = school.post("/v1/exercises", data=data, files={"reference": form_files(teeth["unprepared.stl"])["scan"]})
    assert "no Class I cavity" in uncut.json()["errors"]["reference"]
    assert "line 1" in school.post("/v1/exercises", data=data | {"rubric": "/etc/passwd"}).json()["errors"]["rubric"]


def test_metrics_and_logs_follow_a_submission(stack, school, teeth):
    own_id = school.grade(teeth["careful.stl"], student="Secret Name")["id"]
    geometry = "geometry" if "geometry" in stack.probes else "gateway"
    until(
        lambda: (
            'prepgrade_stage_outcomes_total{outcome="done",stage="geometry"}' in stack.probe(geometry, "/metrics").text
        )
    )
    assert 'prepgrade_queue_age_seconds{stage="mesh"}' in stack.probe("gateway", "/metrics").text
    until(
        lambda: any(
            line.get("submission") == own_id and line.get("stage") == "geometry"
            for line in map(json.loads, re.sub("To become the first admin.*\n", "", stack.log(geometry)).splitlines())
        )
    )
    assert not any("Secret Name" in stack.log(name) for name in stack.probes)
