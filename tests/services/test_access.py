import io
import json
import re
import subprocess
import sys
import zipfile

import pytest
from PIL import Image
from stack import Api, form_files

ROLES = ("admin", "instructor", "station", "student")
# Stated here apart from the code: the routes that each role may call at all.
STATION_MAY = {"GET /v1/me", "GET /v1/exercises", "GET /v1/batches", "POST /v1/batches", "GET /v1/batches/{batch_id}"}
STUDENT_MAY = {"GET /v1/me", "GET /v1/exercises", "GET /v1/exercises/{exercise_id}", "GET /v1/courses"}
STUDENT_MAY |= {"GET /v1/submissions/{submission_id}/history", "GET /v1/submissions/{submission_id}/artefacts/{name}"}
STUDENTS_ALONE = "POST /v1/submissions/{submission_id}/appeal"
ANYONE_MAY = {
    *("POST /v1/jobs", "GET /v1/jobs", "GET /v1/jobs/{job_id}", "DELETE /v1/jobs/{job_id}"),
    *("POST /v1/jobs/{job_id}/labels", "GET /v1/jobs/{job_id}/artefacts/{name}"),
    "POST /v1/submissions",
    "GET /v1/submissions",
    "GET /v1/submissions/{submission_id}",
    "POST /v1/submissions/{submission_id}/files",
}
ADMIN_ONLY = re.compile(r"/v1/(keys|audit|settings|people/)|POST /v1/people")
BODIES = {
    "overrides": {"grade": 10, "reason": "x"},
    "members": {"identifier": "x"},
    "correction": {"outlines": [[[1, 1]] * 8]},
    "{key_id}": {"mm_per_px": 0.02},
    "{submission_id}": {"student": "x"},
    "{exercise_id}": {"closes": "2030-01-01T12:00:00Z"},
    "appeal": {"reason": "x"},
}


def routes(stack):
    paths = Api(stack, None).ok("GET", "/openapi.json")["paths"]
    return [(method.upper(), path) for path, methods in paths.items() for method in methods if path.startswith("/v1/")]


@pytest.fixture
def filled(school, teeth):
    """One of everything, and the ids to reach it by."""
    school.as_role("instructor", "teacher")
    exercise = school.new_exercise("class1", "teacher", "s1", files={"reference": teeth["master.stl"]})
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("a.stl", "x")
    job = school.ok("POST", "/v1/jobs", data={"kind": "arch"}, files={"file": ("a.stl", b"x")})["id"]
    return {
        "submission_id": school.grade(teeth["careful.stl"], student="s1", exercise="class1")["id"],
        "batch_id": school.ok("POST", "/v1/batches", files={"archive": ("a.zip", archive.getvalue())})["id"],
        "job_id": school.ended(job, "jobs")["id"],
        "exercise_id": exercise["id"],
        "course_id": exercise["course_id"],
        "person_id": school.ok("GET", "/v1/people", params={"identifier": "S1"})["items"][0]["id"],
        "key_id": school.ok("POST", "/v1/keys", json={"role": "station"})["id"],
        "sha256": exercise["versions"][0]["files"][0]["sha256"],
        "name": "report.html",
    }


def call(api, method, path, ids):
    body = {"files": {"labels": b"{}"}} if path.endswith("labels") else {"json": BODIES.get(path.rsplit("/", 1)[1])}
    return api.request(method, path.format(**ids), **({} if method == "GET" else body))


def test_every_route_needs_a_live_key(stack, school, filled):
    revoked = school.as_role("admin")
    school.ok("DELETE", f"/v1/keys/{revoked.ok('GET', '/v1/me')['id']}")
    for api in (Api(stack, None), Api(stack, "pg_guess"), revoked):
        assert {call(api, method, path, filled).status_code for method, path in routes(stack)} == {401}


def test_every_route_refuses_a_wrong_role(stack, school, filled):
    callers = {role: school.as_role(role, None if role == "station" else role) for role in ROLES[1:]}
    for method, path in routes(stack):
        route = f"{method} {path}"
        may = {
            "instructor": not ADMIN_ONLY.search(route) and route != STUDENTS_ALONE,
            "station": route in STATION_MAY | ANYONE_MAY,
            "student": route in STUDENT_MAY | ANYONE_MAY | {STUDENTS_ALONE},
        }
        for role, api in callers.items():
            assert (call(api, method, path, filled).status_code != 403) == may[role], (role, route)


