import pytest

from lineferry.sources.soda.logs import safe_message

QUERY = "Query execution error in 1.shop.orders.aggregation[0]: "


@pytest.mark.parametrize(
    ("logged", "kept"),
    [
        (
            f'{QUERY}column "phone" does not exist\nLINE 1: ...\n\nSELECT max(phone) FROM orders',
            'column "phone" does not exist',
        ),
        (
            f'{QUERY}invalid input syntax for type integer: "SECRET"\nDETAIL: SECRET\nSELECT 1',
            "invalid input syntax for type integer: ***",
        ),
        (f"{QUERY}Could not convert string 'it's SECRET' to INT32\nSELECT 1", "*** to INT32"),
        (f'{QUERY}bad input: "SECRET\nover two lines"\nSELECT 1', "bad input: ***"),
        (f"{QUERY}400 Bad int64 value: SECRET\nSELECT 1", "Bad int64 value: ***"),
        (f"{QUERY}POST https://SECRET.example/jobs: denied\nSELECT 1", "POST *** denied"),
        (f"{QUERY}lost host=SECRET password='a SECRET'\nSELECT 1", "host=*** password=***"),
        ("Cannot evaluate check: Expected a numeric value, but was SECRET.", "but was ***"),
        ("Evaluation of check x > 0 failed: could not convert 'SECRET'", "x > 0 failed"),
        ('Could not add variables {"token": "SECRET"}', "Could not add variables ***"),
        (
            'Could not connect to data source "shop": to SECRET failed: Connection refused',
            'Could not connect to data source "shop": connection refused',
        ),
        ('Could not connect to data source "shop": SECRET', "see the log of the scan"),
        ("Invalid check \"x is y\": mismatched input 'is'", "\"x is y\": mismatched input 'is'"),
    ],
)
def test_an_error_keeps_its_cause_and_loses_values_hosts_and_secrets(logged, kept):
    message = safe_message(logged)
    assert kept in message
    assert "SECRET" not in message
