"""Takes secrets out of whatever is about to be logged, spooled, stored or sent.

Masking twice gives what masking once gives, so a source may be masked on its way into the spool
and again when it is recorded. Every Airflow task imports this package, so it imports little.
"""

from lineferry._util.masking.documents import masked_document, masked_json
from lineferry._util.masking.sql import masked_sql
from lineferry._util.masking.text import (
    HIDDEN,
    masked,
    masked_name,
    may_hold_a_secret,
    without_logins,
    without_secrets,
)

__all__ = [
    "HIDDEN",
    "masked",
    "masked_document",
    "masked_json",
    "masked_name",
    "masked_sql",
    "may_hold_a_secret",
    "without_logins",
    "without_secrets",
]
