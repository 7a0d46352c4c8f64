"""The cluster as the manifests start it, from installs like the images'. Only addresses and ports are changed."""

import json
import re
import shutil
import subprocess
import sys

import httpx
import pytest
import yaml
from cluster import WORKERS, Cluster
from install_servers import PROMETHEUS
from jaws import jaw
from stack import Api, free_ports, until

import prepgrade
from prepgrade.synthetic.examples import scan_bytes

IMAGES = ("gateway", *WORKERS)


@pytest.fixture(scope="module")
def installs(deploy, tmp_path_factory):
    """From only what .dockerignore lets into a build."""
    folder, pip = tmp_path_factory.mktemp("images"), [sys.executable, "-m", "pip", "--quiet"]
    (source := folder / "source").mkdir()
    for line in (deploy.parent / ".dockerignore").read_text().split():
        if line.startswith("!"):
            original = deploy.parent / line[1:]
            (shutil.copytree if original.is_dir() else shutil.copy)(original, source / line[1:])
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", folder, source], check=True)
    for image in IMAGES:
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / image], check=True)
        install, wanted = [*pip, "--python", folder / image, "install", "--no-compile"], f"deploy/images/{image}.txt"
        subprocess.run([*install, "--constraint", "constraints.txt", "--requirement", wanted], check=True, cwd=source)
        subprocess.run([*install, "--no-deps", *folder.glob("*.whl")], check=True)
    return folder


class Deployed(Cluster):
    def __init__(self, objects, installs):
        super().__init__()
        self.installs, self.objects = installs, objects
        self.config = next(one["data"] for one in objects if one["kind"] == "ConfigMap")

    def container(self, name):
        own = next(
            one for one in self.objects if one["kind"] in ("Deployment", "Job") and one["metadata"]["name"] == name
        )
        container, environment = own["spec"]["template"]["spec"]["containers"][0], {}

        def expanded(text):
            return self.local(re.sub(r"\$\((\w+)\)", lambda found: environment[found[1]], text))

        for source in container["envFrom"]:
            environment |= {
                key: self.local(value)
                for key, value in (self.secrets if "secretRef" in source else self.config).items()
            }
        for entry in container.get("env", []):
            secret = entry.get("valueFrom", {}).get("secretKeyRef")
            environment[entry["name"]] = self.secrets[secret["key"]] if secret else expanded(entry["value"])
        return container["image"], list(map(expanded, container["args"])), environment

    def service_command(self, name):
        image, arguments, environment = self.container(name)
        here = {"0.0.0.0": "127.0.0.1", "8000": self.port, "9100": self.probes.get(name)}
        program = self.installs / re.fullmatch(r"prepgrade-(\w+):.*", image)[1] / "bin/prepgrade"
        return [program, *(here.get(word, word) for word in arguments)], {
            "env": environment | {"HOME": str(self.folder)}
        }

    def migrate(self):
        arguments, options = self.service_command("migrate")
        subprocess.run(arguments, check=True, cwd=self.folder, **options)

    def triton_command(self):
        _, (_, *arguments), environment = self.container("triton")
        return arguments, environment


@pytest.fixture(scope="module")
def deployed(rendered, installs):
    with Deployed(rendered("cpu"), installs) as stack:
        yield stack


def test_the_images_grade_a_tooth_number_a_jaw_and_serve_pages(deployed, teeth):
    school, files = Api.new_school(deployed), (teeth["careful.jpg"], teeth["careful.stl"])
    school.new_exercise("class1", files={"reference": teeth["master.stl"]})
    assert school.grade(*files, exercise="class1")["cqs"] == prepgrade.grade(*files, reference=teeth["master.stl"]).cqs
    sent = school.ok(
        "POST", "/v1/jobs", data={"kind": "arch"}, files={"file": ("a.ply", scan_bytes(jaw().scan, "ply"))}
    )
    assert len(school.ended(sent["id"], "jobs")["result"]["teeth"]) == 14
    assert all(school.get(path).is_success for path in ("/sign-in", "/static/icon.svg", "/static/viewer.js"))


def test_no_worker_holds_what_it_does_not_use(installs):
    def has(image, library):
        return any((installs / image).glob(f"lib/*/site-packages/{library}"))

    assert not any(has(image, library) for image in WORKERS for library in ("fastapi", "onnxruntime", "torch"))
    assert [has(image, "tritonclient") for image in WORKERS] == [True, True, False]


def test_every_query_of_the_dashboard_the_alerts_and_the_scalers_finds_real_metrics(deployed, deploy, teeth):
    targets, (port,) = [f"127.0.0.1:{port}" for port in deployed.probes.values()], free_ports(1)
    scrape = {"job_name": "prepgrade", "scrape_interval": "1s", "static_configs": [{"targets": targets}]}
    (deployed.folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [scrape]}))
    flags = ["--config.file=prometheus.yml", f"--web.listen-address=127.0.0.1:{port}", "--storage.tsdb.path=metrics"]
    deployed.commands["prometheus"] = [PROMETHEUS / "usr/bin/prometheus", *flags], {}
    deployed.start("prometheus")
    school = Api.new_school(deployed)
    school.grade(teeth["careful.jpg"], teeth["careful.stl"])
    school.ended(school.ok("POST", "/v1/submissions", files={"scan": ("empty.stl", b"x")})["id"])
    panels = json.loads((deploy / "monitoring/dashboard.json").read_text())["panels"]
    queries = [target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]]
    alerts = yaml.safe_load((deploy / "monitoring/alerts.yml").read_text())["groups"][0]["rules"]
    queries += re.findall(
        r"prepgrade_\w+(?:{[^}]*})?", " ".join(alert["expr"] for alert in alerts).replace("5..", "2..")
    )
    queries += [
        one["spec"]["triggers"][0]["metadata"]["valueLocation"]
        for one in deployed.objects
        if one["kind"] == "ScaledObject"
    ]
    for query in queries:

        def found(query=query):
            answer = httpx.get(f"http://127.0.0.1:{port}/api/v1/query", params={"query": query}, trust_env=False)
            return answer.is_success and answer.json()["data"]["result"]

        assert until(found, 40), query
