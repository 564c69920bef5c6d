"""Prints the public surface of whichever lineferry is importable, one promise to a line.

    PYTHONPATH=RELEASE/emitters:RELEASE/airflow_plugins python -m tests.support.surface RELEASE

That writes tests/data/public_surface.txt for a release that is unpacked in the folder RELEASE.
Each alternative has a line of its own, so that an addition never changes an existing line.
"""

import ast
import asyncio
import dataclasses
import enum
import inspect
import json
import os
import re
import sys
import tempfile
import threading
import typing
from configparser import ConfigParser
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib import import_module
from pathlib import Path

import click
import msgspec
from click.testing import CliRunner

import lineferry
from lineferry.cli import main

PUBLIC_MODULES = ("", ".queries", ".soda", ".checks", "_airflow")
JSON_COMMANDS = (
    "ingest -c soda.yml --dry-run",
    "ingest -c soda.yml",
    "ingest -c dbt.yml",
    "ingest -c openlineage.yml",
    "flush",
    "outbox",
    "status",
    "status revenue_by_tier",
    "gate revenue_by_tier --upstream",
    "upstream revenue_by_tier",
    "downstream stg_orders --column amount",
    "doctor",
    "report",
    "alerts test",
    "outbox retry",
    "outbox drop --waiting",
    "demo --home demo",
)
MCP_CALLS = {
    "search": [{"text": "revenue"}],
    "schema": [{"table": "revenue_by_tier"}],
    "lineage": [{"table": "stg_orders", "column": "amount"}],
    "impact": [{"table": "stg_orders", "column": "amount"}],
    "health": [{}, {"table": "stg_orders"}],
}


def internal(name):
    """A class or function that is not public, and so may be in another module in each release."""
    package = Path(lineferry.__file__).parent
    definition = re.compile(rf"^(class|def) {name}\b".encode(), re.MULTILINE)
    (path,) = (each for each in package.rglob("*.py") if definition.search(each.read_bytes()))
    module = ".".join(path.relative_to(package.parent).with_suffix("").parts)
    return getattr(import_module(module.removesuffix(".__init__")), name)


def of_command(command, name="lineferry"):
    subject = f"command {name}"
    yield subject
    yield requires(subject, [each.opts[-1] for each in command.params if each.required])
    arguments = [each for each in command.params if isinstance(each, click.Argument)]
    for position, argument in enumerate(arguments):
        yield f"{subject} argument {position} takes {argument.nargs}"
    for option in (each.to_info_dict() for each in command.params if each not in arguments):
        for flag in option["opts"] + option["secondary_opts"]:
            default = json.dumps(option["default"], default=lambda _: None)
            yield f"{subject} {flag} is {option['type']['param_type']}, by default {default}"
            yield from (f"{subject} {flag} takes {c}" for c in option["type"].get("choices", ()))
            if option["multiple"]:
                yield f"{subject} {flag} may be repeated"
            if option["envvar"]:
                yield f"{subject} {flag} reads {option['envvar']}"
    if isinstance(command, click.Group):
        context = click.Context(command)
        for each in command.list_commands(context):
            yield from of_command(command.get_command(context, each), f"{name} {each}")


def requires(subject, names):
    return f"{subject} requires [{' '.join(sorted(names))}]"


def of_schema(schema, subject, definitions, within=()):
    """The keys, types and defaults that a JSON Schema allows, whatever its classes are called."""
    if not isinstance(schema, dict):
        return
    if (name := schema.get("$ref", "").rpartition("/")[2]) and name not in within:
        yield from of_schema(definitions[name], subject, definitions, (*within, name))
    kinds = schema.get("type", [])
    for kind in [kinds] if isinstance(kinds, str) else kinds:
        yield f"{subject} may be {kind}"
    yield from (f"{subject} may be {json.dumps(value)}" for value in schema.get("enum", ()))
    if "default" in schema:
        yield f"{subject} is by default {json.dumps(schema['default'])}"
    parts = [(f"{subject}.{key}", each) for key, each in schema.get("properties", {}).items()]
    yield from (place for place, _ in parts)
    parts += [(f"{subject}[]", schema.get(key)) for key in ("items", "additionalProperties")]
    parts += [(subject, each) for each in schema.get("anyOf", ())]
    for case in schema.get("allOf", ()):
        parts.append((f"{subject}({case['if']['properties']['type']['const']})", case["then"]))
    for place, part in parts:
        if isinstance(part, dict) and "discriminator" in part:
            tags = part["discriminator"]["mapping"].items()
            for tag, reference in tags:
                yield from of_schema({"$ref": reference}, f"{place}({tag})", definitions, within)
        else:
            yield from of_schema(part, place, definitions, within)


