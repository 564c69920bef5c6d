"""The entries under `alerts` in the settings: where each channel leads, and what it hears of."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import unquote, urlsplit

from msgspec import Meta, field

from lineferry.config.documents import Options, Words, listed, suggest
from lineferry.config.server import Server
from lineferry.errors import InputError

_OUTCOMES = ("fail", "error", "warn", "silent")
_SMTP_PORTS = {"starttls": 587, "tls": 465, "none": 25}
# A member's id starts with U or W, and a user group's with S. Slack ignores a name.
_MENTION = re.compile(
    r"(?:<@|<!subteam\^|@)?([UWS][A-Z0-9]{2,})(?:\|[^>]*)?>?|(?:<!|@)?(here|channel)>?"
)
_ADDRESS = r"[!#-'*+\-./0-9=?A-Z^-~]+@[A-Za-z0-9.-]+"
_MAILBOX = rf"{_ADDRESS}|[^<>@,;:\"()\\\x00-\x1f\x85\u2028\u2029]*<{_ADDRESS}>"


class Route(Options, kw_only=True, tag_field="type"):
    name: str | None = None
    """Shown in summaries. A channel with a name keeps its waiting alerts when you change its URL or
    recipients."""
    tables: Words = []
    """Patterns for the tables to hear of. Default: all."""
    tags: Words = []
    """Patterns for the tags of the table, or of the task or DAG that the check's pipeline names."""
    owners: Words = []
    """Patterns for the owners of the table, or of that task or DAG."""
    outcomes: Words = field(default_factory=lambda: ["fail", "error"])
    """Any of `fail`, `error`, `warn` and `silent`."""
    timeout_sec: Annotated[float, Meta(gt=0, le=3600)] = 10
    """How long to wait for one attempt."""

    def __post_init__(self) -> None:
        if not self.outcomes:
            raise ValueError(f"`outcomes` is empty. Use any of: {', '.join(_OUTCOMES)}.")
        for outcome in listed(self.outcomes):
            if outcome not in _OUTCOMES:
                hint = suggest(outcome, list(_OUTCOMES))
                raise ValueError(f"`outcomes` cannot hold `{outcome}`. {hint}")

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def destination(self) -> object:
        """Who reads it. This may be secret, so only its digest is stored."""
        raise NotImplementedError

    @property
    def secrets(self) -> list[str | None]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name or ''})"


class Slack(Route, kw_only=True, tag="slack"):
    webhook_url: str
    """The URL of an incoming webhook."""
    group_by_cause: bool = True
    """Leave out failures whose cause the channel has heard of."""
    mentions: dict[str, Words] = {}
    """For each owner, the Slack ids to mention."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.mentions = {
            owner: [_as_mention(owner, each) for each in listed(whom)]
            for owner, whom in self.mentions.items()
        }
        self.webhook_url = _checked_url("webhook_url", self.webhook_url)

    @property
    def destination(self) -> object:
        return _without_login(self.webhook_url)

    @property
    def secrets(self) -> list[str | None]:
        return _secrets_in(self.webhook_url)


class Webhook(Route, kw_only=True, tag="webhook"):
    url: str
    """Where to post each alert, as JSON."""
    headers: dict[str, str] = {}
    """Headers to send with each request."""
    ca_certificate_path: str | None = None
    """The certificate authority to trust."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.url = _checked_url("url", self.url)
        self.headers = Server(server=self.url, extra_headers=self.headers).extra_headers
        _check_certificate(self.ca_certificate_path)

    @property
    def destination(self) -> object:
        return _without_login(self.url)

    @property
    def secrets(self) -> list[str | None]:
        return [*_secrets_in(self.url), *self.headers.values()]