@pytest.mark.parametrize("stranger", ["another school", "instructor", "station", "student"])
def test_no_route_shows_or_changes_what_is_someone_elses(stack, school, filled, stranger):
    api = (
        Api.new_school(stack)
        if stranger == "another school"
        else school.as_role(stranger, None if stranger == "station" else "other")
    )
    private = [filled[name] for name in ("submission_id", "job_id", "batch_id", "person_id", "key_id", "sha256")]
    for method, path in routes(stack):
        answer = call(api, method, path, filled)
        if "{" in path:
            assert answer.status_code in (
                (404,) if stranger == "another school" and "appeal" not in path else (403, 404)
            ), path
        assert not any(secret in answer.text for secret in private), (method, path)
    assert api.post("/v1/exercises", data={"course": filled["course_id"], "code": "new"}).status_code in (403, 404)
    for method, path in routes(stack):
        assert method != "GET" or "{job_id}/" in path or call(school, method, path, filled).status_code == 200, path


def test_an_instructor_and_a_student_see_their_own(school, filled):
    for api in (school.as_role("instructor", "teacher"), school.as_role("student", "s1")):
        assert filled["submission_id"] in [item["id"] for item in api.everything("/v1/submissions")]
        assert api.get(f"/v1/submissions/{filled['submission_id']}/artefacts/report.html").status_code == 200


def test_a_student_sends_only_as_themselves(school, filled, teeth):
    student, files = school.as_role("student", "s1"), form_files(teeth["wide.jpg"])
    assert student.post("/v1/submissions", files=files, data={"student": "s2"}).status_code == 403
    assert student.post("/v1/submissions", files=files, data={"mm_per_px": 0.01}).status_code == 403
    assert student.ok("POST", "/v1/submissions", files=files, data={"exercise": "class1"})["student"] == "s1"
    assert filled["sha256"] not in student.get(f"/v1/exercises/{filled['exercise_id']}").text


def test_limits_are_per_institution(stack, school):
    other = Api.new_school(stack)
    stack.admin("set-limits", school.name, "--requests-per-minute", 5, "--upload-mb", 1)
    assert school.post("/v1/submissions", files={"scan": ("a.stl", bytes(1_100_000))}).status_code == 413
    start = b'--b\r\nContent-Disposition: form-data; name="scan"; filename="a.stl"\r\n\r\n'
    undeclared = {
        "content": iter([start, bytes(1_100_000)]),
        "headers": {"Content-Type": "multipart/form-data; boundary=b"},
    }
    assert school.post("/v1/submissions", **undeclared).status_code == 413
    answers = [school.get("/v1/me") for _ in range(5)]
    assert (answers[0].status_code, answers[-1].status_code, other.get("/v1/me").status_code) == (200, 429, 200)
    assert 0 < int(answers[-1].headers["retry-after"]) <= 12


def test_a_photo_loses_its_tags_and_its_name_stays_text(school, teeth):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x010F] = "AcmePhone"
    Image.open(teeth["wide.jpg"]).save(file, "JPEG", exif=exif)
    own_id = school.ok("POST", "/v1/submissions", files={"photo": ('../é"; x=<b>.jpg', file.getvalue())})["id"]
    stored = school.get(f"/v1/submissions/{own_id}/artefacts/photo")
    assert b"AcmePhone" not in stored.content
    assert re.fullmatch(r"attachment; filename\*=UTF-8''[\w%.]+", stored.headers["content-disposition"])


def test_a_student_is_exported_and_then_erased(stack, school, teeth):
    student = school.as_role("student", "Erasmus-77")
    own_id, other_id = student.grade(teeth["careful.stl"])["id"], school.grade(teeth["wide.jpg"], student="stays")["id"]
    person = student.ok("GET", "/v1/me")["person_id"]
    with zipfile.ZipFile(io.BytesIO(school.ok("GET", f"/v1/people/{person}/export"))) as export:
        assert export.read(f"{own_id}/scan-careful.stl") == teeth["careful.stl"].read_bytes()
        assert json.loads(export.read(f"{own_id}/history.json"))["results"][0]["result"]["cqs"] > 8
    school.ok("DELETE", f"/v1/people/{person}")
    assert (student.get("/v1/me").status_code, school.get(f"/v1/submissions/{own_id}").status_code) == (401, 404)
    assert {key.split("/")[2] for key in stack.backend().store.keys(f"{school.institution_id}/")} == {other_id}
    assert [event["action"] for event in school.everything("/v1/audit")][:2] == ["person.erase", "person.export"]
    assert not any(b"Erasmus-77" in file.read_bytes() for file in stack.folder.glob("data/prepgrade.sqlite*"))


def test_schemathesis_finds_no_server_error(stack, school, filled, tmp_path):
    ids = "\n".join(f'{name} = "{value}"' for name, value in filled.items() if name != "person_id")
    (tmp_path / "schemathesis.toml").write_text(f"[parameters]\n{ids}\n")
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{stack.url}/openapi.json",
        "--checks",
        "not_a_server_error",
    ]
    command += [
        "--header",
        f"Authorization: Bearer {school.key}",
        "--max-examples",
        "12",
        "--seed",
        "1",
        "--phases",
        "examples,fuzzing",
    ]
    done = subprocess.run([*command, "--suppress-health-check", "all"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]
    assert int(re.search(r"(\d+) generated", done.stdout)[1]) > 200
