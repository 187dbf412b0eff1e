import os
import sys

import pytest

from world import ROOT, gateway_in

# For the programs that tests start.
os.environ["PYTHONPATH"] = str(ROOT / "python/src")
# Without cached bytecode, each of them would compile the engines anew, which takes seconds.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.fixture(scope="session")
def anyio_backend():
    """An async test needs `pytest.mark.anyio`."""
    return "asyncio"


@pytest.fixture(scope="session")
def new_world(tmp_path_factory):
    with gateway_in(tmp_path_factory.mktemp("gateway")) as make:
        yield make


@pytest.fixture
def world(new_world):
    made = new_world()
    yield made
    made.close()
