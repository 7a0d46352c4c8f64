"""The service as a cluster on loopback, with real servers of its own."""

import os
import shutil
import subprocess
import sys

import httpx
from install_servers import SERVERS, TRITON, TRITON_ENV, WANTED
from make_secrets import new_secrets
from stack import PREPGRADE, Stack, free_ports, until

WORKERS = ("segmentation", "mesh", "geometry")
HAS_SERVERS = all(proof.exists() for proof in WANTED)
ADDRESSES = ("redis:6379", "postgres:5432", "minio:9000", "triton:8001")


class Cluster(Stack):
    slots = 1

    def launch(self):
        self.secrets, self.ports = new_secrets(), dict(zip(ADDRESSES, free_ports(4), strict=True))
        self.probes |= dict(zip(WORKERS, free_ports(3), strict=True))
        given = self.secrets | {"PREPGRADE_S3_URL": "http://minio:9000", "PREPGRADE_TRITON_ADDRESS": "triton:8001"}
        self.environment |= {name: self.local(value) for name, value in given.items() if name.startswith("PREPGRADE")}
        self._start_stores()
        self.migrate()
        self.commands["triton"] = self._triton(*self.triton_command())
        self.commands |= {name: self.service_command(name) for name in self.probes}
        for name in ("triton", *self.probes):
            self.start(name)

    def local(self, text):
        """With each server's name and port as they are here."""
        for address, port in self.ports.items():
            text = text.replace(address, f"127.0.0.1:{port}")
        return text

    def migrate(self):
        self.admin("migrate")

    def service_command(self, name):
        role = ["gateway", "--port", self.port] if name == "gateway" else ["worker", name, "--slots", self.slots]
        return [*PREPGRADE, *role, "--metrics-port", self.probes[name]], {}

    def triton_command(self):
        keys = (self.secrets[f"PREPGRADE_S3_{kind}_KEY"] for kind in ("ACCESS", "SECRET"))
        environment = dict(zip(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), keys, strict=True))
        repository = self.local("--model-repository=s3://http://minio:9000/prepgrade/models")
        return [repository, "--model-control-mode=poll", "--repository-poll-secs=3"], environment

    def _start_stores(self):
        redis, postgres, minio, _ = self.ports.values()
        quiet = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
        root = {
            "MINIO_ROOT_USER": self.secrets["PREPGRADE_S3_ACCESS_KEY"],
            "MINIO_ROOT_PASSWORD": self.secrets["PREPGRADE_S3_SECRET_KEY"],
        }
        guarded = ["--save", "", "--requirepass", self.secrets["REDIS_PASSWORD"]]
        self.commands = {
            "redis": ([SERVERS / "bin/redis-server", "--bind", "127.0.0.1", "--port", redis, *guarded], {}),
            "minio": (
                [SERVERS / "bin/minio", "server", self.folder / "minio", "--address", f"127.0.0.1:{minio}"],
                {"env": self.environment | quiet | root},
            ),
            "postgres": self._postgres(postgres),
        }
        for name in self.commands:
            self.start(name)
        create = [SERVERS / "bin/createdb", "-h", "127.0.0.1", "-p", str(postgres), "-U", "prepgrade", "prepgrade"]
        until(lambda: subprocess.run(create, capture_output=True).returncode == 0)
        until(lambda: httpx.get(f"http://127.0.0.1:{minio}/minio/health/cluster", trust_env=False).is_success)

    def _postgres(self, port):
        """It will not run as root, and another user may not be able to reach the checkout, so it runs from a copy."""
        programs, data = SERVERS, self.folder / "postgres"
        data.mkdir()
        as_user = {"user": "nobody"} if os.geteuid() == 0 else {}
        if as_user:
            shutil.chown(data, "nobody")
            if not all(folder.stat().st_mode & 0o001 for folder in SERVERS.parents):
                programs = shutil.copytree(SERVERS, self.folder / "servers", symlinks=True)
        options = ["--username=prepgrade", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        setup = [programs / "bin/initdb", data, *options]
        subprocess.run(setup, check=True, stdout=subprocess.DEVNULL, cwd=data, **as_user)
        return [programs / "bin/postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""], as_user

    def _triton(self, arguments, environment):
        here = {
            "PATH": f"{TRITON_ENV / 'bin'}:{os.environ['PATH']}",
            "LD_LIBRARY_PATH": f"{sys.base_prefix}/lib",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "ORT_DISABLE_TELEMETRY": "1",
            "TMPDIR": str(self.folder),
        }
        on_loopback = ["--grpc-address=127.0.0.1", f"--grpc-port={self.ports['triton:8001']}", "--allow-http=false"]
        program = [TRITON / "bin/tritonserver", f"--backend-directory={TRITON / 'backends'}", "--allow-metrics=false"]
        return [*program, *on_loopback, *arguments], {"env": here | environment}
