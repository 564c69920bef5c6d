"""What only a scan's log tells: its errors, its files, and the checks that Soda left out."""

import re
from collections.abc import Iterable, Iterator, Sequence

from lineferry._util.masking import HIDDEN
from lineferry._util.text import shortened
from lineferry.sources.soda.definitions import parse_header
from lineferry.sources.soda.scans import Scan

_MAX_LENGTH = 400
_SHOWN_ERRORS = 3

_NOT_EVALUATED = re.compile(r"( +)(.*?)(?: \[[^\[\]]+\.ya?ml\])? \[NOT EVALUATED\]", re.DOTALL)
_BLOCK_TITLE = re.compile(r"    (\S.*) in \S+")
_READ_FILE = re.compile(r'Reading SodaCL file "(.+)"')
_ABSENT_PATH = re.compile(r'Path "(.+)" does not exist')
_OF_ONE_CHECK = ("Query execution error", "Metrics '", "Evaluation of check", "Cannot evaluate")

_QUERY_ERROR = re.compile(r"(Query execution error in )(?:\d+\.)?(.*?: )(.*)")
_CONNECTION_ERROR = re.compile(r"Could not connect to (?:data source )?[\"'][^\"']*[\"']", re.I)
_CONNECTION_CAUSE = re.compile(
    r"(?:password )?authentication failed|access denied|permission denied|connection refused"
    r"|timed out|timeout expired|could not translate host name|does not exist|could not set lock",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"""(?<!\w)(['"])(.*?)(?:\1(?!\w)|$)""")
_PRIVATE = re.compile(
    r"""\b[a-z][a-z0-9+.-]{0,30}://[^\s"']+
      | \b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?
      | (?P<label>(?:password|secret|token|key|host|server|user)\w{0,30}\s?=\s?
                 | \b(?:server\ at|server\ on|host\ name)\ )(?:"[^"]*"|'[^']*'|\S+)
      | (?P<opening>\bvalue:\ |\bbut\ was\ |\badd\ variables\ |\bcannot\ be\ cast\ to\ \w+:\ ).*
    """,
    re.IGNORECASE | re.VERBOSE,
)


def errors_in(scan: Scan) -> list[str]:
    """Each error once, on one line, and fit to leave the machine."""
    if scan.live and not scan.logs:
        return scan.live.errors
    lines = (line for line in scan.logs or () if line.level.lower() == "error")
    return list(dict.fromkeys(safe_message(line.message or "") for line in lines))


def safe_message(message: str) -> str:
    """The error's first line, without the hosts, credentials and values that drivers quote."""
    if refused := _CONNECTION_ERROR.match(message):
        cause = _CONNECTION_CAUSE.search(message)
        return f"{refused[0]}: {cause[0].lower() if cause else 'see the log of the scan'}"
    first, _, rest = message.strip().partition("\n")
    if query := _QUERY_ERROR.match(first):
        first = query[1] + query[2] + without_values(query[3], _statement_in(rest))
    elif first.startswith("Evaluation of check"):
        check, failed, why = first.partition(" failed: ")
        first = check + failed + without_values(why, check)
    return _PRIVATE.sub(_hide, shortened(first, _MAX_LENGTH)).strip()


def without_values(text: str, sql: str) -> str:
    """The text with each quoted part hidden, unless it stands in the SQL and so is a name."""
    known = re.sub(r'["`]', "", sql).lower()
    return _QUOTED.sub(lambda found: found[0] if found[2].lower() in known else HIDDEN, text)


def is_of_one_check(error: str) -> bool:
    """Whether the error shows up as a check that was not evaluated, and so has a known table."""
    return error.startswith(_OF_ONE_CHECK) and ".for_each_dataset_" not in error


def explain(errors: Sequence[str], table: str, lines: Iterable[str] = ()) -> str:
    """The few errors that best say why the checks `lines` on `table` have no result."""
    causes = [error for error in errors if not error.startswith("Metrics '")] or errors
    named = re.compile(rf"\.{re.escape(table.lower())}[.\[]")
    own = [error for line in lines for error in causes if f"[{line}]" in error]
    own += [error for error in causes if named.search(re.sub(r'["`]', "", error.lower()))]
    return "; ".join(list(dict.fromkeys(own or causes))[:_SHOWN_ERRORS])


def files_in(scan: Scan) -> Iterator[str]:
    """The files that the log names. Some may be configuration files."""
    for line in scan.logs or ():
        if line.location and line.location.file_path:
            yield line.location.file_path
        elif found := _READ_FILE.match(line.message or ""):
            yield found[1]


def absent_paths_in(scan: Scan) -> list[str]:
    """The checks files or folders that the scan was given and could not find."""
    matches = (_ABSENT_PATH.match(line.message or "") for line in scan.logs or ())
    return [found[1] for found in matches if found]


def not_evaluated_in(scan: Scan) -> Iterator[tuple[str | None, str]]:
    """The table, as typed, and the name of each check that the closing summary lists so."""
    table = None
    for line in scan.logs or ():
        message = line.message or ""
        if message.endswith("[NOT EVALUATED]"):
            if found := _NOT_EVALUATED.fullmatch(message):
                yield table if len(found[1]) > 4 else None, found[2]
        elif not message.endswith("ED]") and (title := _BLOCK_TITLE.fullmatch(message)):
            table, _ = parse_header(f"checks for {title[1]}")


def _statement_in(text: str) -> str:
    """The SQL that Soda appends to a driver's message."""
    start = re.search(r"^\s*(?:select|with)\b", text, re.IGNORECASE | re.MULTILINE)
    return text[start.start() :] if start else ""


def _hide(found: re.Match[str]) -> str:
    return (found["label"] or found["opening"] or "") + HIDDEN
