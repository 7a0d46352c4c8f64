import pytest
from cluster import HAS_SERVERS, Cluster
from stack import Api, OneMachine, require

MODES = {"serve": OneMachine, "cluster": Cluster}


@pytest.fixture(
    scope="session",
    params=[pytest.param(mode, id=name, marks=pytest.mark.xdist_group(name)) for name, mode in MODES.items()],
)
def stack(request):
    if request.param is Cluster:
        require(HAS_SERVERS, "the servers")
    with request.param(lease_s=4) as running:
        yield running


@pytest.fixture
def school(stack):
    return Api.new_school(stack)
