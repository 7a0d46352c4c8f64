"""The service on this machine's cores, against `prepgrade grade` on the same cores."""

import os
import subprocess
import threading
import time
import zipfile

import psutil
from cluster import Cluster
from commands import lab_folder
from measure import note, target
from stack import PREPGRADE, Api, OneMachine, until

CASES, LARGE_BATCH = 90, 1000


def send_zip(school, file):
    with file.open("rb") as archive:
        return school.ok("POST", "/v1/batches", files={"archive": archive})["id"]


def service(folder):
    lab, started = lab_folder(folder, CASES), time.perf_counter()
    subprocess.run([*PREPGRADE, "grade", lab, "--out", folder / "graded"], check=True, stdout=subprocess.DEVNULL)
    direct, archive = time.perf_counter() - started, folder / "lab.zip"
    note(f"`prepgrade grade` on {os.cpu_count()} cores", CASES / direct, "cases a second")
    with zipfile.ZipFile(archive, "w") as packed:
        for file in lab.iterdir():
            packed.write(file, file.name)
    with OneMachine() as stack:
        note("`prepgrade serve`'s share of that, upload included", direct / _batch_seconds(stack, archive, lab), "")
    with Cluster() as stack:
        target("the cluster's share, likewise", direct / _batch_seconds(stack, archive, lab), at_least=0.75)
        _large_upload(stack, school := Api.new_school(stack), folder)
        _lone_tooth(school, Api.new_school(stack), lab / "1.stl", folder)


def _batch_seconds(stack, archive, lab):
    school = Api.new_school(stack)
    for own_id in [school.submit(lab / "1.jpg", lab / "1.stl") for _ in range(3)]:
        school.ended(own_id)
    before, started = _used(stack), time.perf_counter()
    batch = send_zip(school, archive)
    until(lambda: school.ok("GET", f"/v1/batches/{batch}")["state"] == "done", 900, 0.5)
    taken, after = time.perf_counter() - started, _used(stack)
    assert school.ok("GET", f"/v1/batches/{batch}")["counts"]["done"] == CASES
    if isinstance(stack, Cluster):
        for name, (busy_s, size_mb) in after.items():
            note(f"{name}: {size_mb:.0f} MB, and for each case", 1000 * (busy_s - before[name][0]) / CASES, "ms")
        stored = (file.stat().st_size for file in (stack.folder / "minio/prepgrade" / school.institution_id).rglob("*"))
        note("stored for each case", sum(stored) / 1e6 / (CASES + 3), "MB")
    return taken


def _used(stack):
    """Each part's processor seconds and proportional memory, with its children's."""
    families = {name: [head := psutil.Process(own.pid), *head.children(True)] for name, own in stack.processes.items()}
    return {
        name: (
            sum(sum(one.cpu_times()[:4]) for one in family),
            sum(one.memory_full_info().pss for one in family) / 2**20,
        )
        for name, family in families.items()
    }


def _large_upload(stack, school, folder):
    with zipfile.ZipFile(folder / "large.zip", "w") as archive, archive.open("video.bin", "w") as entry:
        entry.writelines(bytes(1 << 20) for _ in range(1024))
    gateway, sizes, ended = psutil.Process(stack.processes["gateway"].pid), [], threading.Event()

    def watch():
        while not ended.wait(0.02):
            sizes.append(gateway.memory_info().rss / 2**20)

    threading.Thread(target=watch).start()
    try:
        school.ended(send_zip(school, folder / "large.zip"), "batches")
    finally:
        ended.set()
    target("MB that the gateway grows by during a 1 GB upload", max(sizes) - sizes[0], at_most=50)


def _lone_tooth(school, other, tooth, folder):
    with zipfile.ZipFile(folder / "class.zip", "w") as archive:
        for number in range(LARGE_BATCH):
            archive.write(tooth, f"{number}.stl")
    batch, waits = send_zip(school, folder / "class.zip"), []
    until(lambda: school.ok("GET", f"/v1/batches/{batch}")["counts"]["done"], 300)
    for _ in range(10):
        started = time.perf_counter()
        assert other.grade(tooth)["status"] == "graded"
        waits.append(time.perf_counter() - started)
        time.sleep(1)
    assert school.ok("GET", f"/v1/batches/{batch}")["counts"]["queued"] > 100
    target(
        f"seconds for another school's tooth during a batch of {LARGE_BATCH:,}, the worst of ten", max(waits), at_most=3
    )
