import os

import pytest
from stack import HAS_SERVERS, Api, Cluster, OneMachine


def require_servers():
    if not HAS_SERVERS:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("`make servers` could not install the servers")


MODES = {"serve": OneMachine, "cluster": Cluster}


@pytest.fixture(
    scope="session",
    params=[pytest.param(mode, id=name, marks=pytest.mark.xdist_group(name)) for name, mode in MODES.items()],
)
def stack(request):
    if request.param is Cluster:
        require_servers()
    with request.param(lease_s=4) as running:
        yield running


@pytest.fixture
def school(stack):
    return Api.new_school(stack)


@pytest.fixture
def teeth(examples):
    return {file.name: file for file in examples.rglob("*.*")}
