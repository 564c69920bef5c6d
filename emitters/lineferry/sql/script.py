"""The lineage of a script: decide what each statement is, and hand it on."""

import re
from collections.abc import Callable

from lineferry.sql.parsing import check_size, parse
from lineferry.sql.platforms import DialectRules, platform_named
from lineferry.sql.records import ColumnsOf, Name, ScriptLineage, SqlError
from lineferry.sql.resolver import resolving
from lineferry.sql.script_state import ScriptState
from lineferry.sql.statements import ScriptStatement, split
from lineferry.sql.transfers import Transfers, location_tokens
from lineferry.sql.writes import WriteResolver

_HARMLESS = re.compile(
    "ABORT|ANALY[SZ]E|ATTACH|BREAK|CHECKPOINT|CLOSE|CLUSTER|COLLECT|COMMENT|COMMIT|COMPUTE"
    "|CONTINUE|DEALLOCATE|DENY|DESC|DESCRIBE|DETACH|DISCARD|END|EXPLAIN|FLUSH|FSCK|GET|GRANT"
    "|INSTALL|INVALIDATE|LEAVE|LIST|LISTEN|LOCK|LS|MSCK|NOTIFY|OPTIMIZE|PRAGMA|PRINT|PUT|RAISE"
    "|REASSIGN|REFRESH|REINDEX|RELEASE|REMOVE|REPAIR|RESET|RETURN|REVOKE|RM|ROLLBACK|SAVEPOINT"
    "|SHOW|START|TRUNCATE|UNCACHE|UNDROP|UNLOCK|UNSET|VACUUM"
)
_PARSED = re.compile(
    r"SEL|SELECT|WITH|FROM|VALUES|PIVOT|UNPIVOT|INSERT|DELETE|MERGE|CACHE|LOCKING|\("
)
_TABLE_MODIFIERS = re.compile(
    r"OR|REPLACE|ALTER|REFRESH|GLOBAL|LOCAL|PRIVATE|TEMP|TEMPORARY|VOLATILE|TRANSIENT|UNLOGGED"
    r"|EXTERNAL|FOREIGN|MATERIALIZED|SECURE|RECURSIVE|DYNAMIC|ICEBERG|HYBRID|SNAPSHOT|STREAMING"
    r"|LIVE|MULTISET|SET|FORCE|NO|TRANSACTIONAL"
)
_RESHAPING = (("DROP", "COLUMN"), ("RENAME", "COLUMN"), ("SET", "LOCATION"))
_IF_EXISTS = ("IF", "NOT", "EXISTS")


def trace_script(sql: str, platform_name: str, columns_of: ColumnsOf) -> ScriptLineage:
    try:
        check_size(sql)
    except SqlError as error:
        return ScriptLineage((), (), (str(error),))
    platform = platform_named(platform_name)
    script = ScriptTracer(platform, columns_of)
    for statement in split(sql.removeprefix("\ufeff"), platform):
        script.run(statement)
    return ScriptLineage(script.state.flows(), script.state.reads(), tuple(script.problems))


