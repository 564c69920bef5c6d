from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from lineferry.datahub.delivery import second_connection


@pytest.fixture
def overtaking(monkeypatch):
    """Every outbox gets a second connection, which is done before the first begins.

    Returns the list of the shares that it was given.
    """
    shares = []

    def map_at_once(function, items, *_):
        shares.extend(items)
        return iter([function(each) for each in items])

    workers = SimpleNamespace(map_ahead=map_at_once)
    monkeypatch.setattr(
        second_connection,
        "spare_cores",
        lambda wanted, **_: nullcontext(workers if wanted else None),
    )
    monkeypatch.setattr(second_connection, "_PROPOSALS_WORTH_A_WORKER", 0)
    monkeypatch.setattr(second_connection, "_BATCHES_IN_A_SHARE", 1)
    return shares
