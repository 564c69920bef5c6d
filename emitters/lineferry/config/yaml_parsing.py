"""Parses YAML, and explains what is wrong with it."""

from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml

from lineferry.errors import InputError


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        # PyYAML would keep the last of two equal keys without a word.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"`{key.value}` is given twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml(data: bytes, path: Path) -> list[Any]:
    """The documents in the file at `path`, without the empty ones."""
    try:
        return [each for each in yaml.load_all(data, _Loader) if each is not None]
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a token.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}. {_remedy(error, data)}.") from None
    except yaml.YAMLError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}. Put the value in quotes.") from None


def _remedy(error: yaml.MarkedYAMLError, data: bytes) -> str:
    if "\\t" in str(error.problem):
        return "Indent with spaces, not tabs"
    if any(line.startswith(b"```") for line in data.splitlines()):
        return "Remove the Markdown fence, which is each line that starts with ```"
    if "\N{NO-BREAK SPACE}".encode() in data:
        return "The file has no-break spaces, as text from a web page may; make them plain ones"
    return "Mend the YAML"
