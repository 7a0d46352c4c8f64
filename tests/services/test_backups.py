import shutil
import threading
import time

import pytest
from prepgrade.services.common.erasure import expire
from prepgrade.services.common.store import put_bytes
from prepgrade.services.common.tables import Submission
from sqlalchemy import update
from stack import Api, OneMachine, until


def results_of(api):
    return {item["id"]: api.ended(item["id"])["result"] for item in api.everything("/v1/submissions")}


def person_id(school, identifier):
    return school.ok("GET", "/v1/people", params={"identifier": identifier})["items"][0]["id"]


@pytest.fixture
def elsewhere():
    with OneMachine(lease_s=2) as other:
        yield other


def test_a_backup_taken_under_load_moves_a_school_with_the_same_results(stack, school, teeth, elsewhere, tmp_path):
    school.new_exercise("class1", files={"reference": teeth["master.stl"]})
    first, ended = school.grade(teeth["careful.stl"], exercise="class1"), threading.Event()

    def load():
        while not ended.wait(0.7):
            school.submit(teeth["deep-middle.stl"], teeth["wide.jpg"], exercise="class1")

    (sender := threading.Thread(target=load)).start()
    try:
        stack.admin("backup", tmp_path / "backups")
    finally:
        ended.set()
        sender.join()
    elsewhere.admin("restore", tmp_path / "backups", "--institution", school.name)
    moved = Api(elsewhere, school.key)
    restored, report = results_of(moved), f"/v1/submissions/{first['id']}/artefacts/report.html"
    assert len(restored) > 1
    assert restored == {own_id: result for own_id, result in results_of(school).items() if own_id in restored}
    assert moved.ok("GET", report) == school.ok("GET", report)
    assert elsewhere.admin("check", "--deep").split() == ["0", "missing", "0", "damaged", "0", "unclaimed"]

    newcomer = Api.new_school(elsewhere)
    own = newcomer.grade(teeth["careful.stl"])
    elsewhere.admin("backup", tmp_path / "back")
    assert "here already" in stack.admin("restore", tmp_path / "back", status=2)
    stack.admin("restore", tmp_path / "back", "--institution", newcomer.name)
    assert Api(stack, newcomer.key).ok("GET", f"/v1/submissions/{own['id']}") == own


@pytest.mark.xdist_group("serve")
def test_a_restore_brings_back_no_erased_student_and_no_revoked_key(elsewhere, teeth, tmp_path):
    school, backups = Api.new_school(elsewhere), tmp_path / "backups"
    kept, gone = (school.grade(teeth["careful.stl"], student=name)["id"] for name in ("stays", "Zq-leaves"))
    station = school.as_role("station")
    elsewhere.admin("backup", backups)
    school.ok("DELETE", f"/v1/people/{person_id(school, 'Zq-leaves')}")
    school.ok("DELETE", f"/v1/keys/{station.ok('GET', '/v1/me')['id']}")
    elsewhere.admin("restore", backups, "--replace")
    assert (list(results_of(school)), station.get("/v1/me").status_code) == ([kept], 401)
    assert not any(gone in key for key in elsewhere.backend().store.keys(""))
    elsewhere.admin("backup", backups)
    files = [file for file in backups.rglob("*") if file.is_file()]
    assert not any(b"Zq-leaves" in file.read_bytes() or gone in str(file) for file in files)
    shutil.rmtree(backups / "files" / school.institution_id)
    assert "lacks" in elsewhere.admin("restore", backups, "--replace", status=2)
    assert list(results_of(school)) == [kept]


def test_check_names_a_missing_and_a_damaged_file(stack, school, teeth):
    store, own_id = stack.backend().store, school.grade(teeth["careful.stl"])["id"]
    keys = {key.rsplit("/", 1)[1]: key for key in store.keys(f"{school.institution_id}/submissions/{own_id}/")}
    store.delete(keys["report.html"])
    put_bytes(store, keys["scan"], b"something else")
    found = stack.admin("check", "--deep", status=1)
    assert f"1 missing\n  {keys['report.html']}\n1 damaged\n  {keys['scan']}" in found
    with stack.backend().database.write() as session:
        session.delete(session.get(Submission, own_id))


def test_retention_removes_old_rows_and_their_files_together(stack, school, teeth):
    other, backend = Api.new_school(stack), stack.backend()
    old, recent, theirs = (api.grade(teeth["wide.jpg"])["id"] for api in (school, school, other))
    with backend.database.write() as session:
        session.execute(
            update(Submission).where(Submission.id.in_([old, theirs])).values(received=time.time() - 31 * 86_400)
        )
    school.ok("PUT", "/v1/settings", json={"retention_days": 30, "radiographs": False})
    expire(backend)
    until(lambda: not any(old in key for key in backend.store.keys(f"{school.institution_id}/")))
    assert (list(results_of(school)), list(results_of(other))) == ([recent], [theirs])
