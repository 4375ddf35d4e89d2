import os
from pathlib import Path

import pytest
from hypothesis import settings

from capscope.flows.serving.server import NO_TELEMETRY
from capscope.tasks.garbage import collect_rarely

# One thread for each process: spinning threads crawl when the servers have the other cores.
os.environ.update(NO_TELEMETRY, OMP_NUM_THREADS="1")
# Without credentials, boto would ask a cloud's metadata address for some.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
collect_rarely()
pytest_plugins = [
    "support.fixtures",
    "support.browser",
    "support.hosts",
    "support.chat_server",
    "support.judges",
    "support.real_reports",
    "support.s3",
    "support.systems",
    "support.tiny_models",
]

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


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """The same for all of a session's processes, so that what is slow to make is made once."""
    own = tmp_path_factory.getbasetemp()
    return own.parent if "PYTEST_XDIST_WORKER" in os.environ else own


@pytest.fixture(scope="session", autouse=True)
def private_cache(common_folder):
    (common_folder / "cache").mkdir(exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CAPSCOPE_CACHE", str(common_folder / "cache"))
        yield


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Keeps together a file's tests, so that only one process sets up their fixtures."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.name))
