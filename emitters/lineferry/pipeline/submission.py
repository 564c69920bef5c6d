"""What `submit` takes: a source, with all that its recipe says about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from lineferry.config.recipe import Block, Recipe
from lineferry.sources import Context, Reading
from lineferry.sources.registry import source_of
from lineferry.summary import Notices


@dataclass(frozen=True)
class Submission:
    read: Callable[[Context], Reading]
    notices: Notices = field(default_factory=Notices)
    pipeline_name: str | None = None
    transformers: Sequence[Block] | None = None
    """None if no recipe stands behind it. It then says nothing about a recipe's labels."""
    subscribes: bool = True
    """Whether the scopes that it speaks of go to the destination from now on."""

    @classmethod
    def of(cls, recipe: Recipe, notices: Notices | None = None) -> "Submission":
        read = partial(source_of(recipe.source).read, recipe.source)
        return cls(read, notices or Notices(), recipe.pipeline_name, recipe.transformers)
