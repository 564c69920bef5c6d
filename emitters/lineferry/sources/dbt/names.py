"""The two URNs of a dbt node: one on the `dbt` platform, and its table's."""

from collections.abc import Sequence

from lineferry.config.settings import Connection
from lineferry.naming import IncompleteNameError, urns
from lineferry.naming.platforms import RULES, platform_of_adapter, rule_of, stored_name
from lineferry.sources import Context
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.envs import env_in_assertions
from lineferry.sources.dbt.options import DbtOptions
from lineferry.sources.dbt.relations import first_parts, stored_parts

CONNECTION = "dbt"
"""Under this name, the settings say where an unqualified table in dbt's SQL is."""


class DbtNames:
    def __init__(
        self,
        options: DbtOptions,
        context: Context,
        project: str,
        platform: str,
        instance: str | None,
    ) -> None:
        self._options = options
        self._context = context
        self._namer = context.namer
        self._first_platform = platform
        self.platform = options.target_platform or platform_of_adapter(platform)
        self._is_revised = rule_of(self.platform).revised or self.platform != platform
        self._parts: dict[str, tuple[str, ...]] = {}
        self.env = options.env or context.settings.env
        self.instance = instance or self._namer.usual_instance("dbt")
        self._place = Connection(instance=options.target_platform_instance, env=self.env)
        self._assertion_env = env_in_assertions(
            project, self.instance, self.env, options.include_env_in_assertion_guid, context
        )
        # On the dbt platform, DataHub's source decides; in the warehouse, its connector does.
        self._lower_on_dbt = options.convert_urns_to_lowercase is not False
        self._lower = self._first_lower = options.convert_urns_to_lowercase
        if self._lower is None:
            self._lower = self._namer.lowers(self.platform, otherwise=True)
            self._first_lower = self._namer.first_lowers(platform, otherwise=True)
        self.lower_columns = options.convert_column_urns_to_lowercase
        if self.lower_columns is None:
            self.lower_columns = platform == "snowflake"

    def on_dbt(self, name: str) -> str:
        return self._namer.verbatim("dbt", name, self.env, self.instance, lower=self._lower_on_dbt)

    def dbt_name(self, node: ManifestNode, *, by_identifier: bool = False) -> str:
        """The name that DataHub's dbt source gives the node, on either platform."""
        if node.kind == "semantic_model":
            return node.unique_id
        use_identifier = by_identifier or self._options.use_identifiers
        name = node.alias or (use_identifier and node.identifier) or node.name
        return ".".join(filter(None, [self.database(node), node.schema, name])).replace('"', "")

    def database(self, node: ManifestNode) -> str | None:
        return None if self._options.include_database_name is False else node.database

    def stored_parts(self, node: ManifestNode) -> tuple[str, ...]:
        """The table's name as the warehouse stores it."""
        if node.unique_id not in self._parts:
            self._parts[node.unique_id] = stored_parts(node, self.platform)
        return self._parts[node.unique_id]

    def table_of(self, node: ManifestNode) -> str:
        parts, first = self.stored_parts(node), first_parts(node, self._first_platform)
        if node.identifier and self._options.use_identifiers is False:
            parts, first = (*parts[:-1], node.name), (*first[:-1], node.name)
        urn, first_urn = self._table(parts, first, has_database=bool(node.database))
        if urn == first_urn:
            self._compare_with_datahub(node, urn)
        return urn

    def table_beside(self, node: ManifestNode, identifier: str) -> str:
        """The URN of another relation in the node's schema."""
        parts = (*self.stored_parts(node)[:-1], identifier)
        first = (*first_parts(node, self._first_platform)[:-1], identifier)
        return self._table(parts, first, has_database=bool(node.database))[0]

    def table_in_sql(self, parts: Sequence[str], database: str | None) -> str:
        """The URN of a table that no node stands for. Raises IncompleteNameError."""
        usual = self._namer.connection(CONNECTION)
        if len(parts) == 1:
            if not usual.schema:
                raise IncompleteNameError(parts[0], ["schema"])
            parts = (usual.schema, *parts)
        first = parts
        if len(parts) == 2 and (database := usual.database or database):
            first = (database, *parts)
            parts = first if self._has_databases() else parts
        return self._table(stored_name(parts, self.platform), first, has_database=len(first) > 2)[0]

    def location(self, uri: str) -> str:
        return self._namer.path(uri, Connection(env=self.env))

    def column(self, name: str) -> str:
        return name.lower() if self.lower_columns else name

    def assertion(self, name: str, upstream: str | None = None) -> str:
        return urns.assertion(
            {
                "platform": "dbt",
                "name": name,
                "instance": self.instance,
                "env": self._assertion_env,
                "on_dbt_upstream": upstream,
            }
        )

    def _table(
        self, parts: Sequence[str], first: Sequence[str], *, has_database: bool
    ) -> tuple[str, str]:
        """The table's URN, and the one that the first release made of the parts `first`."""
        namer, place = self._namer, self._place
        include_database = self._options.include_database_name
        if include_database is not None:
            # This option asks for the parts that DataHub's dbt source takes.
            name = ".".join(first[1:] if has_database and not include_database else first)
            urn = namer.verbatim(self.platform, name, self.env, place.instance, lower=self._lower)
            first_urn = self._first_verbatim(name, lower=self._first_lower)
        else:
            urn = namer.table(self.platform, parts, place, lower=self._lower, complete=True)
            if parts == first and not self._is_revised:
                return urn, urn
            first_urn = namer.first_table(
                self._first_platform, first, place, lower=self._first_lower, complete=True
            )
        return namer.corrected(first_urn, urn), first_urn

    def _has_databases(self) -> bool:
        """On SQLite or Dremio, what dbt calls the database is no part of a two-part name."""
        if self.platform in RULES:
            rule = RULES[self.platform]
            return len(rule.levels) == 2 or (bool(rule.levels) and rule.has_catalogs)
        return not self._parts or any(len(each) > 2 for each in self._parts.values())

    def _first_verbatim(self, name: str, *, lower: bool | None) -> str:
        return self._namer.verbatim(
            self._first_platform, name, self.env, self._place.instance, lower=lower
        )

    def _compare_with_datahub(self, node: ManifestNode, urn: str) -> None:
        their_name = self.dbt_name(node)
        theirs = self._first_verbatim(their_name, lower=self._lower_on_dbt)
        if theirs == urn:
            return
        full_name = self.dbt_name(node, by_identifier=self._options.use_identifiers is not False)
        first_in_full = self._first_verbatim(full_name, lower=self._first_lower)
        keeps = {
            "use_identifiers: false": full_name != their_name,
            "include_database_name: true": first_in_full.lower() != urn.lower(),
            "convert_urns_to_lowercase: true": self._lower_on_dbt
            and not self._first_lower
            and full_name != full_name.lower(),
        }
        options = " and ".join(f"`{option}`" for option, needed in keeps.items() if needed)
        remedy = f"{options}, or the opposite to confirm the new one" if options else ""
        self._context.notices.warn(
            f"{urns.readable_name(urn)} (was {urns.readable_name(theirs)})",
            "named as the warehouse's own connector names it, not as DataHub's dbt source does; "
            f"to keep the old name, set {remedy or '`convert_urns_to_lowercase: false`'}",
        )
