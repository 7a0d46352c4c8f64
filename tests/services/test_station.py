import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from prepgrade.services.station.pattern import PathPattern
from stack import PREPGRADE, until

from prepgrade.domain.labels import Labels


@contextmanager
def uploading(station, folder, *flags):
    environment = station.stack.environment | {"PREPGRADE_SERVER": station.stack.url, "PREPGRADE_KEY": station.key}
    command = [*PREPGRADE, "upload", folder, "--settle", "0.3", *flags]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def sent(school):
    return sorted((item["name"], item["student"], item["inputs"]) for item in school.everything("/v1/submissions"))


def test_a_watched_folder_through_slow_writes_late_halves_and_restarts(stack, school, teeth, tmp_path):
    station, flags = school.as_role("station"), ("--watch", "--pattern", "{student}/*")
    (tmp_path / "s1").mkdir()
    scan = teeth["careful.stl"].read_bytes()
    with uploading(station, tmp_path, *flags):
        shutil.copy(teeth["careful.jpg"], tmp_path / "s1/a.jpg")
        until(lambda: sent(school) == [("a", "s1", ["photo"])])
        (tmp_path / "s1/a.stl").write_bytes(scan[:100_000])
        time.sleep(1.5)
        stack.kill("gateway")
        (tmp_path / "s1/a.stl").write_bytes(scan)
        stack.start("gateway")
        until(lambda: sent(school) == [("a", "s1", ["photo", "scan"])])
    for ledger in tmp_path.glob(".prepgrade-*"):
        ledger.unlink()
    shutil.copy(teeth["thin-ridge.stl"], tmp_path / "z.stl")
    with uploading(station, tmp_path, *flags):
        until(lambda: len(sent(school)) > 1)
        assert sent(school) == [("a", "s1", ["photo", "scan"]), ("z", None, ["scan"])]
        (tmp_path / "manifest.csv").write_text("file,student\nz.stl,s2\n")
        until(lambda: sent(school)[1] == ("z", "s2", ["scan"]))
        shutil.copy(teeth["wide.jpg"], tmp_path / "s1/a.jpg")
        until(lambda: len(sent(school)) == 3)
    assert sent(school)[0] == ("a", "s1", ["photo"])
    assert "photo and scan" in [school.ended(item["id"])["basis"] for item in school.everything("/v1/submissions")]


def test_one_pass_reports_each_tooth_and_a_second_sends_nothing(school, teeth, tmp_path):
    station = school.as_role("station")
    shutil.copy(teeth["unprepared.stl"], tmp_path)
    shutil.make_archive(tmp_path / "lab", "zip", teeth["wide.jpg"].parent, "wide.jpg")
    said = []
    for _ in range(2):
        with uploading(station, tmp_path) as process:
            said.append(process.communicate(timeout=90)[0])
            assert process.returncode == 0
    assert "unprepared: refused, unassigned" in said[0]
    assert "lab.zip: 1 of 1 done" in said[0]
    assert (said[1].strip(), len(sent(school))) == ("", 2)


@pytest.mark.parametrize(
    ("pattern", "name", "labels"),
    [
        ("{exercise}/{student}/*", "class1/s.1/IMG_1", Labels("s.1", "class1")),
        ("{student}_*.stl", "s1_2", Labels("s1")),
        ("{student}_*", "de_vries_2", Labels()),
        ("{student}/*", "loose", Labels()),
    ],
)
def test_a_pattern_never_guesses(pattern, name, labels):
    assert PathPattern(pattern).labels(name) == labels
