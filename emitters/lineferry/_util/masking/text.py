"""What a secret looks like in a message, a URI or a connection string.

The patterns are compiled on first use, which most processes never come to.
"""

import re
from collections.abc import Iterable, Iterator

from stringzilla import contains

HIDDEN = "***"

Span = tuple[int, int]

_KEYS = ("access", "api", "master", "symmetric", "account", "private", "encryption")
# Each stem costs a pass over all of a dbt project's text. Only where one is found is the text
# searched for its pattern. Some encoders of JSON write `=` as \u003d, and `&` as \u0026.
_SIGNS = {
    **{word: word for word in ("secret", "token", "bearer", "authorization", "hooks.slack", "pwd")},
    "pass": "passw|passphrase",
    "denti": "credential|identified",
    "sig": r"sig(?:nature)?(?:=|\\u003d)",
    "key": rf"key(?:=|\\u003d|{'|'.join(f'(?<={k}key)|(?<={k}[_. -]key)' for k in _KEYS)})",
}
_ABOUT_A_SECRET = "type|count|name|id|ids|at|date|length|file|path|url|arn|policy|required|changed"
# `token` must end a name, as so many columns begin with it: `token_count`, `token_address`.
_NAME = rf"""(?:
    (?:passw(?:or)?d|passphrase|secret|credential)(?:s|key|\d+)?
    (?:(?![\w-]{{0,40}}?_(?:{_ABOUT_A_SECRET})\b)_\w{{1,40}})?
  | pwd | token | (?:{"|".join(_KEYS)})[_.-]?key(?:_id)?
)(?!\w)"""

_PASSWORD_IN_URL = r"""://[^\s/:@'"]*:(?!\d+[/?])([^\s'"]{1,256})@"""
_VALUE = r"""(?!\$\{|\{\{|%\(|%s\b|[ne]')(\{[^{}\n]*\}|[^\s;&'"\\]*[^\s;&'"\\,)])"""
_QUOTED = r"""[ne]?(?:\\'(.*?)\\'|\\"(.*?)\\"|''([^']+)''|'((?:[^'\n]|'')*)'|"([^"\n]*)")"""
# A sentence, as in "Token: the user's session"; a threshold; the other side of a join.
_NO_SECRET = rf"[a-z]+,?[ ][a-z(]|[>=:]|(?:\d{{1,3}}|null|none|true|false)\b|\w+\.\w*?{_NAME}"

# These cannot be taken for anything else, so they hold in a name too.
_IN_URIS = (
    _PASSWORD_IN_URL,
    rf"""[?&;][\w.-]{{0,40}}?{_NAME}=([^\s;&'"\\]*[^\s;&'"\\,)])""",
    r"[?&;](?:sig|(?:x-\w+-)?signature)=([\w%+/=.~-]+)",
    r"[?&]key=([\w-]{20,})",
    r"hooks\.slack\.com/\w+/([\w/-]+)",
)
_IN_SETTINGS = (
    *_IN_URIS,
    r"^sig=([\w%+/=.~-]+)",
    rf"""{_NAME}={_VALUE}""",
    rf"""{_NAME}(?:\\?["'])?\s*(?:=>?|:=?)\s*{_QUOTED}""",
    r"""authorization\W{1,6}(?:bearer|basic|token)[ ]+([\w+/=.~-]+)""",
    r"\bbearer[ ]+(?!(?-i:[A-Z]?[a-z]{1,14})(?![\w+/=~-]|\.\w))([\w+/=.~-]{5,}(?<!\.))",
    r"-----BEGIN[ A-Z]*PRIVATE[ ]KEY-----([^-]+)",
)
_IN_PROSE = (
    *_IN_SETTINGS,
    rf"""{_NAME}["']?[ ]*(?:=>?|:)[ ]*(?!{_NO_SECRET}){_VALUE}""",
    rf"""(?:{_NAME}(?:\s+as)?|identified\s+(?:with\s+\S+\s+)?by)\s+{_QUOTED}""",
    rf"""(?-i:IDENTIFIED[ ]BY)[ ](?!password\b){_VALUE}""",
    rf"""--[\w-]{{0,20}}?{_NAME}[ ](?!-){_VALUE}""",
)
_LOGIN = r"""(?<=://)
    (?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://)  # On Azure, it would be a container.
    (?: [^\s/]* | [^\s/:]*:(?!\d+\b)[^/\n]* )@          # A password may hold spaces.
"""
_FLAGS = re.IGNORECASE | re.VERBOSE


def masked(text: str) -> str:
    """A message or a description, without the secrets that it quotes."""
    return hide(text, secrets_in_prose(text)) if may_hold_a_secret(text) else text


def masked_name(name: str) -> str:
    """A name or a URI without its password and secret parameters. All else identifies it."""
    if not may_hold_a_secret(name):
        return name
    parts = name.split(",") if name.startswith("urn:") else [name]
    return ",".join(hide(part, _found(_IN_URIS, part)) for part in parts)


def without_secrets(text: str, secrets: Iterable[str | None]) -> str:
    """Hide each secret where it stands as a word, the longest first, as it may hold another."""
    known = sorted(filter(None, secrets), key=len, reverse=True)
    if not known:
        return text
    return re.sub(rf"(?<!\w)(?:{'|'.join(map(re.escape, known))})(?!\w)", HIDDEN, text)


def without_logins(text: str) -> str:
    """`postgres://me:secret@host/db` is `postgres://host/db`, wherever it stands in the text."""
    return re.sub(_LOGIN, "", text, flags=_FLAGS)


def may_hold_a_secret(text: str) -> bool:
    """False only if no masking would change `text`, or the JSON that it is.

    Plain searches are many times quicker than the patterns, and StringZilla's than `in`.
    """
    lower = text.lower()
    encoded = lower.encode(errors="replace")
    for stem, pattern in _SIGNS.items():
        if contains(encoded, stem) and re.search(pattern, lower):
            return True
    return "@" in text and re.search(_PASSWORD_IN_URL, text.replace("\\/", "/")) is not None


def names_a_secret(name: str) -> bool:
    """True of `apiKey`, `DB_PASSWORD` and `fs.s3a.secret.key`."""
    return (
        re.search(rf"{_NAME}(?:\.key)?$|\.account\.key\.|^authorization$", name, _FLAGS) is not None
    )


def secrets_in_settings(text: str) -> Iterator[Span]:
    """The secrets in what may be a connection string, a URI, a header or JSON."""
    return _found(_IN_SETTINGS, text)


def secrets_in_prose(text: str) -> Iterator[Span]:
    return _found(_IN_PROSE, text)


def hide(text: str, spans: Iterable[Span]) -> str:
    """`text` with one mark for each span, or for each run of spans that overlap."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], HIDDEN]
        done = max(done, end)
    return "".join([*pieces, text[done:]])


def _found(patterns: Iterable[str], text: str) -> Iterator[Span]:
    for pattern in patterns:
        for match in re.finditer(pattern, text, _FLAGS):
            group = match.lastindex or 0
            if match[group] and not _is_partition(text, match.start()):
                yield match.span(group)


def _is_partition(text: str, position: int) -> bool:
    """Whether the `name=` here is a folder, as in `s3://lake/token=eth/`."""
    before = text[max(position - 60, 0) : position]
    return bool(re.search(r"/\w*$", before) and re.match(r"\w+=", text[position : position + 60]))
