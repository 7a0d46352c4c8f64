"""The cluster stack on this machine's cores, against `prepgrade grade` on the same cores."""

import os
import shutil
import subprocess
import threading
import time
import zipfile

import psutil
from cluster import Cluster
from grading import scan_file, twelve_megapixel_photo
from measure import note, target
from stack import PREPGRADE, Api, until

CASES, LARGE_BATCH = 120, 1000


def send_zip(school, file):
    with file.open("rb") as archive:
        return school.ok("POST", "/v1/batches", files={"archive": archive})["id"]


def service(folder):
    (lab := folder / "lab").mkdir()
    scans, photos = [scan_file(seed=seed) for seed in range(4)], [twelve_megapixel_photo(seed) for seed in (1, 2)]
    for number in range(CASES):
        if number % 3:
            (lab / f"{number}.stl").write_bytes(scans[number % 4])
        if number % 3 < 2:
            (lab / f"{number}.jpg").write_bytes(photos[number % 2])
    started = time.perf_counter()
    subprocess.run([*PREPGRADE, "grade", lab, "--out", folder / "graded"], check=True, stdout=subprocess.DEVNULL)
    direct = time.perf_counter() - started
    note(f"`prepgrade grade` on {os.cpu_count()} cores", CASES / direct, "cases a second")
    with Cluster() as stack:
        school, other = Api.new_school(stack), Api.new_school(stack)
        other.grade(lab / "1.jpg", lab / "1.stl")
        _throughput(school, shutil.make_archive(lab, "zip", lab), direct, folder)
        _large_upload(stack, school, folder)
        _lone_tooth(school, other, lab / "1.stl", folder)


def _throughput(school, archive, direct, folder):
    started = time.perf_counter()
    batch = send_zip(school, folder / archive)
    until(lambda: school.ok("GET", f"/v1/batches/{batch}")["state"] == "done", 900, 0.5)
    target(
        "the cluster's share of that throughput, upload included",
        direct / (time.perf_counter() - started),
        at_least=0.5,
    )
    assert school.ok("GET", f"/v1/batches/{batch}")["counts"]["done"] == CASES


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
