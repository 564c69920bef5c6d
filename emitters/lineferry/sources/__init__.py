"""An adapter turns one tool's output into facts. It knows nothing of DataHub or SQLite.

Each has a function `read(source: Block, context: Context) -> Reading`. That function does the
slow work (downloads, decoding) and raises InputError for bad input. The facts are
then drawn inside the store's transaction, so they must come quickly, and that is the place to
read and write whatever memory two processes could race for.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Protocol, TypeVar

from lineferry.config.settings import Settings
from lineferry.model import Fact
from lineferry.naming import Namer
from lineferry.summary import Notices, Progress

T = TypeVar("T")


class Memory(Protocol):
    """What an adapter keeps between runs, for one destination. It is saved with the facts."""

    def recall(self, key: str, kind: type[T]) -> T | None: ...

    def remember(self, key: str, value: object, *, lasting: bool = True) -> None:
        """What is not `lasting` is forgotten after the retention period."""


@dataclass(frozen=True)
class Context:
    settings: Settings
    namer: Namer
    memory: Memory
    notices: Notices
    progress: Progress
    pipeline_name: str | None = None
    read_again: bool = False
    """Read even the files that an earlier run has read."""
    stop_if_unchanged: Callable[[object], None] = lambda inputs: None
    """Takes all that the facts depend on, and ends the reading if the last run had the same."""


@dataclass(frozen=True)
class Reading:
    origin: str
    """Names this source across runs, whichever files it reads today."""
    facts: Iterable[Fact]
    keyless: Collection[str] = ()
    """Datasets that no edge or check may create: models, and whatever the recipe filters out."""
    has_models: bool = False
    """Transformers work on the source's own datasets if it has any, else on the tables it names."""
