import csv
import io
from datetime import UTC, datetime, timedelta

import onnx
import pytest
from stack import form_files, until

from prepgrade.inference.repository import add_version, model_files, started_from_shipped


def in_hours(hours):
    return (datetime.now(UTC) + timedelta(hours=hours)).isoformat()


@pytest.fixture
def exam(school):
    people = {
        name: school.as_role(role, name)
        for name, role in (("first", "instructor"), ("second", "instructor"), ("s1042", "student"))
    }
    exercise = school.new_exercise("final", *people, exam=True, anonymous=True, closes=in_hours(1))
    return {"id": exercise["id"], "station": school.as_role("station"), **people}


def test_an_exam_shows_no_name_to_its_markers_and_no_result_to_anyone_else_until_it_is_signed_off(
    exam, teeth, tmp_path
):
    (file := tmp_path / "s1042.stl").write_bytes(teeth["deep-middle.stl"].read_bytes())
    student, marker, station = exam["s1042"], exam["first"], exam["station"]
    assert student.post("/v1/submissions", files=form_files(file), data={"exercise": "final"}).status_code == 403
    sent = station.grade(file, student="s1042", exercise="final")
    mistyped = station.grade(file, student="s1042", exercise="finla")
    route, book = f"/v1/submissions/{sent['id']}", f"/v1/exercises/{exam['id']}/gradebook.csv"
    assert (sent["cqs"], sent["grade"], sent["result"]) == (None, None, None)
    parts = ("", "/history", "/artefacts/report.html", "/artefacts/thumbnail.jpg", "/artefacts/scan")
    assert {
        student.get(f"/v1/submissions/{one['id']}{part}").status_code for one in (sent, mistyped) for part in parts
    } == {404}
    assert list(student.everything("/v1/submissions")) == []
    for path in (
        *(route + part for part in parts),
        "/v1/submissions?exercise=final",
        "/v1/submissions.csv?exercise=final",
    ):
        answer = marker.get(path)
        assert answer.is_success and b"s1042" not in answer.content + str(answer.headers).encode(), path
    assert sent["id"] not in marker.get("/v1/submissions?student=s1042").text + marker.get(book).text
    assert marker.post(f"/v1/exercises/{exam['id']}/versions", data={"pass_mark": 1}).status_code == 409
    released = marker.ok("POST", f"{route}/sign-off")
    assert (released["student"], student.ok("GET", route)["grade"]) == ("s1042", released["result"]["grade"])
    (row,) = csv.DictReader(io.StringIO(marker.ok("GET", book, params={"layout": "lms"}).decode("utf-8-sig")))
    assert list(row.items()) == [
        *(("Student", "s1042"), ("ID", ""), ("SIS User ID", "s1042"), ("SIS Login ID", ""), ("Section", "")),
        ("prepgrade final", str(released["grade"])),
    ]
    marker.ok("POST", f"{route}/regrade")
    assert student.get(route).status_code == 404


def test_an_appeal_is_decided_by_another_marker_and_only_once(exam, teeth):
    route = f"/v1/submissions/{exam['station'].grade(teeth['careful.stl'], student='s1042', exercise='final')['id']}"
    exam["first"].ok("POST", f"{route}/sign-off")
    exam["s1042"].ok("POST", f"{route}/appeal", json={"reason": "Please look again."})
    decision = {"grade": 5.5, "reason": "Looked again."}
    assert exam["first"].post(f"{route}/overrides", json=decision).status_code == 409
    exam["second"].ok("POST", f"{route}/overrides", json=decision)
    shown = exam["s1042"].ok("GET", route)
    assert (shown["grade"], shown["appeal"]["second_marker"]) == (5.5, "second")
    assert exam["s1042"].post(f"{route}/appeal", json={"reason": "Again."}).status_code == 409


def test_late_work_is_kept_and_held_until_the_closing_time_is_moved(exam, teeth):
    marker = exam["first"]
    marker.ok("PATCH", f"/v1/exercises/{exam['id']}", json={"closes": in_hours(-1)})
    route = f"/v1/submissions/{exam['station'].grade(teeth['careful.stl'], student='s1042', exercise='final')['id']}"
    assert [hold["code"] for hold in marker.ok("GET", route)["holds"]] == ["late"]
    assert marker.post(f"{route}/sign-off").status_code == 409
    marker.ok("PATCH", f"/v1/exercises/{exam['id']}", json={"closes": in_hours(1)})
    assert marker.ok("POST", f"{route}/sign-off")["status"] == "graded"


def test_a_new_model_rolls_out_with_no_lost_job_and_leaves_an_exam_on_its_own(stack, school, teeth, tmp_path):
    models = started_from_shipped(tmp_path / "models")
    stack.admin("install-model", school.name, models)
    school.grade(teeth["wide.jpg"])
    school.new_exercise("final", exam=True, closes=in_hours(1))
    tuned = onnx.load(model_files(models)["cavity"])
    tuned.doc_string = "a second version"
    add_version(models, "cavity", tuned.SerializeToString())
    during = [school.submit(teeth["wide.jpg"]) for _ in range(12)]
    stack.admin("install-model", school.name, models)

    def version(**fields):
        return school.grade(teeth["wide.jpg"], **fields)["result"]["versions"]["model"]["name"]

    assert until(lambda: "cavity 2" in version())
    assert "cavity 1" in version(exercise="final")
    assert (
        len({school.ended(own_id)["cqs"] for own_id in during} - {None})
        == 1
        == len({school.ended(own_id)["state"] for own_id in during})
    )
