"""Rewrites the generated parts of the reference from the code: `make reference`.

A part lies between `<!-- generated: NAME -->` and `<!-- end -->`, and PARTS says what makes it.
"""

import ast
import inspect
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, get_args

import click
import msgspec
from msgspec import inspect as types

import lineferry
from lineferry.cli import main
from lineferry.cli.examples import EXAMPLES
from lineferry.config.alerts import AnyRoute, Route
from lineferry.config.monitors import MonitorOptions
from lineferry.config.recipe import FileSink
from lineferry.config.server import Server
from lineferry.config.settings import Airflow, Connection, Platform, Settings
from lineferry.server.openapi import openapi_document
from lineferry.sources.dbt.meta import MetaRule
from lineferry.sources.dbt.options import REFUSED, DbtOptions, Git, Stateful
from lineferry.sources.dbt_cloud.options import ApiOptions, AutoDiscovery
from lineferry.sources.files.connections import Connections
from lineferry.sources.registry import SOURCES, find_source

FOLDER = Path(__file__).parent
_PART = re.compile(r"(<!-- generated: (.*?) -->\n).*?(<!-- end -->)", re.DOTALL)
_TYPE_NAMES = {
    types.StrType: "text",
    types.BoolType: "boolean",
    types.IntType: "number",
    types.FloatType: "number",
    types.ListType: "list",
    types.DictType: "mapping",
    types.StructType: "mapping",
}


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(c.replace('|', ' or ') for c in line)} |" for line in lines)


def first_paragraph(text: str | None) -> str:
    return " ".join(inspect.cleandoc(text or "").partition("\n\n")[0].split())


def code_list(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def all_commands(group: click.Group = main, prefix: str = "") -> dict[str, click.Command]:
    context, found = click.Context(group), {}
    for name in group.list_commands(context):
        found[prefix + name] = command = group.get_command(context, name)
        if isinstance(command, click.Group):
            found |= all_commands(command, f"{name} ")
    return found


def command_sections() -> Iterator[str]:
    for name, command in all_commands().items():
        context = click.Context(command)
        usage = " ".join(["lineferry", name, *command.collect_usage_pieces(context)])
        yield f"## {name}\n\n`{usage}`\n\n{inspect.cleandoc(command.help)}"
        options = [e for e in command.params if isinstance(e, click.Option) and e.name != "home"]
        records = filter(None, (each.get_help_record(context) for each in options))
        if rows := [(f"`{flags}`", " ".join(text.split())) for flags, text in records]:
            yield table(["Option", "Meaning"], rows)
        yield "\n".join(["```sh", *(f"lineferry {each}" for each in EXAMPLES[name]), "```"])


@cache
def field_docstrings(kind: type) -> dict[str, str]:
    """The text below each field of the class and its bases, which Python itself does not keep."""
    found = {}
    for base in reversed(kind.__mro__):
        if base.__module__.startswith("lineferry"):
            body = ast.parse(inspect.getsource(base)).body[0].body
            for field, below in pairwise(body):
                if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr):
                    found[field.target.id] = first_paragraph(below.value.value)
    return found


def alternatives(kind: types.Type) -> list[types.Type]:
    kinds = kind.types if isinstance(kind, types.UnionType) else [kind]
    return [each for each in kinds if not isinstance(each, types.NoneType)]


def option_row(field: types.Field, meaning: str) -> list[str]:
    names = []
    for each in alternatives(field.type):
        is_choice = isinstance(each, types.LiteralType)
        names += [f"`{value}`" for value in each.values] if is_choice else [_TYPE_NAMES[type(each)]]
        if isinstance(each, types.StructType) and not field_docstrings(each.cls):
            meaning += f" Keys: {code_list(inner.encode_name for inner in each.fields)}."
    factory = field.default_factory
    default: Any = field.default if factory is msgspec.NODEFAULT else factory()
    if field.required:
        shown = "required"
    elif default in (None, [], {}) or isinstance(default, msgspec.Struct):
        shown = ""
    else:
        shown = "`{}`".format(json.dumps(default).replace('"', ""))
    return [f"`{field.encode_name}`", " or ".join(dict.fromkeys(names)), shown, meaning]


