import pytest

from tests.support.dbt import DbtProject


@pytest.fixture
def project():
    return DbtProject()
