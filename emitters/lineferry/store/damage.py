"""Finds the damage that a disk or a person has done to the store."""

import sqlite3

import cramjam
import msgspec

from lineferry.store.packing import unpack

DECODING_ERRORS = (msgspec.DecodeError, cramjam.DecompressionError)
"""Whatever comes from outside is decoded behind a guard of its own, so these mean a bad row."""

_JSON_OBJECTS = {
    **dict.fromkeys(("entities", "checks", "results", "runs", "table_events", "messages"), "body"),
    "memory": "value",
}


def is_damaged_row(error: BaseException) -> bool:
    """A value of the wrong shape may also be the doing of a bug, so it does not count here."""
    return isinstance(error, DECODING_ERRORS) and not isinstance(error, msgspec.ValidationError)


def check_store(db: sqlite3.Connection) -> None:
    (verdict,) = db.execute("PRAGMA quick_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(f"the file is malformed ({verdict.splitlines()[-1]})")
    # A record without fields has the decoder pass over the whole value, and keep none of it.
    record = msgspec.defstruct("AnyRecord", [])
    decode = msgspec.json.Decoder(record).decode
    for table, column in _JSON_OBJECTS.items():
        query = f"SELECT CAST({column} AS BLOB) FROM {table} WHERE {column} IS NOT NULL"
        for (value,) in db.execute(query):
            decode(unpack(value))
    for (body,) in db.execute("SELECT CAST(body AS BLOB) FROM statements"):
        msgspec.msgpack.decode(unpack(body), type=msgspec.Raw)
