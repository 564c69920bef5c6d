"""One piece of SQL, traced, with all that is needed to tell later whether that still holds."""

import gc
import hashlib
from collections.abc import Callable, Iterable, Sequence

import msgspec

from lineferry._util.revision import revision
from lineferry.model import MemoryRecord
from lineferry.sql import ColumnsOf, Name, QueryLineage, ScriptLineage, SqlError, query_lineage


class Trace(MemoryRecord):
    stored_as = "dbt trace"

    digest: str
    """Of the SQL and of the columns of each table in `asked`."""
    asked: list[Name]
    query: QueryLineage | None = None
    script: ScriptLineage | None = None
    error: str | None = None

    def quoted_text(self) -> object:
        return self.query and self.query.locations, self.script, self.error

    def holds_for(self, sql: str, platform: str, columns_of: ColumnsOf) -> bool:
        return self.digest == _digest(sql, platform, map(columns_of, self.asked))


class TraceRequest(msgspec.Struct, array_like=True, gc=False):
    """A model for a worker, which does not have the project."""

    sql: str
    platform: str
    ephemeral_ctes: list[str]
    columns: dict[str, Sequence[str] | None]
    """Those of its parents, by the last part of each name in lower case."""


def traced(
    sql: str,
    platform: str,
    columns_of: ColumnsOf,
    run: Callable[[ColumnsOf], QueryLineage | ScriptLineage],
) -> Trace:
    answers: dict[Name, Sequence[str] | None] = {}

    def noting(name: Name) -> Sequence[str] | None:
        answers[name] = columns_of(name)
        return answers[name]

    trace = Trace("", [])
    try:
        found = run(noting)
    except SqlError as error:
        trace.error = str(error)
    else:
        if isinstance(found, QueryLineage):
            trace.query = found
        else:
            trace.script = found
    trace.digest, trace.asked = _digest(sql, platform, answers.values()), list(answers)
    # A syntax tree is full of cycles. Freed while still in the CPU's cache, it costs half.
    gc.collect(0)
    return trace


def trace_request(work: TraceRequest) -> Trace:
    """It may take a table for a parent of the same last name, so check `holds_for`."""
    return traced(
        work.sql,
        work.platform,
        lambda name: work.columns.get(name[-1].lower()),
        lambda known: query_lineage(
            work.sql, platform=work.platform, columns_of=known, opaque_ctes=work.ephemeral_ctes
        ),
    )


def _digest(sql: str, platform: str, schemas: Iterable[Sequence[str] | None]) -> str:
    inputs = (revision(), platform, sql, list(schemas))
    return hashlib.sha256(msgspec.msgpack.encode(inputs)).hexdigest()[:32]
