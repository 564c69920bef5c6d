"""Takes secrets out of text that is about to be logged, stored or sent."""

import re
from collections.abc import Iterable

HIDDEN = "***"

_KEYS = ("access", "api", "master", "symmetric", "account")
_PLAIN_WORDS = ("password", "passwd", "pwd", "secret", "token", "credential")
_WORDS = (*_PLAIN_WORDS, *(f"{kind}{gap}key" for kind in _KEYS for gap in ("", "_", ".")))
_SECRET = f"(?:{'|'.join(map(re.escape, _WORDS))})"
_PASSWORD_IN_URL = re.compile(r"(://[^\s/:@'\"]*:)(?!\d+/)[^\s'\"]{1,256}@")
_PARAMETER = re.compile(rf"([?;&]\w{{0,40}}?{_SECRET}\w{{0,40}}=)[^\s;&'\"]+", re.I)
_LITERAL = re.compile(rf"({_SECRET}\w{{0,40}}(?:\s*=>?\s*|\s+)')[^']*'", re.I)
_SETTING = re.compile(rf"""({_SECRET}\w{{0,40}}["']?\s*[=:]\s*["']?)[^\s,;&)"']+""", re.I)
_LOGIN = re.compile(
    r"""(?<=://)
    (?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://)  # On Azure, it would be a container.
    (?: [^\s/]* | [^\s/:]*:(?!\d+\b)[^/\n]* )@          # A password may hold spaces.
    """,
    re.VERBOSE | re.IGNORECASE,
)


def without_secrets(text: str, secrets: Iterable[str | None]) -> str:
    """Hide each secret where it stands as a word, the longest first, as it may hold another."""
    known = sorted(filter(None, secrets), key=len, reverse=True)
    if not known:
        return text
    return re.sub(rf"(?<!\w)(?:{'|'.join(map(re.escape, known))})(?!\w)", HIDDEN, text)


def without_logins(text: str) -> str:
    """`postgres://me:secret@host/db` is `postgres://host/db`, wherever it stands in the text."""
    return _LOGIN.sub("", text)


def masked(text: str) -> str:
    return _SETTING.sub(rf"\1{HIDDEN}", masked_literals(text))


def masked_literals(text: str) -> str:
    """SQL stays valid: in `a.token = b.token` there is nothing to hide."""
    text = _PARAMETER.sub(rf"\1{HIDDEN}", _PASSWORD_IN_URL.sub(rf"\1{HIDDEN}@", text))
    return _LITERAL.sub(rf"\1{HIDDEN}'", text)


def may_hold_a_secret(text: str) -> bool:
    """Plain searches are many times quicker than one pattern of all the words."""
    lower = text.lower()
    if any(word in lower for word in _PLAIN_WORDS):
        return True
    if any(part.rstrip("_.").endswith(_KEYS) for part in lower.split("key")[:-1]):
        return True
    return "@" in text and _PASSWORD_IN_URL.search(text.replace("\\/", "/")) is not None
