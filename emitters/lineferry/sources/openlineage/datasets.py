"""Turns a dataset's namespace and name, or an inlet as its DAG declares it, into its URN.

https://openlineage.io/docs/spec/naming
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

from lineferry.config.settings import Connection, settings_path
from lineferry.naming import IncompleteNameError, platform_of_tool, split_name, urns
from lineferry.naming.platforms import BUCKET_PLATFORMS, RULES
from lineferry.sources import Context
from lineferry.sources.openlineage.facets import OurDataset, Symlink
from lineferry.sources.openlineage.secrets import bare_uri

TEMPLATE = re.compile(r"\{\{.*?\}\}|\{%.*?%\}|%7B%7B.*?%7D%7D", re.DOTALL | re.IGNORECASE)

_SCHEME = re.compile(r"(?:jdbc:)?(?:arn:aws[\w-]*:)?([A-Za-z][\w.-]*)(?:\+[\w+]+)?(?::|$)")
_STORAGE = (*BUCKET_PLATFORMS, "dbfs", "file", "hdfs")
_NAMED_WITHOUT_HOST = ("file", "hdfs", "dbfs")
# An Asset's URI on these is `scheme://host/<the name, with slashes for dots>`.
_DOTTED = (*RULES, "mssql", "oracle", "teradata", "clickhouse", "db2", "presto", "vertica", "kafka")
_WITHOUT_HOST = ("bigquery", "athena", "glue")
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

    @property
    def parts(self) -> tuple[str, ...]:
        if "\\." in self.text:  # OpenLineage's optional escape for a dot within a part.
            return tuple(part.replace("\\.", ".") for part in re.split(r"(?<!\\)\.", self.text))
        return split_name(self.text, self.source.platform, sql=False)


class DatasetNamer:
    def __init__(self, context: Context, env: str | None) -> None:
        self._namer = context.namer
        self._notices = context.notices
        self._env = env
        self._sources: dict[str, Namespace] = {}
        self._urns: dict[tuple[str, str], str | None] = {}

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

    def name(self, namespace: str, text: str, symlinks: list[Symlink] | None = None) -> Name:
        """Spark names a table by its files and links to the catalog, whose name is the one."""
        source, text = self.source(namespace), text.strip()
        if source.is_storage:
            for link in sorted(symlinks or (), key=lambda link: (link.namespace, link.name)):
                if (link.type or "").upper() == "TABLE" and (table := self._catalogued(link)):
                    return table
        elif source.namespace.startswith("arn:") and text.startswith("table/"):
            text = text.removeprefix("table/").replace("/", ".")
        return Name(source, text)

    def at_uri(self, uri: str) -> Name:
        scheme, _, rest = bare_uri(uri).partition("://")
        authority, _, path = rest.partition("/")
        source = self.source(f"{scheme}://{authority}" if authority else scheme)
        if source.is_storage:
            return Name(source, f"/{path}")
        if source.platform not in _DOTTED:
            return Name(source, rest.strip("/"))
        parts = [unquote(part) for part in path.split("/") if part]
        is_host = source.platform not in _WITHOUT_HOST or "amazonaws.com" in authority
        if authority and not (parts and is_host):
            return Name(self.source(scheme), ".".join([authority, *parts]))
        return Name(source, ".".join(parts))

    def urn(self, name: Name) -> str | None:
        """None, and a notice, for a name that cannot be completed."""
        key = (name.source.namespace, name.text)
        if key not in self._urns:
            self._urns[key] = self._well_formed(self._resolved(name))
        return self._urns[key]

    def is_unrendered(self, name: Name) -> bool:
        """Whether the URN would depend on a template. One in a partition's name is folded away."""
        whole = f"{name.source.namespace}/{name.text}"
        if not TEMPLATE.search(whole):
            return False
        if name.source.platform not in BUCKET_PLATFORMS:
            return True
        return len({self._namer.path(TEMPLATE.sub(word, whole)) for word in "ab"}) > 1

    def declared(self, dataset: OurDataset) -> str | None:
        if dataset.urn:
            if urns.is_dataset(urn := dataset.urn.strip()):
                return self._namer.aliased(urn)
            self._notices.skip(urn, "an inlet or outlet must be a dataset; check its URN")
            return None
        if dataset.uri and "://" in dataset.uri:
            return self.urn(self.at_uri(dataset.uri))
        if dataset.uri:
            return self._well_formed(
                self._namer.verbatim("airflow", dataset.uri.strip(), self._env)
            )
        return self._well_formed(self._entity(dataset))

    def _well_formed(self, urn: str | None) -> str | None:
        if urn is None or urns.is_dataset(urn):
            return urn
        self._notices.skip(urn, _NAMELESS)
        return None

    def _entity(self, dataset: OurDataset) -> str | None:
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
            return self._namer.path(f"{platform}://{text.rpartition('://')[2]}", within)
        # DataHub's plugin keeps the case of a platform that the user made up, such as `SAP`.
        if platform == (dataset.platform or "").strip().lower() and platform not in RULES:
            platform = (dataset.platform or "").strip()
        try:
            return self._table(Name(Namespace(connection, platform, within), text))
        except IncompleteNameError as error:
            reason = f"the name lacks its {error.missing} and is kept as typed; write it in full"
            self._notices.warn(f"{platform}:{text}", reason)
            return self._namer.verbatim(platform, text, within.env, within.instance)

    def _catalogued(self, link: Symlink) -> Name | None:
        table = self.name(link.namespace, link.name)
        if table.source.platform in ("http", "https"):  # Iceberg's REST catalog.
            return Name(table.source._replace(platform="iceberg"), table.text)
        if not table.source.is_storage:
            return table
        # Without a metastore, the link's namespace is the warehouse folder.
        is_table = "/" not in table.text and "." in table.text
        return Name(self.source("hive"), table.text) if is_table else None

    def _resolved(self, name: Name) -> str | None:
        source = name.source
        if not source.platform or not (name.text if source.is_storage else name.parts):
            subject = f"{source.namespace} {name.text}".strip() or "a dataset"
            self._notices.skip(subject, _NAMELESS)
            return None
        if source.is_storage:
            return self._path(name)
        if not (":" in source.namespace or source.within.platform or source.platform in _DOTTED):
            self._notices.warn(
                source.namespace,
                "this namespace is taken for a platform's name; if it is not one, "
                f"set `platform` for it under `connections` in {settings_path()}",
            )
        try:
            return self._table(name)
        except IncompleteNameError as error:
            self._notices.skip(name.text, error.reason(source.namespace))
            return None

    def _table(self, name: Name) -> str:
        _, platform, within = name.source
        if platform in RULES or within.database or within.schema:
            return self._namer.table(platform, name.parts or [name.text], within)
        return self._namer.verbatim(platform, bare_uri(name.text), within.env, within.instance)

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