class Email(Route, kw_only=True, tag="email"):
    host: str
    """The SMTP server."""
    sender: str = field(name="from")
    """The sender's address."""
    to: Words
    """The recipients."""
    security: str = "starttls"
    """`starttls`, `tls` or `none`."""
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    """Default: 587 for `starttls`, 465 for `tls` and 25 for `none`."""
    username: str | None = None
    """The SMTP login."""
    password: str | None = None
    """Its password."""
    ca_certificate_path: str | None = None
    """The certificate authority to trust."""
    group_by_cause: bool = True
    """Leave out failures whose cause the recipients have heard of."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not re.fullmatch(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*", self.host):
            raise ValueError("`host` must be a name such as smtp.example.com; `port` stands apart.")
        if self.security not in _SMTP_PORTS:
            raise ValueError(f"`security` must be one of: {', '.join(_SMTP_PORTS)}.")
        self.port = self.port or _SMTP_PORTS[self.security]
        self.to = [part.strip() for each in listed(self.to) for part in each.split(",")]
        for address in (self.sender, *(self.to or [""])):
            if not re.fullmatch(_MAILBOX, address):
                raise ValueError(f"{address!r} is no address. Write it like team@example.com.")
        self._check_login()
        _check_certificate(self.ca_certificate_path)

    def _check_login(self) -> None:
        if bool(self.username) != bool(self.password):
            raise ValueError("`username` and `password` go together. Give both or neither.")
        if not f"{self.username}{self.password}".isascii():
            raise ValueError("an SMTP login must be ASCII. Use an app password.")
        if self.password and self.security == "none":
            raise ValueError("the password would travel in the clear. Use `security: starttls`.")

    @property
    def destination(self) -> object:
        return sorted(address.lower() for address in listed(self.to))

    @property
    def secrets(self) -> list[str | None]:
        return [self.password]


class SqlLog(Route, kw_only=True, tag="sql"):
    url: str
    """The database, as SQLAlchemy takes it. Needs the extra `sql-log` and the database's driver."""
    table: str = "lineferry_failures"
    """The log's table: a name, or `schema.name`."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.url = self.url.strip()
        if not re.match(r"[\w+]+://", self.url):
            raise ValueError("`url` must be like postgresql://user:password@host/database.")
        if _without_login(self.url) != re.sub("://[^@]*@", "://", self.url, count=1):
            raise ValueError("`url` has two `@`. In a password, write it as %40.")
        if not re.fullmatch(r"(\w+\.)?\w+", self.table):
            raise ValueError("`table` must be a name or `schema.name`, of letters, digits and `_`.")

    @property
    def destination(self) -> object:
        return [_without_login(self.url).partition("?")[0], self.table]

    @property
    def secrets(self) -> list[str | None]:
        found = re.findall(r"(?i)://[^:/@]*:(.*)@|(?:password|pwd|secret|token)=([^&;]+)", self.url)
        return [self.url, *(form for pair in found for e in pair for form in (e, unquote(e)))]


AnyRoute = Slack | Email | SqlLog | Webhook


def check_types(document: Mapping[str, Any], file: str) -> None:
    """Refuse an entry of an unknown type. The decoder would too, without naming the known ones."""
    entries, types = document.get("alerts"), ["slack", "email", "sql", "webhook"]
    for number, entry in enumerate(entries if isinstance(entries, list) else ()):
        if isinstance(entry, dict) and entry.get("type") not in types:
            hint = suggest(str(entry.get("type", "")), types)
            raise InputError(f"{file}, alerts[{number}]: its `type` is missing or unknown. {hint}")


def check_names(entries: Sequence[AnyRoute]) -> None:
    """Refuse two entries of one name that lead to different places."""
    first_called: dict[str, AnyRoute] = {}
    for entry in entries:
        first = first_called.setdefault(entry.name, entry) if entry.name else entry
        if (first.type, first.destination) != (entry.type, entry.destination):
            raise ValueError(
                f"two alerts called `{entry.name}` lead to different places. Rename one."
            )


def _as_mention(owner: str, given: str) -> str:
    if not (found := _MENTION.fullmatch(given.strip())):
        raise ValueError(
            f"`mentions` has {given!r} for {owner}, but Slack mentions only by id. Give a member's "
            "id such as U024BE7LH, a user group's such as SAZ94GDB8, `here` or `channel`."
        )
    if found[2]:
        return f"<!{found[2]}>"
    return f"<!subteam^{found[1]}>" if found[1].startswith("S") else f"<@{found[1]}>"


def _checked_url(option: str, url: str) -> str:
    try:
        Server(server=url)
    except ValueError:
        raise ValueError(
            f"`{option}` must be a URL that starts with https:// or http://."
        ) from None
    return url.strip()


def _check_certificate(path: str | None) -> None:
    if path and not Path(path).is_file():
        raise ValueError(f"`ca_certificate_path` names {path}, which is no file. Check the path.")


def _without_login(url: str) -> str:
    over_http = url.lower().startswith("http")
    return re.sub("://[^/]*@" if over_http else "://[^?]*@", "://", url, count=1)


def _secrets_in(url: str) -> list[str | None]:
    parts = urlsplit(url)
    return [url, parts.path.strip("/"), parts.query, parts.password]
