"""The service as real processes on loopback: on one machine, and what both modes share."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest

PREPGRADE = [sys.executable, "-m", "prepgrade"]


def free_ports(count):
    listeners = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [listener.getsockname()[1] for listener in listeners]
    for listener in listeners:
        listener.close()
    return ports


def require(is_there, what):
    if not is_there:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"make could not install {what}")


def until(condition, timeout_s=90, step_s=0.1):
    deadline = time.monotonic() + timeout_s
    while True:
        with suppress(httpx.TransportError):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still waiting after {timeout_s} s for {condition.__qualname__}"
        time.sleep(step_s)


class Stack:
    """`commands` holds each process's arguments and options, so that it can be killed and started again."""

    def __init__(self, **settings):
        self.folder = Path(tempfile.mkdtemp(prefix="prepgrade-"))
        self.folder.chmod(0o755)
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("PREPGRADE_")}
        self.environment |= {f"PREPGRADE_{name.upper()}": str(value) for name, value in settings.items()}
        self.commands, self.processes, self.probes, self.data_flags = {}, {}, {}, []
        self.port, self.probes["gateway"] = free_ports(2)
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        try:
            self.launch()
            self.wait_until_ready()
        except BaseException:
            print({name: self.log(name)[-2000:] for name in self.processes})
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self.processes):
            self.kill(name)
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, name):
        arguments, options = self.commands[name]
        with (self.folder / f"{name}.log").open("a") as log:
            options = {"env": self.environment, "cwd": self.folder} | options
            self.processes[name] = subprocess.Popen(list(map(str, arguments)), stdout=log, stderr=log, **options)

    def kill(self, name):
        """As a power cut would."""
        process = self.processes.pop(name)
        with suppress(psutil.NoSuchProcess):
            for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()

    def stop(self, name):
        process = self.processes.pop(name)
        process.send_signal(signal.SIGTERM)
        return process.wait(60)

    def wait_until_ready(self):
        for name in self.probes:
            until(lambda name=name: self.probe(name, "/readyz").status_code == 200)

    def probe(self, name, path):
        return httpx.get(f"http://127.0.0.1:{self.probes[name]}{path}", timeout=30, trust_env=False)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def admin(self, *arguments, typed=None, status=0):
        command = [*PREPGRADE, "admin", *map(str, arguments), *self.data_flags]
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, input=typed, start_new_session=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stderr if status == 2 else done.stdout

    def backend(self):
        from prepgrade.services.common.backend import Backend
        from prepgrade.services.common.settings import Settings

        named = {name[10:].lower(): value for name, value in self.environment.items() if name.startswith("PREPGRADE_")}
        return Backend(Settings(data=self.data_flags[1] if self.data_flags else None, **named))


class OneMachine(Stack):
    def launch(self):
        self.data_flags = ["--data", str(self.folder / "data")]
        ports = ["--port", self.port, "--metrics-port", self.probes["gateway"]]
        self.commands["gateway"] = [*PREPGRADE, "serve", *self.data_flags, *ports, "--jobs", 2], {}
        self.start("gateway")


class Api(httpx.Client):
    """One key's view of a stack."""

    def __init__(self, stack, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=stack.url, headers=headers, timeout=120, trust_env=False)
        self.stack, self.key = stack, key

    @classmethod
    def new_school(cls, stack):
        from prepgrade.services.common.roster import issue_key
        from prepgrade.services.common.tables import Institution

        backend = stack.backend()
        with backend.database.write() as session:
            session.add(school := Institution(name=secrets.token_hex(6)))
            session.flush()
            api = cls(stack, issue_key(session, school.id, "admin", "admin")[1])
        backend.database.engine.dispose()
        api.name, api.institution_id = school.name, school.id
        return api

    def ok(self, method, route, **request):
        answer = self.request(method, route, **request)
        assert answer.is_success, answer.text
        is_json = answer.content and answer.headers.get("content-type") == "application/json"
        return answer.json() if is_json else answer.content

    def as_role(self, role, person=None, **fields):
        return Api(self.stack, self.ok("POST", "/v1/keys", json={"role": role, "person": person, **fields})["key"])

    def submit(self, *files, headers=None, **fields):
        return self.ok("POST", "/v1/submissions", files=form_files(*files), data=fields, headers=headers)["id"]

    def ended(self, own_id, kind="submissions"):
        def answer():
            shown = self.ok("GET", f"/v1/{kind}/{own_id}")
            return shown["state"] in ("done", "failed") and shown

        return until(answer)

    def grade(self, *files, **fields):
        return self.ended(self.submit(*files, **fields))

    def everything(self, route, **filters):
        page = {"next": None}
        while True:
            page = self.ok("GET", route, params=filters | ({"before": page["next"]} if page["next"] else {}))
            yield from page["items"]
            if not page["next"]:
                return

    def new_exercise(self, code, *members, files=None, **fields):
        course = self.ok("POST", "/v1/courses", json={"name": f"Course of {code}"})["id"]
        for member in members:
            self.ok("POST", f"/v1/courses/{course}/members", json={"identifier": member})
        uploads = {field: (file.name, file.read_bytes()) for field, file in (files or {}).items()}
        return self.ok("POST", "/v1/exercises", data={"course": course, "code": code, **fields}, files=uploads)


def form_files(*files):
    return {"scan" if file.suffix == ".stl" else "photo": (file.name, file.read_bytes()) for file in files}
