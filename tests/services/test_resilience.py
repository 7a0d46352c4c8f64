import io
import time
import zipfile

import psutil
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from prepgrade.services.common.sandbox import Sandbox
from prepgrade.services.common.tables import Table
from sqlalchemy import inspect
from stack import Api, OneMachine, until
from teeth import seen

from prepgrade.pipeline.branches import ScanBranch
from prepgrade.pipeline.stored import from_npz, to_npz


def results_of(school, own_id):
    return [run["result"] for run in school.ok("GET", f"/v1/submissions/{own_id}/history")["results"]]


def sandboxes(stack, name):
    children = psutil.Process(stack.processes[name].pid).children()
    return [child for child in children if child.status() != "zombie" and "--multiprocessing-fork" in child.cmdline()]


def test_the_migrations_build_the_tables_that_the_code_expects(stack):
    """Alembic takes PostgreSQL's order for nulls as a difference, so the indexes are compared apart."""
    with stack.backend().database.engine.connect() as connection:
        but_indexes = {"include_object": lambda item, name, kind, *_: kind != "index"}
        assert compare_metadata(MigrationContext.configure(connection, opts=but_indexes), Table.metadata) == []
        for table in Table.metadata.sorted_tables:
            built = {
                index["name"]: (index["column_names"], bool(index["unique"]), list(index.get("column_sorting", ())))
                for index in inspect(connection).get_indexes(table.name)
                if "duplicates_constraint" not in index
            }
            assert built == {
                index.name: (
                    index.columns.keys(),
                    index.unique,
                    list(index.kwargs.get(f"{connection.dialect.name}_ops", ())),
                )
                for index in table.indexes
            }


def test_an_observation_survives_storage():
    stored = to_npz(ScanBranch(seen()))
    assert to_npz(from_npz(stored)) == stored
    assert from_npz(stored).seen.walls[0].margin_mm.tolist() == seen().walls[0].margin_mm.tolist()


def test_a_large_batch_does_not_hold_up_another_school(stack, school, teeth):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        for number in range(24):
            opened.write(teeth["careful.stl"], f"{number}.stl")
    batch = school.ok("POST", "/v1/batches", files={"archive": ("lab.zip", archive.getvalue())})["id"]
    before = until(lambda: (shown := school.ok("GET", f"/v1/batches/{batch}"))["total"] == 24 and shown)["counts"][
        "done"
    ]
    assert Api.new_school(stack).grade(teeth["thin-ridge.stl"])["grade"] == 4
    assert school.ok("GET", f"/v1/batches/{batch}")["counts"]["done"] <= before + 10 < 24
    assert school.ended(batch, "batches")["counts"]["done"] == 24


@pytest.mark.parametrize("sudden", [True, False], ids=["killed", "told to stop"])
def test_a_service_that_ends_mid_job_loses_nothing(stack, school, teeth, sudden):
    ids = [school.submit(teeth["careful.stl"]) for _ in range(4)]
    name = "mesh" if "mesh" in stack.processes else "gateway"
    until(lambda: school.ok("GET", "/v1/submissions", params={"state": "running"})["items"], step_s=0.02)
    orphans = sandboxes(stack, name)
    if sudden:
        stack.processes.pop(name).kill()
    else:
        stack.stop(name)
    until(lambda: not any(orphan.is_running() and orphan.status() != "zombie" for orphan in orphans))
    stack.start(name)
    stack.wait_until_ready()
    assert [school.ended(own_id)["status"] for own_id in ids] == ["graded"] * 4
    assert [len(results_of(school, own_id)) for own_id in ids] == [1] * 4


def test_a_case_that_kills_its_worker_fails_alone(stack, school, teeth):
    """Its process is killed whenever it is at work on the case, as the kernel would for want of memory."""
    name = "mesh" if "mesh" in stack.processes else "gateway"
    doomed = school.submit(teeth["careful.stl"])

    def has_failed():
        for sandbox in sandboxes(stack, name):
            sandbox.kill()
        return school.ok("GET", f"/v1/submissions/{doomed}")["state"] == "failed"

    until(has_failed, step_s=0.05)
    shown = school.ended(doomed)
    assert (shown["error"]["code"], shown["grade"], shown["result"]) == ("processing_failed", None, None)
    assert school.grade(teeth["careful.stl"])["status"] == "graded"


def test_a_call_that_never_ends_is_cut_off():
    sandbox = Sandbox(60, ())
    assert sandbox.call(abs, -1) == 1
    sandbox._timeout_s = 0.2
    with pytest.raises(TimeoutError):
        sandbox.call(time.sleep, 600)
    sandbox._timeout_s = 60
    assert sandbox.call(abs, -2) == 2
    sandbox.close()


def test_readiness_follows_the_servers_and_an_outage_fails_no_case(stack, school, teeth):
    if isinstance(stack, OneMachine):
        assert school.ok("GET", "/readyz") == {"database": "ok", "store": "ok", "queue": "ok"}
        return
    stack.kill("triton")
    waiting = school.submit(teeth["wide.jpg"])
    assert stack.probe("segmentation", "/readyz").json()["triton"] == "unavailable"
    until(lambda: stack.log("segmentation").count('"deferred"') > 4)
    stack.kill("minio")
    assert (school.get("/readyz").json()["store"], school.get("/healthz").status_code) == ("unavailable", 200)
    assert school.post("/v1/submissions", files={"scan": ("a.stl", b"x")}).status_code == 503
    stack.start("minio"), stack.start("triton")
    stack.wait_until_ready()
    assert school.ended(waiting)["status"] == "graded"
