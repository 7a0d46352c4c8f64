import json
import secrets
import subprocess
import sys
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from install_servers import KUBERNETES, PROMETHEUS
from stack import Stack, free_ports, until

OVERLAYS = sorted(folder.name for folder in (Path(__file__).parents[2] / "deploy/k8s/overlays").iterdir())


class ApiServer(Stack):
    def launch(self):
        (client, peer), self.token, self.probes = free_ports(2), secrets.token_hex(), {}
        key = rsa.generate_private_key(65537, 2048)
        pem = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        (self.folder / "key.pem").write_bytes(pem)
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        urls = [f"--{flag}-client-urls=http://127.0.0.1:{client}" for flag in ("listen", "advertise")]
        self.commands["etcd"] = [KUBERNETES / "bin/etcd", *urls, f"--listen-peer-urls=http://127.0.0.1:{peer}"], {}
        flags = f"""--etcd-servers=http://127.0.0.1:{client} --secure-port={self.port} --cert-dir=certificates
            --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --endpoint-reconciler-type=none
            --token-auth-file=tokens.csv --service-account-issuer=test --service-account-key-file=key.pem
            --service-account-signing-key-file=key.pem --service-cluster-ip-range=10.0.0.0/24"""
        self.commands["api"] = [KUBERNETES / "bin/kube-apiserver", *flags.split()], {}
        for name in self.commands:
            self.start(name)
        until(lambda: self.kubectl("get", "--raw", "/readyz").returncode == 0, step_s=0.5)
        assert self.kubectl("apply", "-f", Path(__file__).with_name("scaled_object.yaml")).returncode == 0
        until(lambda: self.kubectl("get", "scaledobjects").returncode == 0)

    def kubectl(self, *arguments, given=None):
        reach = [f"--server=https://127.0.0.1:{self.port}", f"--token={self.token}", "--insecure-skip-tls-verify"]
        command = [KUBERNETES / "bin/kubectl", *reach, f"--cache-dir={self.folder}", "--warnings-as-errors", *arguments]
        return subprocess.run(command, input=given, capture_output=True, text=True, env={"HOME": str(self.folder)})


@pytest.fixture(scope="module")
def api_server():
    with ApiServer() as server:
        yield server


def pod_templates(objects):
    specs = [one["spec"].get("jobTemplate", one)["spec"] for one in objects if "spec" in one]
    return [spec["template"] for spec in specs if "template" in spec]


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_an_overlay_applies_and_its_pods_are_admitted_under_the_restricted_profile(
    api_server, rendered, deploy, overlay
):
    applied = api_server.kubectl("apply", "--kustomize", deploy / "k8s/overlays" / overlay)
    assert applied.returncode == 0, applied.stderr
    api_server.kubectl("create", "serviceaccount", "default", "--namespace=prepgrade")  # no controller runs to do so

    def admitted(spec):
        claimed = [{"name": "data", "emptyDir": {}}]  # as a StatefulSet would add
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "trial"},
            "spec": spec | {"volumes": spec["volumes"] + claimed},
        }
        return api_server.kubectl(
            "create", "--dry-run=server", "--namespace=prepgrade", "-f", "-", given=json.dumps(pod)
        ).stderr

    specs = [template["spec"] for template in pod_templates(rendered(overlay))]
    assert [admitted(spec) for spec in specs] == [""] * (8 if overlay == "managed" else 10)
    assert "violates PodSecurity" in admitted(specs[0] | {"securityContext": {}})
    api_server.kubectl("delete", "job/migrate", "deployment/triton", "--namespace=prepgrade", "--wait=false")


@pytest.mark.parametrize("overlay", OVERLAYS)
def test_every_selector_finds_a_pod_and_every_container_has_its_limits(rendered, overlay):
    objects = rendered(overlay)
    pods, names = pod_templates(objects), {one["metadata"]["name"] for one in objects if one["kind"] == "Deployment"}
    for one in objects:
        if one["kind"] in ("Service", "PodDisruptionBudget"):
            selector = one["spec"]["selector"].get("matchLabels", one["spec"]["selector"])
            assert any(selector.items() <= pod["metadata"]["labels"].items() for pod in pods), one
        assert one["kind"] != "ScaledObject" or one["spec"]["scaleTargetRef"]["name"] in names
    resources = [container["resources"] for pod in pods for container in pod["spec"]["containers"]]
    assert all({"cpu", "memory"} <= part[kind].keys() for part in resources for kind in ("requests", "limits"))


def test_compose_has_no_default_secret_and_publishes_only_the_gateway(deploy, rendered, tmp_path):
    def config(*files):
        chosen = [f"--file={deploy.parent / file}" for file in ("docker-compose.yml", *files)]
        command = [
            KUBERNETES / "bin/docker-compose",
            *chosen,
            f"--env-file={tmp_path / 'env'}",
            "config",
            "--format=json",
        ]
        return subprocess.run(command, capture_output=True, text=True, env={"HOME": str(tmp_path)})

    (tmp_path / "env").touch()
    assert "required variable" in config().stderr
    (tmp_path / "env").unlink()
    make = [sys.executable, deploy / "make_secrets.py", tmp_path / "env"]
    assert [subprocess.run(make, capture_output=True).returncode for _ in range(2)] == [0, 1]
    services = json.loads(config().stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["gateway"]
    assert "gpu" in json.dumps(json.loads(config("docker-compose.gpu.yml").stdout)["services"]["triton"]["deploy"])
    in_kubernetes = {
        pod["metadata"]["labels"]["app"]: pod["spec"]["containers"][0] for pod in pod_templates(rendered("cpu"))
    }
    for name in ("gateway", "segmentation", "mesh", "geometry", "migrate"):
        assert [word.replace("2", "1") for word in services[name]["command"]] == in_kubernetes[name]["args"]


def test_each_alert_fires_when_it_should(deploy):
    for arguments in ("check config prometheus.yml", "test rules alerts.test.yml"):
        done = subprocess.run(
            [PROMETHEUS / "usr/bin/promtool", *arguments.split()], cwd=deploy / "monitoring", capture_output=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
