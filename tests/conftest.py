import pytest
from hypothesis import settings

from prepgrade.pipeline.batch import use_one_core
from prepgrade.synthetic.examples import write_examples

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
use_one_core()


@pytest.fixture(scope="session")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    write_examples(folder)
    return folder


@pytest.fixture
def teeth(examples):
    return {file.name: file for file in examples.rglob("*.*")}