class ScriptTracer:
    """Follows a script's statements in order. Those not understood go to `problems`."""

    def __init__(self, platform: DialectRules, columns_of: ColumnsOf) -> None:
        self.state = ScriptState(platform, columns_of)
        self.problems: list[str] = []
        self._platform = platform
        self._transfers = Transfers(self.state, self.problems)

    def run(self, statement: ScriptStatement) -> None:
        try:
            with resolving(statement.line):
                self._dispatch(statement)
        except SqlError as error:
            self.problems.append(str(error))

    def _dispatch(self, statement: ScriptStatement) -> None:
        if not statement.tokens:
            return
        if statement.tokens[-1].kind == "unclosed":
            raise SqlError(f"line {statement.line}: a quote is not closed")
        verb = statement.keyword(0)
        handlers: dict[str, Callable[[ScriptStatement], None]] = {
            **dict.fromkeys(("BEGIN", "ELSE", "LOOP"), self._block),
            **dict.fromkeys(("IF", "ELSEIF", "WHILE", "EXCEPTION", "ASSERT"), self._condition),
            "ALTER": self._alter,
            "COPY": self._transfers.copy,
            "CREATE": self._create,
            "DECLARE": self._read_subqueries,
            "DROP": self._drop,
            "EXPORT": self._transfers.export_data,
            "LOAD": self._load,
            "RENAME": self._rename,
            "REPLACE": self._replace,
            "SET": self._set,
            "UNLOAD": self._transfers.unload,
            "UPDATE": self._update,
            "USE": self._use,
        }
        if verb in handlers:
            handlers[verb](statement)
        elif _PARSED.fullmatch(verb):
            self._resolve(statement.text, statement.line)
        elif not _HARMLESS.fullmatch(verb):
            what = verb if verb.isalpha() and len(verb) < 12 else "the statement"
            raise SqlError(f"line {statement.line}: {what} is not understood")

    def _resolve(self, sql: str, line: int) -> None:
        WriteResolver(self.state, line).run(parse(sql, self._platform, line=line))

    def _block(self, statement: ScriptStatement) -> None:
        """BEGIN opens a transaction, or else a block whose first statement follows."""
        modes = ("TRANSACTION", "TRAN", "WORK", "ISOLATION", "READ", "NAME", "IMMEDIATE")
        if statement.keyword(1) not in modes:
            self._dispatch(statement.after(statement.skip(1, "TRY", "CATCH")))

    def _condition(self, statement: ScriptStatement) -> None:
        """Any branch may run, so every one counts."""
        if opener := statement.find("THEN", "DO"):
            body = opener + 1
        else:  # T-SQL has no word between the condition and the statement
            verbs = ("BEGIN", "CREATE", "DELETE", "DROP", "INSERT", "MERGE", "SELECT", "UPDATE")
            body = statement.find(*verbs) or len(statement.tokens)
        self._read_subqueries(statement, body)
        self._dispatch(statement.after(body))

    def _read_subqueries(self, statement: ScriptStatement, stop: int | None = None) -> None:
        index = 0
        while index < (stop or len(statement.tokens)):
            starts_query = statement.keyword(index + 1) in ("SELECT", "WITH")
            if starts_query and statement.keyword(index) == "(":
                end = statement.expect(")", start=index)
                self._resolve(statement.between(index + 1, end), statement.after(index).line)
                index = end
            index += 1

    def _update(self, statement: ScriptStatement) -> None:
        if statement.keyword(1) != "STATISTICS":
            self._resolve(statement.text, statement.line)

    def _replace(self, statement: ScriptStatement) -> None:
        self._resolve("INSERT " + statement.after(1).text, statement.line)

    def _load(self, statement: ScriptStatement) -> None:
        if statement.keyword(1) == "DATA":  # otherwise it loads an extension
            self._transfers.load_data(statement)

    def _create(self, statement: ScriptStatement) -> None:
        kind = _kind_index(statement)
        is_function = statement.keyword(kind + 1) == "FUNCTION"
        if statement.keyword(kind) not in ("TABLE", "VIEW", "STAGE") or is_function:
            return
        start = statement.skip(kind + 1, *_IF_EXISTS)
        modifiers = {statement.keyword(index) for index in range(kind)}
        if statement.keyword(kind) == "STAGE":
            self._transfers.stage(statement, statement.name_at(start)[0])
            return
        query = _query_start(statement, start)
        if query is None and location_tokens(statement):
            name, _ = statement.name_at(start)
            temporary = bool(modifiers & {"TEMP", "TEMPORARY"})
            table = self.state.create(name, None, temporary=temporary)
            self._transfers.external_table(statement, table)
            return
        try:
            self._resolve(statement.text, statement.line)
        except SqlError:
            # Storage options are what the parser most often lacks, and lineage needs none.
            self._resolve(_bare_create(statement, modifiers, start, query), statement.line)

    def _drop(self, statement: ScriptStatement) -> None:
        kind = _kind_index(statement)
        if statement.keyword(kind) not in ("TABLE", "VIEW"):
            return
        index = statement.skip(kind + 1, *_IF_EXISTS)
        while True:
            name, index = statement.name_at(index)
            self.state.drop(name)
            if statement.keyword(index) != ",":
                return
            index += 1

    def _alter(self, statement: ScriptStatement) -> None:
        kind = _kind_index(statement)
        if statement.keyword(kind) not in ("TABLE", "VIEW"):
            return
        name, index = statement.name_at(statement.skip(kind + 1, *_IF_EXISTS, "ONLY"))
        action = statement.keyword(index), statement.keyword(index + 1)
        if action[0] == "RENAME" and (new := _new_name(statement, index + 1)):
            self.state.rename(name, new)
        elif action == ("SWAP", "WITH"):
            self.state.swap(name, statement.name_at(index + 2)[0])
        elif action == ("APPEND", "FROM"):
            sources = self.state.read([statement.name_at(index + 2)[0]])
            row = self.state.relation(next(iter(sources)))
            self.state.write(self.state.table(name), sources, row)
        elif action[0] == "AS":
            self._resolve("CREATE " + statement.after(1).text, statement.line)
        elif action[0] == "ADD" or action in _RESHAPING:
            table = self.state.table(name)
            if location_tokens(statement):
                self._transfers.external_table(statement, table)
            elif table.created:  # its columns may be others now
                table.columns = None

    def _rename(self, statement: ScriptStatement) -> None:
        index = statement.skip(1, "TABLE")
        while index < len(statement.tokens):
            old, index = statement.name_at(index)
            new, index = statement.name_at(index + 1)
            self.state.rename(old, new)
            index = index + 1 if statement.keyword(index) == "," else len(statement.tokens)

    def _use(self, statement: ScriptStatement) -> None:
        kind = statement.keyword(1) if len(statement.tokens) > 2 else ""
        if kind in ("ROLE", "WAREHOUSE", "SECONDARY"):
            return
        name, _ = statement.name_at(2 if kind in ("DATABASE", "CATALOG", "SCHEMA") else 1)
        if len(name) > 1:
            self.state.database, self.state.schema = name[-2:]
        elif kind == "CATALOG" or (kind != "SCHEMA" and self._platform.use_sets_database):
            self.state.database = name[0]
            self.state.schema = None if kind == "CATALOG" else self._platform.default_schema
        else:
            self.state.schema = name[0]

    def _set(self, statement: ScriptStatement) -> None:
        index = statement.skip(1, "SESSION", "LOCAL")
        if statement.keyword(index) != "SEARCH_PATH":
            self._read_subqueries(statement)
            return
        schemas = [
            self._platform.spell(token.value, quoted=token.kind != "word")
            for token in statement.tokens[index + 2 :]
            if token.kind != "symbol" and token.value not in ("$user", "pg_temp", "pg_catalog")
        ]
        # With several schemas of one's own, only the database knows which has a table.
        simple = schemas and all(schema.lower() == "public" for schema in schemas[1:])
        simple = simple and schemas[0].lower() != "default" and "," not in schemas[0]
        self.state.schema = schemas[0] if simple else None


