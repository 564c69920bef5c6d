"""Finds the damage that a disk or a person has done to the store."""

import cramjam
import msgspec

from lineferry.store.engines import Engine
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


def check_rows(engine: Engine) -> None:
    # A record without fields has the decoder pass over the whole value, and keep none of it.
    record = msgspec.defstruct("AnyRecord", [])
    decode = msgspec.json.Decoder(record).decode
    for table, column in _JSON_OBJECTS.items():
        for (value,) in engine.dump(table, [f"CAST({column} AS BLOB)"]):
            if value is not None:
                decode(unpack(value))
    for (body,) in engine.dump("statements", ["CAST(body AS BLOB)"]):
        msgspec.msgpack.decode(unpack(body), type=msgspec.Raw)
