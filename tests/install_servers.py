"""Installs the real servers under .tools. With `deploy`, also what checks the manifests."""

import asyncio
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from rattler import VirtualPackage, install, solve

TOOLS = Path(__file__).parents[1] / ".tools"
SERVERS, TRITON_ENV, TRITON_DIST = TOOLS / "servers", TOOLS / "triton-env", TOOLS / "triton-dist"
TRITON = TRITON_DIST / "pytriton" / "tritonserver"
PROVIDER = TOOLS / "provider" / "bin" / "oidc-provider-mock"
KUBERNETES, PROMETHEUS = TOOLS / "kubernetes", TOOLS / "prometheus"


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


def install_provider():
    """An OpenID Connect provider. It needs an older Authlib than the gateway has."""
    subprocess.run([sys.executable, "-m", "venv", PROVIDER.parents[1]], check=True)
    pip = [PROVIDER.with_name("pip"), "install", "--quiet"]
    subprocess.run([*pip, "oidc-provider-mock==0.3.4", "authlib<1.7"], check=True)


def apt(*arguments, cwd=None):
    if os.geteuid() == 0:
        subprocess.run(["apt-get", "update", "-qq"], check=False)
    subprocess.run(["apt-get", "-qq", "--yes", *arguments], check=True, cwd=cwd, stdout=subprocess.DEVNULL)


def install_chromium():
    """Debian's where we may install it, as in a container; otherwise Playwright's own."""
    if os.geteuid() == 0 and shutil.which("apt-get"):
        with suppress(subprocess.CalledProcessError):
            apt("install", "--no-install-recommends", "chromium")
    if not shutil.which("chromium"):
        subprocess.run([sys.executable, "-m", "playwright", "install", "--only-shell", "chromium"], check=True)


def install_kubernetes():
    asyncio.run(from_conda_forge(KUBERNETES, "kubernetes-server", "kubernetes-client", "etcd", "docker-compose"))


def install_prometheus():
    """conda-forge's has no promtool."""
    PROMETHEUS.mkdir(parents=True, exist_ok=True)
    apt("download", "prometheus", cwd=PROMETHEUS)
    subprocess.run(["dpkg", "-x", next(PROMETHEUS.glob("*.deb")), PROMETHEUS], check=True)


WANTED = {
    SERVERS / "bin" / "postgres": install_stores,
    TRITON / "backends" / "onnxruntime" / "model.py": install_triton,
}
FOR_PAGES = {Path(shutil.which("chromium") or TOOLS / "chromium"): install_chromium, PROVIDER: install_provider}
FOR_DEPLOY = {KUBERNETES / "bin" / "kubectl": install_kubernetes, PROMETHEUS / "usr/bin/promtool": install_prometheus}

if __name__ == "__main__":
    for proof, installer in (WANTED | (FOR_DEPLOY if "deploy" in sys.argv else FOR_PAGES)).items():
        try:
            if not proof.exists():
                installer()
        except Exception as fault:
            print(f"{installer.__name__} failed, so the tests that need it will skip: {fault}", file=sys.stderr)