def of_whole_schema(schema, subject):
    return of_schema(schema, subject, schema.get("$defs"))


def of_json(value, subject):
    yield subject
    if isinstance(value, dict):
        for key, item in value.items():
            yield from of_json(item, f"{subject}.{key}")
    elif isinstance(value, list):
        for item in value:
            yield from of_json(item, f"{subject}[]")


def of_function(function, subject):
    parameters = inspect.signature(function).parameters.values()
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    needed = [p.name for p in parameters if p.default is p.empty and p.kind not in starred]
    yield requires(subject, needed)
    for position, each in enumerate(parameters):
        if each.kind in starred:
            yield f"{subject} takes any {each.kind.description} argument"
            continue
        yield f"{subject}({each.name})"
        if each.kind != each.KEYWORD_ONLY:
            yield f"{subject}({each.name}) is at position {position}"
        if each.default is not each.empty and not callable(each.default):
            yield f"{subject}({each.name}) is by default {each.default!r}"


def of_type(kind, subject, within=()):
    """The attributes of a class, and of the classes that those hold."""
    for argument in typing.get_args(kind):
        yield from of_type(argument, subject, within)
    if typing.get_origin(kind) or not is_ours(kind) or kind in within:
        return
    if issubclass(kind, enum.Enum):
        yield from (f"{subject} may be {each.name} = {each.value!r}" for each in kind)
        return
    is_record = issubclass(kind, msgspec.Struct | tuple) or dataclasses.is_dataclass(kind)
    hints = typing.get_type_hints(kind) if is_record else {}
    names = {name for base in kind.__mro__ if is_ours(base) for name in vars(base)}
    for name in {*hints, *names}:
        member = getattr(kind, name, None)
        if name.startswith("_"):
            continue
        yield f"{subject}.{name}"
        yield from of_type(hints.get(name), f"{subject}.{name}", (*within, kind))
        if inspect.isfunction(member):
            yield from of_function(member, f"{subject}.{name}")
        elif name == "template_fields":
            yield from (f"{subject} renders {each}" for each in member)


def is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("lineferry")


def of_python():
    from lineferry_airflow import compat

    compat.find = lambda name: type(name, (), {})  # Only the operators' own parts are read.
    for module in (import_module(f"lineferry{ending}") for ending in PUBLIC_MODULES):
        for name in module.__all__:
            value, subject = getattr(module, name), f"python {module.__name__}.{name}"
            yield subject
            if inspect.isfunction(value):
                yield from of_function(value, subject)
                yield from of_type(typing.get_type_hints(value).get("return"), f"{subject}()")
            elif issubclass(value, Exception):
                yield from (f"{subject} is a {b.__name__}" for b in value.__mro__)
            else:
                yield from of_type(value, subject)
                if module.__name__ == "lineferry_airflow":
                    for base in filter(is_ours, value.__mro__):
                        if "__init__" in vars(base):
                            lines = of_function(base.__init__, subject)
                            is_own = base.__init__ is value.__init__
                            yield from (each for each in lines if is_own or "default" in each)


def of_records():
    """The types say what a run would print only in rare cases."""
    from lineferry import queries

    records = {
        "ingest": lineferry.Summary,
        "verify": lineferry.Verification,
        "status": queries.TableStatus,
        "gate": queries.Verdict,
        "upstream": queries.Step,
        "doctor": typing.get_type_hints(lineferry.diagnose)["return"],
        "webhook": internal("Message"),
    }
    for name, kind in records.items():
        lines = of_whole_schema(msgspec.json.schema(kind), f"record {name}")
        yield from (line for line in lines if " is by default " not in line)


def of_airflow_options():
    from lineferry_airflow import compat, options

    asked = set()

    class Recording(ConfigParser):
        def get(self, section, option, **rest):
            asked.add(f"airflow.cfg [{section}] {option}")
            return super().get(section, option, **rest)

    compat.find = lambda _: Recording()
    yield f"airflow.cfg enables the plugin by default: {options.is_enabled()}"
    yield f"airflow.cfg names the connection {options.conn_id()} by default"
    options.flow_placement()
    options.reports_dag("any")
    yield from asked


