import os
from pathlib import Path

import pytest
from hypothesis import settings

from capscope.flows.server import NO_TELEMETRY
from capscope.tasks.garbage import collect_rarely

# One thread for each process: spinning threads crawl when the servers have the other cores.
os.environ.update(NO_TELEMETRY, OMP_NUM_THREADS="1")
collect_rarely()
pytest_plugins = ["support.fixtures", "support.browser", "support.hosts"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The public data sets and reference outputs, which are not part of the repository."""
    folder = Path(os.environ.get("CAPSCOPE_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        reason = f"no reference data at {folder}; CAPSCOPE_TEST_DATA names another folder"
        pytest.fail(reason) if os.environ.get("CI") else pytest.skip(reason)
    return folder


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAPSCOPE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps together the tests that share a slow fixture, so that only one process sets it up."""
    for item in items:
        shares_first_run = {"undisturbed", "served"} & set(item.fixturenames)
        item.add_marker(pytest.mark.xdist_group("first_run" if shares_first_run else item.path.name))
