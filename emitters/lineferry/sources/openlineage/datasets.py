"""Turns a dataset's namespace and name, or an inlet as its DAG declares it, into its URN.

https://openlineage.io/docs/spec/naming
"""

import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from lineferry.config.settings import Connection, settings_path
from lineferry.naming import IncompleteNameError, platform_of_tool, split_name, urns
from lineferry.naming.platforms import BUCKET_PLATFORMS, RULES, first_rule_of, rule_of
from lineferry.sources import Context
from lineferry.sources.openlineage.facets import OurDataset
from lineferry.sources.openlineage.secrets import bare_uri

TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|%7B%7B.*?%7D%7D", re.DOTALL | re.IGNORECASE)

_SCHEME = re.compile(r"(?:jdbc:)?(?:arn:aws[\w-]*:)?([A-Za-z][\w.-]*)(?:\+[\w+]+)?(?::|$)")
_STORAGE = (*BUCKET_PLATFORMS, "dbfs", "file", "hdfs")
_NAMED_WITHOUT_HOST = ("file", "hdfs", "dbfs")
# An Asset's URI on these is `scheme://host/<the name, with slashes for dots>`.
_DOTTED = (*RULES, "kafka")
# The first release took the URIs of these whole, with their host.
_FIRST_UNDOTTED = (
    *("cassandra", "cockroachdb", "doris", "dremio", "hana", "mariadb", "starrocks", "tidb"),
    "timescaledb",
)
# What producers print for a database or schema that they lack.
_PLACEHOLDER = re.compile(r"none|null|undefined|unknown|<[^>]*>", re.IGNORECASE)
_NO_NAME = re.compile(r"(?:.*\.)?(?:None|null|undefined|<[^>]*>)|(?i:unknown)", re.DOTALL)
_WITHOUT_HOST = ("bigquery", "athena", "glue")
# Cosmos's Asset: the database's file, and the table. Airflow drops two slashes of `duckdb:///`.
_IN_DUCKDB = re.compile(r"duckdb:(?://)?(.*?)/([^/.]+)([/.])([^/.]+)\3([^/.]+)")
_NAMELESS = "a dataset needs both a namespace and a name"


class Namespace(NamedTuple):
    """A namespace, without credentials, and what it stands for."""

    namespace: str
    platform: str
    within: Connection

    @property
    def is_storage(self) -> bool:
        return self.platform in _STORAGE


class Name(NamedTuple):
    source: Namespace
    text: str
    """A table's dotted name, or a path within the namespace."""
    first: "Name | None" = None
    """What the first release took for its name, if not this."""

    @classmethod
    def of(cls, source: Namespace, parts: Sequence[str]) -> "Name":
        quoted = ('"{}"'.format(part.replace('"', '""')) for part in parts)
        is_plain = all(part.replace("-", "_").isidentifier() for part in parts)
        return cls(source, ".".join(parts if is_plain else quoted))

    @property
    def parts(self) -> tuple[str, ...]:
        if "\\." in self.text:  # OpenLineage's optional escape for a dot within a part.
            return tuple(part.replace("\\.", ".") for part in re.split(r"(?<!\\)\.", self.text))
        return split_name(self.text, self.source.platform, sql=False)

    @property
    def placed_parts(self) -> tuple[str, ...]:
        """The parts, with an empty one for each placeholder, as in `None.sales.orders`."""
        parts = self.parts
        if self.source.platform == "mssql" and len(parts) == 2 and ".." in self.text:
            return (parts[0], "", parts[1])
        return (*("" if _PLACEHOLDER.fullmatch(part) else part for part in parts[:-1]), *parts[-1:])


class Urns(NamedTuple):
    now: str
    first: str
    """In the first release. A check's URN is made from this one, so that it never changes."""