def options(heading: str, kind: type, without: type | None = None) -> str:
    """The table of a class's options. Those of its base `without` have a table of their own."""
    inherited = without.__struct_fields__ if without else ()
    fields = [each for each in types.type_info(kind).fields if each.name not in inherited]
    meanings = field_docstrings(kind)
    if missing := [each.name for each in fields if each.name not in meanings]:
        raise SystemExit(f"Write a docstring below these fields of {kind.__name__}: {missing}")
    rows = [option_row(each, meanings[each.name]) for each in fields]
    return f"{heading}\n\n{table(['Option', 'Type', 'Default', 'Meaning'], rows)}"


def settings_sections() -> Iterator[str]:
    yield options("## Top level", Settings)
    yield options("## datahub", Server)
    yield options("## platforms", Platform)
    yield options("## connections", Connection)
    yield options("## airflow", Airflow)
    yield options("## monitors", MonitorOptions)
    yield options("## alerts\n\nEach entry has a `type`, and may have these options.", Route)
    for kind in get_args(AnyRoute):
        yield options(f"### {kind.__struct_config__.tag}", kind, without=Route)


def source_sections() -> Iterator[str]:
    yield options("## dbt", DbtOptions, without=Connections)
    yield options("### stateful_ingestion", Stateful)
    yield options("### git_info", Git)
    yield options("### Rules for meta", MetaRule)
    yield "### Refused options\n\nThese options of DataHub's dbt source are errors here."
    yield table(
        ["Option", "Allowed value", "Why"],
        (
            (f"`{name}`", "none" if idle is None else f"`{json.dumps(idle)}`", why)
            for name, (idle, why) in REFUSED.items()
        ),
    )
    yield options("## dbt-cloud\n\nEvery [dbt option](#dbt) works too, except paths.", ApiOptions)
    yield options("### auto_discovery", AutoDiscovery)
    for name in SOURCES:
        if not name.startswith("dbt"):
            yield options(f"## {name}", find_source(name).options, without=Connections)
    yield options("## Remote files\n\nEvery source that reads files takes these.", Connections)
    for field in types.type_info(Connections).fields:
        yield options(f"### {field.name}", alternatives(field.type)[0].cls)


def route_sections() -> Iterator[str]:
    document, rows = openapi_document(), []
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
            name = body.get("schema", {}).get("$ref", "").rpartition("/")[2]
            arguments = document["components"]["schemas"].get(name, {}).get("properties", ())
            token, does = operation["tags"][0], first_paragraph(operation["description"])
            rows.append((f"`{method.upper()} {path}`", token, code_list(arguments), does))
    yield table(["Route", "Token", "Arguments", "Does"], rows)


def function_sections() -> Iterator[str]:
    rows = []
    for name in lineferry.__all__:
        if inspect.isfunction(function := getattr(lineferry, name)):
            signature = inspect.signature(function)
            bare = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
            call = re.sub("<function .*?>", "…", f"`lineferry.{name}{inspect.Signature(bare)}`")
            rows.append((call, first_paragraph(function.__doc__)))
    yield table(["Function", "Does"], rows)


PARTS: dict[str, Callable[[], Iterable[str]]] = {
    "commands": command_sections,
    "settings": settings_sections,
    "sources": source_sections,
    "file sink": lambda: [options("### file", FileSink)],
    "routes": route_sections,
    "functions": function_sections,
}


def regenerated(page: str) -> str:
    return _PART.sub(lambda part: "\n\n".join([part[1][:-1], *PARTS[part[2]](), part[3]]), page)


if __name__ == "__main__":
    for path in FOLDER.glob("*.md"):
        path.write_text(regenerated(path.read_text(encoding="utf-8")), encoding="utf-8")
