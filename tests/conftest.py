import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.tools import QUIET

pytest_plugins = ["tests.support.fixtures", "tests.support.stores"]

os.environ.update(QUIET)
settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")

_AMBIENT = (
    "DATAHUB_GMS_",
    "DATAHUB_SKIP_CONFIG",
    "LINEFERRY_CONFIG",
    "LINEFERRY_SPOOL",
    "LINEFERRY_STORE",
    "LINEFERRY_URL",
    "LINEFERRY_TOKEN",
    "LINEFERRY_SERVE_",
    "AWS_PROFILE",
    "AWS_ENDPOINT",
)


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch) -> Path:
    """Each test has a folder and a store of its own, and none of the user's settings."""
    for name in list(os.environ):
        if name.startswith(_AMBIENT):
            monkeypatch.delenv(name)
    user = tmp_path / "user"
    (user / ".soda").mkdir(parents=True)
    (user / ".soda" / "config.yml").write_text("send_anonymous_usage_stats: false\n")
    monkeypatch.setenv("HOME", str(user))
    monkeypatch.setenv("XDG_STATE_HOME", str(user / "state"))
    monkeypatch.setenv("LINEFERRY_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    return tmp_path
