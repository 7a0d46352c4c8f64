"""Install Redis, PostgreSQL, MinIO and Triton under .tools, for the tests, the drills and the benchmarks."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve

TOOLS = Path(__file__).parents[1] / ".tools"
SERVERS, TRITON_ENV, TRITON_DIST = TOOLS / "servers", TOOLS / "triton-env", TOOLS / "triton-dist"
TRITON = TRITON_DIST / "pytriton" / "tritonserver"


async def from_conda_forge(prefix, *packages):
    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


def install_stores():
    asyncio.run(from_conda_forge(SERVERS, "minio-server", "redis-server", "postgresql"))


def install_triton():
    """NVIDIA's wheel holds the real server with its Python backend, which needs NumPy 1."""
    pip = [TRITON_ENV / "bin" / "pip", "install", "--quiet"]
    subprocess.run([sys.executable, "-m", "venv", TRITON_ENV], check=True)
    subprocess.run([*pip, "numpy<2", "onnxruntime"], check=True)
    subprocess.run([*pip, "--no-deps", "--upgrade", "--target", TRITON_DIST, "nvidia-pytriton==0.7.0"], check=True)
    stub = TRITON / "python_backend_stubs" / f"3.{sys.version_info.minor}" / "triton_python_backend_stub"
    Path(shutil.copy(stub, TRITON / "backends" / "python")).chmod(0o755)
    (TRITON / "backends" / "onnxruntime").mkdir(exist_ok=True)
    shutil.copy(Path(__file__).with_name("triton_backend.py"), TRITON / "backends" / "onnxruntime" / "model.py")


WANTED = {
    SERVERS / "bin" / "postgres": install_stores,
    TRITON / "backends" / "onnxruntime" / "model.py": install_triton,
}

if __name__ == "__main__":
    for proof, installer in WANTED.items():
        try:
            if not proof.exists():
                installer()
        except Exception as fault:
            print(f"{installer.__name__} failed, so the cluster's tests will skip: {fault}", file=sys.stderr)
