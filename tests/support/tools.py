import os

import pytest


def require(found, what):
    """For what `.ci/run` installs."""
    if not found:
        pytest.fail(f"{what} is not installed") if os.environ.get("CI") else pytest.skip(f"needs {what}")
    return found