def of_variables(root):
    for folder in ("emitters", "airflow_plugins"):
        for path in (root / folder).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_bytes())):
                text = node.value if isinstance(node, ast.Constant) else None
                if isinstance(text, str) and re.fullmatch("(LINEFERRY|DATAHUB)_[A-Z_]+", text):
                    yield f"variable {text}"


def of_packaging(root):
    text = (root / "pyproject.toml").read_text(encoding="utf-8")
    tables = dict(re.findall(r"^\[project\.(.+)\]\n((?:.+\n)+)", text, re.MULTILINE))
    extras = re.findall(r"^([\w-]+) =", tables.pop("optional-dependencies"), re.MULTILINE)
    yield from (f"extra {name}" for name in extras)
    for table, body in tables.items():
        for name, module, member in re.findall(r'^(\S+) = "([\w.]+):(\w+)"', body, re.MULTILINE):
            yield f"entry point {table} {name} = {module}:{member}"


def of_routes():
    spool = internal("open_spool")()
    receiver = internal("Receiver")(spool, token=None, max_body_bytes=1, flusher=None, warn=print)
    for route in receiver.application().router.routes():
        yield f"route {route.method} {route.resource.canonical}"


async def of_mcp():
    from mcp import Client

    lines = []
    async with Client(internal("build_server")()) as client:
        for tool in (await client.list_tools()).tools:
            lines += of_whole_schema(tool.input_schema, f"mcp {tool.name}")
            lines.append(requires(f"mcp {tool.name}", tool.input_schema.get("required", ())))
        for name, calls in MCP_CALLS.items():
            for arguments in calls:
                answer = await client.call_tool(name, arguments)
                lines += of_json(answer.structured_content, f"mcp {name}()")
    return lines


@contextmanager
def outage(posted):
    """The address of a server that is always busy, and that keeps what its webhook is sent."""

    class Busy(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            if self.path == "/hook":
                posted.append(json.loads(body))
            self.send_error(503)

        def __getattr__(self, name):
            if name.startswith("do_"):
                return self.answer
            raise AttributeError(name)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def printed(command):
    result = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    assert result.stdout, f"{command}: {result.output}"
    return json.loads(result.stdout)


def of_runs():
    """What the commands print, on the demo's files and in an outage."""
    data = Path(lineferry.__file__).with_name("demo") / "data"
    sources = {
        "dbt": {
            "manifest_path": f"{data}/manifest.json",
            "catalog_path": f"{data}/catalog.json",
            "run_results_paths": f"{data}/run_results.json",
            "target_platform": "athena",
            "include_database_name": False,
        },
        "soda": {"results_path": f"{data}/scan.json", "pipeline": "daily", "platform": "athena"},
        "openlineage": {"events_path": f"{data}/events.jsonl"},
    }
    for kind, config in sources.items():
        Path(f"{kind}.yml").write_text(json.dumps({"source": {"type": kind, "config": config}}))
    posted = []
    with outage(posted) as url:
        alerts = [{"type": "webhook", "url": f"{url}/hook"}]
        settings = {"datahub": {"server": url}, "retry_seconds": 0, "alerts": alerts}
        Path("lineferry.yml").write_text(json.dumps(settings))
        for command in JSON_COMMANDS:
            yield from of_json(printed(f"{command} --json"), f"json `{command}`")
    yield from of_json(posted, "json webhook")


def surface(root):
    lines = {*of_command(main), *of_variables(root), *of_packaging(root), *of_records()}
    for kind in ("settings", "recipe"):
        lines.update(of_whole_schema(printed(f"schema {kind}"), kind))
    lines.update(of_runs(), of_routes())
    lines.update(asyncio.run(of_mcp()), of_python(), of_airflow_options())
    return sorted(lines)


if __name__ == "__main__":
    release = Path(sys.argv[1]).absolute()
    assert Path(lineferry.__file__).is_relative_to(release), f"{lineferry.__file__} was imported"
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"HOME": folder, "LINEFERRY_HOME": f"{folder}/home"}
        print(*surface(release), sep="\n")