class DatasetNamer:
    def __init__(self, context: Context, env: str | None) -> None:
        self._namer = context.namer
        self._notices = context.notices
        self._env = env
        self._sources: dict[str, Namespace] = {}
        self._urns: dict[Hashable, Urns | None] = {}

    def source(self, namespace: str) -> Namespace:
        if namespace not in self._sources:
            bare = bare_uri(namespace) if "://" in namespace else namespace.rpartition("@")[2]
            bare = bare.strip()
            bare = bare if bare.endswith("://") else bare.rstrip("/")
            within = self._namer.connection(bare, env=self._env)
            scheme = _SCHEME.match(bare)
            platform = platform_of_tool(within.platform or (scheme[1] if scheme else bare))
            self._sources[namespace] = Namespace(bare, platform, within)
        return self._sources[namespace]

    def name(self, namespace: str, text: str) -> Name:
        source, text = self.source(namespace), text.strip()
        if source.namespace.startswith("arn:") and text.startswith("table/"):
            text = text.removeprefix("table/").replace("/", ".")
        return Name(source, text)

    def at_uri(self, uri: str) -> Name:
        scheme, _, rest = bare_uri(uri).partition("://")
        authority, _, path = rest.partition("/")
        source = self.source(f"{scheme}://{authority}" if authority else scheme)
        if source.is_storage:
            return Name(source, f"/{path}")
        whole = Name(source, rest.strip("/"))
        if source.platform not in _DOTTED:
            return whole
        parts = [unquote(part) for part in path.split("/") if part]
        first = whole if source.platform in _FIRST_UNDOTTED else None
        is_host = source.platform not in _WITHOUT_HOST or "amazonaws.com" in authority
        if authority and not (parts and is_host):
            return Name(self.source(scheme), ".".join([authority, *parts]), first)
        if source.platform == "mssql" and len(parts) == 4:  # The server's named instance leads.
            return Name(source, ".".join(parts[1:]), Name(source, ".".join(parts)))
        return Name(source, ".".join(parts), first)

    def urn(self, name: Name) -> str | None:
        """None, and a notice, for a name that cannot be completed."""
        found = self.both_urns(name)
        return found.now if found else None

    def first_urn(self, name: Name) -> str | None:
        """The URN that the first release gave, if it gave one."""
        name = name.first or name
        _, platform, within = name.source
        if name.source.is_storage:
            return self._path(name)
        if first_rule_of(platform).levels or within.database or within.schema:
            try:
                return self._namer.first_table(platform, name.parts or [name.text], within)
            except IncompleteNameError:
                return None
        lower = self._namer.first_lowers(platform)
        text = bare_uri(name.text)
        return self._namer.verbatim(platform, text, within.env, within.instance, lower=lower)

    def table_urn(self, name: Name) -> str | None:
        """The URN by today's rules, with no notice. None if the name is incomplete."""
        try:
            return self._table(name) if name.parts and not _is_placeholder(name) else None
        except IncompleteNameError:
            return None

    def in_catalog(self, source: Namespace, catalog: str) -> Namespace:
        """The namespace with the instance, if any, that the settings give to the catalog."""
        instance = self._namer.catalog_instance(source.platform, catalog, source.within.instance)
        return source._replace(within=msgspec.structs.replace(source.within, instance=instance))

    def is_unrendered(self, name: Name) -> bool:
        """Whether the URN would depend on a template. One in a partition's name is folded away."""
        whole = f"{name.source.namespace}/{name.text}"
        if not TEMPLATE.search(whole):
            return False
        if name.source.platform not in BUCKET_PLATFORMS:
            return True
        return len({self._namer.path(TEMPLATE.sub(word, whole)) for word in "ab"}) > 1

    def both_urns(self, name: Name) -> Urns | None:
        if (key := _key(name)) not in self._urns:
            self._urns[key] = None
            if urn := self._well_formed(self._resolved(name)):
                first = self.first_urn(name)
                self._urns[key] = Urns(self._namer.corrected(first, urn), first or urn)
        return self._urns[key]

    def declared(self, dataset: OurDataset) -> Urns | None:
        if dataset.urn:
            if urns.is_dataset(urn := dataset.urn.strip()):
                return self._unchanged(self._namer.aliased(urn))
            self._notices.skip(urn, "an inlet or outlet must be a dataset; check its URN")
            return None
        if dataset.uri and (found := _IN_DUCKDB.fullmatch(dataset.uri.strip())):
            return self._in_duckdb(found)
        if dataset.uri and "://" in dataset.uri:
            return self.both_urns(self.at_uri(dataset.uri))
        if dataset.uri:
            return self._unchanged(self._namer.verbatim("airflow", dataset.uri.strip(), self._env))
        return self._entity(dataset)

    def _in_duckdb(self, uri: re.Match[str]) -> Urns | None:
        name = Name.of(self.source(f"duckdb://{uri[1]}"), [unquote(uri[n]) for n in (2, 4, 5)])
        if "://" in uri[0]:
            return self.both_urns(name._replace(first=self.at_uri(uri[0])))
        first, urn = self._namer.verbatim("airflow", uri[0], self._env), self.urn(name)
        return Urns(self._namer.corrected(first, urn), first) if urn else None

    def _unchanged(self, urn: str) -> Urns | None:
        return Urns(urn, urn) if self._well_formed(urn) else None

    def _well_formed(self, urn: str | None) -> str | None:
        if urn is None or urns.is_dataset(urn):
            return urn
        self._notices.skip(urn, _NAMELESS)
        return None

    def _entity(self, dataset: OurDataset) -> Urns | None:
        text, connection = bare_uri(dataset.name or ""), dataset.connection or ""
        try:
            env, instance = dataset.env or self._env, dataset.platform_instance
            within = self._namer.connection(connection, env=env, instance=instance)
        except ValueError as error:
            self._notices.skip(text, str(error))
            return None
        platform = platform_of_tool(within.platform or dataset.platform or "")
        if not (platform and text):
            self._notices.skip(text or platform, "an inlet or outlet needs a platform and a name")
            return None
        if platform in BUCKET_PLATFORMS:
            uri = f"{platform}://{text.rpartition('://')[2]}"
            return self._unchanged(self._namer.path(uri, within))
        # DataHub's plugin keeps the case of a platform that the user made up, such as `SAP`.
        typed = (dataset.platform or "").strip()
        first = None
        if platform == typed.lower() and not first_rule_of(platform).levels:
            first = Name(Namespace(connection, typed, within), text)
            platform = platform if platform in RULES else typed
        name = Name(Namespace(connection, platform, within), text, first)
        first_urn = self.first_urn(name)
        try:
            urn = self._namer.corrected(first_urn, self._table(name))
        except IncompleteNameError as error:
            reason = f"the name lacks its {error.missing} and is kept as typed; write it in full"
            self._notices.warn(f"{platform}:{text}", reason)
            urn = first_urn or self._namer.verbatim(platform, text, within.env, within.instance)
        return Urns(urn, first_urn or urn) if self._well_formed(urn) else None

    def _resolved(self, name: Name) -> str | None:
        source = name.source
        if not source.platform or not (name.text if source.is_storage else name.parts):
            subject = f"{source.namespace} {name.text}".strip() or "a dataset"
            self._notices.skip(subject, _NAMELESS)
            return None
        if _is_placeholder(name):
            subject = f"{source.namespace} {name.text}"
            self._notices.skip(subject, "the producer wrote a placeholder for its name")
            return None
        if source.is_storage:
            return self._path(name)
        is_known = source.within.platform or source.platform in (*_DOTTED, "iceberg")
        if not (":" in source.namespace or is_known):
            self._notices.warn(
                source.namespace,
                "this namespace is taken for a platform's name; if it is not one, "
                f"set `platform` for it under `connections` in {settings_path()}",
            )
        try:
            return self._table(name)
        except IncompleteNameError as error:
            reason = error.reason(source.namespace)
            # The first release took such a name, and its edges must not go.
            if rule_of(source.platform).revised and all(name.placed_parts):
                self._notices.warn(name.text, reason)
                return self.first_urn(name)
            self._notices.skip(name.text, reason)
            return None

    def _table(self, name: Name) -> str:
        _, platform, within = name.source
        if platform in RULES or within.database or within.schema:
            return self._namer.table(platform, name.placed_parts or [name.text], within)
        # Elsewhere a name need not be a table's, so only Python's word for nothing is taken out.
        text = bare_uri(name.text).removeprefix("None.")
        return self._namer.verbatim(platform, text, within.env, within.instance)

    def _path(self, name: Name) -> str:
        namespace, platform, within = name.source
        text = bare_uri(name.text)
        if "://" in text:
            root, _, text = text.partition("://")[2].partition("/")
        else:
            root = namespace.partition("://")[2]
        if platform in _NAMED_WITHOUT_HOST:
            path = text.rstrip("/") or "/"
        else:
            path = f"{root}/{text.lstrip('/')}".strip("/")
        return self._namer.path(f"{platform}://{path}", within)


def _is_placeholder(name: Name) -> bool:
    if name.source.platform in BUCKET_PLATFORMS:
        return name.source.namespace.endswith("://None") or name.text.strip("/") == "None"
    return not name.source.is_storage and _NO_NAME.fullmatch(name.text) is not None


def _key(name: Name) -> Hashable:
    namespace, platform, within = name.source
    return namespace, platform, within.instance, name.text, name.first and _key(name.first)
