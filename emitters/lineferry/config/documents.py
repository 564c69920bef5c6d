"""Reads a YAML file that a person wrote, and checks it against typed options.

Most queries read no such file, so the libraries are imported where they are used.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import msgspec.inspect

from lineferry.errors import InputError

MAX_BYTES = 4 * 2**20
MAX_VALUES = 200_000
MAX_DEPTH = 50

T = TypeVar("T")
Words = list[str] | str
"""An option that takes a list, or a single word in place of one."""


class Options(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A block of options. `__post_init__` tidies values and raises ValueError for bad ones."""


def listed(words: Words) -> list[str]:
    return [words] if isinstance(words, str) else words


def read_yaml(path: Path) -> dict[str, Any]:
    """The file's top-level mapping as it is written."""
    from lineferry.config.yaml_parsing import parse_yaml

    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB. Check that it is the right file.")
    try:
        documents = parse_yaml(data, path)
    except RecursionError:
        raise InputError(f"{path} is nested over {MAX_DEPTH} levels deep. Flatten it.") from None
    if len(documents) > 1:
        raise InputError(f"{path} holds {len(documents)} YAML documents. Give each its own file.")
    if documents and not isinstance(documents[0], dict):
        raise InputError(f"{path} must hold `key: value` lines. Check that it is the right file.")
    return documents[0] if documents else {}


def resolve(document: Mapping[str, Any], file: str) -> dict[str, Any]:
    """The document with variables filled in and valueless keys left out."""
    # YAML's anchors let a small file stand for an endless one.
    budget = iter(range(MAX_VALUES))

    def walk(value: Any, place: str, depth: int) -> Any:
        if next(budget, None) is None or depth > MAX_DEPTH:
            raise InputError(
                f"{file} has over {MAX_VALUES:,} values or {MAX_DEPTH} levels. Check its anchors."
            )
        if isinstance(value, Mapping):
            return {
                key: walk(item, f"{place}.{key}", depth + 1)
                for key, item in value.items()
                if item is not None
            }
        if isinstance(value, list):
            return [walk(item, f"{place}[{n}]", depth + 1) for n, item in enumerate(value)]
        return _expand(value, f"{file}, {place[1:]}") if isinstance(value, str) else value

    resolved: dict[str, Any] = walk(document, "", 0)
    return resolved


def _expand(text: str, place: str) -> str:
    """Fill in the variables. As in DataHub, a bare `$NAME` counts only at the start, if set."""
    braced = "${" in text
    if not braced and not text.startswith("$"):
        return text
    import expandvars

    try:
        return str(expandvars.expand(text, nounset=True))
    except expandvars.ExpandvarsException as error:
        if not braced:
            return text
        if isinstance(error, expandvars.UnboundVariable):
            name = str(error.args[0]).partition(":")[0]
            raise InputError(
                f"{place}: the variable {name} is not set. "
                f"Export it, or write ${{{name}:-default}}."
            ) from None
        raise InputError(f"{place}: write a variable as ${{NAME}} or ${{NAME:-default}}.") from None


def parse_options(raw: object, kind: type[T], *, file: str, place: str = "") -> T:
    """Check `raw`, which stands at `place` in `file`, and return it as a `kind`."""
    try:
        # Not strict, because a variable always gives text: "30" must pass for 30.
        return msgspec.convert(raw, kind, strict=False)
    except msgspec.ValidationError as error:
        cause, _, path = str(error).partition(" - at `$")
        place = (place + path.rstrip("`")).lstrip(".")
        where = f"{file}, {place}" if place else file
        raise InputError(f"{where}: {_explain(cause, kind)}") from None


def suggest(word: str, choices: list[str]) -> str:
    """A sentence that offers the choice nearest to `word`, or else all of a few."""
    import difflib

    if close := difflib.get_close_matches(word.lower(), choices, n=1):
        return f"Did you mean `{close[0]}`?"
    if len(choices) <= 12:
        return f"Use one of: {', '.join(choices)}."
    return "Remove it, or look its name up in the recipe and settings reference."


def _explain(cause: str, kind: type) -> str:
    """msgspec's message about a value of `kind`, in plain words and with a remedy."""
    types = _types_within(msgspec.inspect.type_info(kind))
    if unknown := re.fullmatch("Object contains unknown field `(.*)`", cause, re.DOTALL):
        structs = (each for each in types if isinstance(each, msgspec.inspect.StructType))
        names = sorted({field.encode_name for each in structs for field in each.fields})
        if unknown[1] in names:
            import difflib

            others = [name for name in names if name != unknown[1]]
            near = difflib.get_close_matches(unknown[1], others, n=1, cutoff=0.85)
            hint = f", or write `{near[0]}`" if near else ""
            return f"the option `{unknown[1]}` does not belong here. Check its indentation{hint}."
        return f"there is no option `{unknown[1]}`. {suggest(unknown[1], names)}"
    if missing := re.fullmatch("Object missing required field `(.*)`", cause):
        return f"the option `{missing[1]}` is missing. Add it."
    if invalid := re.fullmatch("Invalid enum value '(.*)'", cause):
        literals = (each for each in types if isinstance(each, msgspec.inspect.LiteralType))
        if words := sorted({str(value) for each in literals for value in each.values}):
            return f"it cannot be `{invalid[1]}`. {suggest(invalid[1], words)}"
    if cause.startswith("Expected `"):
        cause = cause.replace(" | null", "")
        for name, plain in {"`object`": "a mapping", "`array`": "a list", "`str`": "text"}.items():
            cause = cause.replace(name, plain)
        # YAML takes a bare 2026, no or 2026-01-15 for something other than text.
        needs_quotes = re.fullmatch(r"Expected text, got `(int|float|bool|date.*)`", cause)
        return (
            f"e{cause[1:]}. {'Put the value in quotes' if needs_quotes else 'Correct the value'}."
        )
    return cause if cause.endswith((".", "?")) else f"{cause}."


def _types_within(info: msgspec.inspect.Type) -> Iterator[msgspec.inspect.Type]:
    yield info
    match info:
        case msgspec.inspect.StructType():
            for field in info.fields:
                yield from _types_within(field.type)
        case msgspec.inspect.UnionType():
            for member in info.types:
                yield from _types_within(member)
        case msgspec.inspect.CollectionType():
            yield from _types_within(info.item_type)
        case msgspec.inspect.DictType():
            yield from _types_within(info.value_type)
