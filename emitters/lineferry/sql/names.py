"""Names of tables and storage locations."""

import re

from sqlglot import exp

from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import Name

_STORAGE_URI = re.compile(r"(s3[an]?|gs|gcs|r2|oss|abfss?|wasbs?|az|azure|hdfs)://\S", re.I)
_QUERY_STRING = re.compile(r"\?\w+=.*", re.S)
_PASSWORD = re.compile(r"(?<=://)[^/@:]*:[^@]*@")
_FILE = re.compile(r".*\.(csv|tsv|parquet|json|jsonl|ndjson|xlsx|avro)(\.gz|\.zst)?", re.I)
_OTHER_STRINGS = (exp.Heredoc, exp.National, exp.RawString)
_PLAIN_NAME = re.compile(r"[\w$#*. -]{1,300}")
_NAME_PART = re.compile(r'"((?:[^"]|"")*)"|`([^`]*)`|([^."`]+)')


def storage_uri(text: str) -> str | None:
    """The text, less any credentials, if it names a place in an object store."""
    if not _STORAGE_URI.match(text):
        return None
    return _PASSWORD.sub("", _QUERY_STRING.sub("", text), count=1)


def is_file(name: Name, platform: DialectRules) -> bool:
    """Whether this is DuckDB's `'orders.csv'` or Spark's ``delta.`/data/orders` ``."""
    last = name[-1]
    if "://" in last or last.startswith(("/", "dbfs:/")):
        return True
    return platform.reads_files and _FILE.fullmatch(last) is not None


def name_in_text(text: str, platform: DialectRules) -> Name:
    """The name in a string such as `'db."Schema".t'`."""
    return tuple(
        platform.spell(bare, quoted=False) if bare else quoted.replace('""', '"') or ticked
        for quoted, ticked, bare in _NAME_PART.findall(text)
    )


def table_name(table: exp.Expr, platform: DialectRules) -> Name | None:
    """The name in a table node; None if it holds a function, a stage or a variable."""
    this = table.this
    if isinstance(this, exp.Func) and (text := _identifier_text(this)):
        return name_in_text(text, platform) or None
    if isinstance(this, exp.Parameter) and platform.hash_marks_temporary:
        return (f"@{this.name}",)
    nodes = [table.args.get("catalog"), table.args.get("db")]
    nodes += this.flatten() if isinstance(this, exp.Dot) else [this]
    if type(nodes[-1]) is not exp.Identifier:
        return None
    parts: list[str] = []
    for node in nodes:
        if type(node) is exp.Identifier:
            parts.append(platform.spell(node.name, quoted=bool(node.args.get("quoted"))))
        elif isinstance(node, exp.Expr):
            if not (text := _identifier_text(node)):
                return None
            parts += name_in_text(text, platform)
    if nodes[1] == "":  # `db..t` leaves out the default schema
        parts.insert(1, platform.default_schema)
    if this.args.get("temporary") or this.args.get("global_"):
        parts[-1] = f"#{parts[-1]}"
    return platform.without_version(tuple(parts))


def shown(*parts: str) -> str:
    """A name for a message. An odd one is left out: it may be a literal in the wrong quotes."""
    dotted = ".".join(parts)
    return dotted if _PLAIN_NAME.fullmatch(dotted) else "(an unusual name)"


def constant_text(node: exp.Expr | None) -> str | None:
    """The value of a string, or of strings joined with `||`."""
    if node is None:
        return None
    parts = list(node.flatten()) if isinstance(node, exp.DPipe) else [node]
    if all(part.is_string or isinstance(part, _OTHER_STRINGS) for part in parts):
        return "".join(part.name for part in parts)
    return None


def identifier_argument(call: exp.Expr) -> exp.Expr | None:
    """The `x` of `IDENTIFIER(x)`, whose node differs between sqlglot's versions."""
    if call.key == "dynamicidentifier":
        return next(call.iter_expressions(), None)
    if isinstance(call, exp.Anonymous) and call.name.lower() == "identifier":
        return next(iter(call.expressions), None)
    return None


def _identifier_text(call: exp.Expr) -> str | None:
    return constant_text(identifier_argument(call))
