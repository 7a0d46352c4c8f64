import subprocess
from functools import cache
from pathlib import Path

import pytest
import yaml
from cluster import HAS_SERVERS
from install_servers import FOR_DEPLOY, KUBERNETES
from stack import require

DEPLOY = Path(__file__).parents[2] / "deploy"


@pytest.fixture(scope="session", autouse=True)
def tools():
    require(HAS_SERVERS and all(proof.exists() for proof in FOR_DEPLOY), "the servers and the deployment tools")


@pytest.fixture(scope="session")
def deploy():
    return DEPLOY


@pytest.fixture(scope="session")
def rendered():
    @cache
    def objects(overlay):
        text = subprocess.check_output([KUBERNETES / "bin/kubectl", "kustomize", DEPLOY / "k8s/overlays" / overlay])
        return list(yaml.safe_load_all(text))

    return objects