def _kind_index(statement: ScriptStatement) -> int:
    """The index of the word that says what is created, altered or dropped, such as TABLE."""
    index = 1
    while _TABLE_MODIFIERS.fullmatch(statement.keyword(index)):
        index += 1
    # Platforms have more modifiers than we list, such as MySQL's `ALGORITHM = MERGE`.
    later = statement.find("TABLE", "VIEW", "AS", "ON", "(", "CREATE", start=index)
    if later and statement.keyword(later) in ("TABLE", "VIEW") and _query_start(statement, later):
        return later
    return index


def _new_name(statement: ScriptStatement, start: int) -> Name | None:
    """The name after RENAME, if it is the table's and not a column's. MySQL needs no TO."""
    if statement.keyword(start) in ("TO", "AS"):
        return statement.name_at(start + 1)[0]
    name, end = statement.name_at(start)
    return name if end == len(statement.tokens) else None


def _query_start(statement: ScriptStatement, start: int) -> int | None:
    for index in statement.outermost(start):
        first = statement.keyword(statement.skip(index + 1, "("))
        if statement.keyword(index) == "AS" and first in ("SELECT", "WITH", "FROM", "VALUES"):
            return index + 1
    return None


def _after_column_list(statement: ScriptStatement, start: int) -> int:
    """The index after `(a, b)`, or `start` if no list of bare names stands there."""
    index = start
    while statement.keyword(index) == ("(" if index == start else ","):
        index += 2
    return index + 1 if index > start and statement.keyword(index) == ")" else start


def _bare_create(
    statement: ScriptStatement, modifiers: set[str], start: int, query: int | None
) -> str:
    """A CREATE with only its name, its query and any plain list of columns."""
    name = statement.between(start, _after_column_list(statement, statement.name_at(start)[1]))
    temporary = "TEMPORARY" if modifiers & {"TEMP", "TEMPORARY", "VOLATILE"} else ""
    if query is None:
        if statement.find("AS", "CLONE", "COPY", start=start) and not statement.find("STORED"):
            raise SqlError(f"line {statement.line}: this form of CREATE is not understood")
        return f"CREATE {temporary} TABLE {name}"
    lines = "\n" * (statement.after(query).line - statement.line)
    return f"CREATE {temporary} TABLE {name} AS {lines}{statement.after(query).text}"
