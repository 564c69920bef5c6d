"""What a source is given, and what it returns."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from lineferry.config.recipe import Block
from lineferry.config.settings import Settings
from lineferry.model import Check, Description, Fact, MemoryRecord, Result
from lineferry.naming import Namer
from lineferry.sources.files import File
from lineferry.sources.files.embedded import EmbeddedFiles
from lineferry.sources.memory import Memory
from lineferry.sources.times import Times
from lineferry.summary import Notices, Progress, no_progress

ScopedFact = tuple[str, Fact]
"""The name of a scope, and a fact in it. A scope named after a subject is retired with that."""


def within(scope: str, facts: Iterable[Fact]) -> Iterator[ScopedFact]:
    return ((scope, fact) for fact in facts)


class Recorded(Protocol):
    """What the store holds at this moment, the facts that the source has yielded included."""

    def last_run(self, origin: str) -> str | None:
        """Names the origin's last run, unless something has since overruled a part of it."""

    def scopes_of(self, origin: str) -> list[str]: ...

    def subjects_in(self, scope: str) -> dict[str, int]:
        """The current subjects of a scope, each with the time of its statement."""

    def inventory_of(self, scope: str) -> frozenset[str]:
        """The subjects of its latest inventory, of which another scope may have some by now."""

    def scope_of(self, subject: str) -> str | None:
        """None unless the subject is current."""

    def time_of(self, subject: str) -> int:
        """That of its statement, or 0 unless it is current."""

    def facts_of(self, subject: str) -> tuple[Description, ...]:
        """None at all unless the subject is current."""

    def checks_on(self, tables: Collection[str], *, with_models: bool = False) -> list[Check]:
        """`with_models` adds the checks on the dbt models that build the tables."""

    def last_result(self, check: str) -> Result | None:
        """The latest that is no skip."""

    def has_result(self, check: str, run: str) -> bool: ...


class RetiredEnv(MemoryRecord):
    """A person retired all that was known of an env, whose name is the key."""

    stored_as = "retired env"

    at: int
    """The time of the latest statement that went."""


@dataclass(frozen=True)
class Context:
    settings: Settings
    namer: Namer
    memory: Memory
    recorded: Recorded
    times: Times
    notices: Notices
    progress: Progress
    pipeline_name: str | None = None
    setup: str = ""
    """A digest of all outside the source's options that calls for reading its files again."""
    read_again: bool = False
    """Read even the files that an earlier run has read."""
    stop_if_unchanged: Callable[[object], None] = lambda inputs: None
    """Takes all that the facts depend on, and ends the reading if the last run had the same."""
    destination: str | None = None
    bad_files: dict[str, str] = field(default_factory=dict)
    """The files that the source had to leave out, each with its error."""


@dataclass(frozen=True)
class Reading:
    origin: str
    """Names this source across runs, whichever files it reads today."""
    facts: Iterable[ScopedFact]
    keyless: Collection[str] = ()
    """Datasets that no edge or check may create: models, and whatever the recipe filters out."""
    instances: Mapping[str, str] = field(default_factory=dict)
    """The platform instances within URNs that `context.namer` did not make."""
    has_models: bool = False
    """Transformers work on the source's own datasets if it has any, else on the tables it names."""


@dataclass(frozen=True, kw_only=True)
class Packing:
    """How a source travels through the spool, with its files inside the line."""

    content: Callable[[File, str], Any]
    """The JSON to embed for a file that the named option gave, without what must not travel."""
    config: Callable[[dict[str, Any]], dict[str, Any]] = dict
    """The options without their secrets."""
    accepts: Callable[[Mapping[str, Any]], bool] = lambda config: True
    """Whether an operator hands a source with these options to a shared spool."""
    beside: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By option, the files that are read beside each match of a glob, and the option of each."""


@dataclass(frozen=True)
class Downloading:
    """What a source that reads a service needs, even on a machine without the store."""

    memory: Memory
    reader: str
    """Names whoever the files are for. Each reader gets each file once."""
    notices: Notices
    setup: str
    """All outside the source's options that calls for downloading everything again."""
    anew: bool = False
    progress: Progress = no_progress


@dataclass(frozen=True)
class Download:
    source: Block | None
    """A source of another type that reads the files. None if there is nothing new."""
    files: EmbeddedFiles
    note_read: Callable[[], None]
    """To be called once the files are safe."""


@dataclass(frozen=True, kw_only=True)
class SourceType:
    """All that the rest of lineferry knows of one kind of source."""

    options: type
    read: Callable[[Block, Context], Reading]
    """Does the slow work, such as downloads and decoding, and raises InputError for bad input.

    The facts are then drawn inside the store's transaction, so they must come quickly. That is
    the place to use whatever memory two processes could race for.
    """
    path_options: tuple[str, ...]
    """The options that name files. Each takes one, unless it is among `list_options`."""
    list_options: tuple[str, ...] = ()
    packing: Packing | None = None
    download: Callable[[Block, Downloading], Download] | None = None
    """In place of `packing`, for a source that reads a service. Only its download travels."""
    more_schema: Mapping[str, Any] = field(default_factory=dict)
    """JSON Schemas for what it accepts beyond the fields of `options`, by option."""
