import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The wheel comes before the editable install, and importing torch or opening a connection is an error.
GUARDED = """
import sys
sys.path.insert(0, sys.argv.pop(1))
def guard(event, arguments):
    if event == "socket.connect" or (event == "import" and arguments[0] == "torch"):
        raise SystemExit(f"{event} {arguments}")
sys.addaudithook(guard)
from prepgrade.inference.repository import shipped_repository
assert str(shipped_repository()).startswith(sys.path[0])
from prepgrade.cli import main
main()
"""


def test_a_wheel_holds_every_file_and_grades_without_torch_or_a_network(examples, tmp_path):
    source = shutil.copytree(
        ROOT,
        tmp_path / "source",
        ignore=shutil.ignore_patterns(".*", "out", "runs", "build", "*.egg-info", "__pycache__"),
    )
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(installed := tmp_path / "installed")
    for folder, packaged in (("src/prepgrade", ""), ("services", "services"), ("model_repository", "model_repository")):
        files = [file.relative_to(source / folder) for file in (source / folder).rglob("*.*")]
        assert [file for file in files if not (installed / "prepgrade" / packaged / file).exists()] == []
    files = [examples / "class/careful.jpg", examples / "class/careful.stl"]
    subprocess.run(
        [sys.executable, "-c", GUARDED, installed, "grade", *files, "--out", "out"], check=True, cwd=tmp_path
    )
    assert json.loads((tmp_path / "out/careful/result.json").read_text())["basis"] == "photo and scan"
