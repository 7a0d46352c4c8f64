"""The command line as a whole: starting, using two cores, and ten times the usual size."""

import io
import resource
import subprocess
import sys
import zipfile

from grading import scan_file, twelve_megapixel_photo
from measure import note, peak_mb, target, wall_seconds
from PIL import Image
from stack import PREPGRADE

LIBRARIES = (
    "numpy, cv2, scipy.spatial, scipy.ndimage, skimage.segmentation, embreex.rtcore_scene, pydantic, jinja2, typer"
)
BATCH, MEMORY_CAP = 90, 2 << 30


def run(*arguments, **options):
    return subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)


def lab_folder(folder, cases):
    """A third photos, a third scans and a third both."""
    (lab := folder / f"lab-{cases}").mkdir(exist_ok=True)
    scans, photos = [scan_file(seed=seed) for seed in range(4)], [twelve_megapixel_photo(seed) for seed in (1, 2)]
    for number in range(cases):
        if number % 3:
            (lab / f"{number}.stl").write_bytes(scans[number % 4])
        if number % 3 < 2:
            (lab / f"{number}.jpg").write_bytes(photos[number % 2])
    return lab


def start(folder):
    bare = wall_seconds(lambda: run(sys.executable, "-c", "pass"), 15)
    target("--help over a bare Python start", wall_seconds(lambda: run(*PREPGRADE, "--help"), 15) / bare, at_most=5)
    (folder / "one.stl").write_bytes(scan_file())
    cold = wall_seconds(lambda: run(*PREPGRADE, "grade", folder / "one.stl", "--out", folder / "one", check=True))
    note("one scan from cold", cold, "s")
    imports = wall_seconds(lambda: run(sys.executable, "-c", f"import {LIBRARIES}", check=True))
    target("that over importing its libraries", cold / imports, at_most=2)


def batch(folder):
    command = [*PREPGRADE, "grade", lab_folder(folder, BATCH), "--out"]
    one, two = (wall_seconds(lambda n=n: run(*command, folder / f"on-{n}", "--jobs", n, check=True), 1) for n in (1, 2))
    note(f"{BATCH} cases on one core", BATCH / one, "a second")
    target("times faster on two", one / two, at_least=1.8)


def large(folder):
    usual = Image.open(io.BytesIO(twelve_megapixel_photo()))
    usual.save(folder / "12.jpg", quality=92)
    usual.resize((12_640, 9_480)).save(folder / "120.jpg", quality=92)
    _grows("photo of 120 megapixels, over 12", folder, folder / "12.jpg", folder / "120.jpg", 10)
    (folder / "small.stl").write_bytes(scan_file(subdivisions=1))
    (folder / "large.stl").write_bytes(scan_file(subdivisions=3, voxel_mm=0.162))
    faces = [(folder / name).stat().st_size // 50 for name in ("small.stl", "large.stl")]
    _grows(
        f"scan of {faces[1]:,} faces, over {faces[0]:,}",
        folder,
        folder / "small.stl",
        folder / "large.stl",
        faces[1] / faces[0],
    )
    for count in (1_000, 10_000):
        with zipfile.ZipFile(folder / f"{count}.zip", "w") as archive:
            for number in range(count):
                archive.writestr(f"{number // 100}/{number}.stl", "refused at once, which leaves only the bookkeeping")
    _grows("batch of 10,000 unreadable cases, over 1,000", folder, folder / "1000.zip", folder / "10000.zip", 10)


def _grows(what, folder, small, large, times):
    costs = []
    for file in (small, large):
        sizes = []
        command = ("grade", file, "--out", folder / f"from-{file.name}", "--jobs", 1)
        costs.append((wall_seconds(lambda sizes=sizes, command=command: sizes.append(peak_mb(*command)), 1), sizes[0]))
    note(f"a {what.split(', over')[0]}: {costs[1][0]:.1f} s and", costs[1][1], "MB")
    target(f"time for a {what}", costs[1][0] / costs[0][0], at_most=round(times, 1))
    target("memory, likewise", costs[1][1] / costs[0][1], at_most=round(times, 1))


def refusals(folder):
    Image.new("1", (20_000, 20_000)).save(folder / "400-megapixels.png")
    for name, size in (("6-million-faces.stl", 84 + 50 * 6_000_000), ("2-gb.stl", 2 << 30)):
        with (folder / name).open("wb") as file:
            file.write(bytes(80) + (size // 50 - 1).to_bytes(4, "little"))
            file.truncate(size)
    with zipfile.ZipFile(folder / "20000-files.zip", "w") as archive:
        for number in range(20_000):
            archive.writestr(f"{number}.stl", "")

    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))

    for name in ("400-megapixels.png", "6-million-faces.stl", "2-gb.stl", "20000-files.zip"):
        command = [*PREPGRADE, "grade", folder / name, "--out", folder / "refused"]
        taken = wall_seconds(lambda command=command: run(*command, preexec_fn=capped), 3)
        assert "too_large" in (folder / "refused" / name.rpartition(".")[0] / "result.json").read_text()
        target(f"seconds from cold to refuse {name} under a 2 GB cap", taken, at_most=1)
