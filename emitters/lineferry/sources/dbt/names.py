"""The two URNs of a dbt node: one on the `dbt` platform, and its table's."""

from collections.abc import Sequence

from lineferry.config.settings import Connection
from lineferry.naming import IncompleteNameError, split_name, urns
from lineferry.sources import Context
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.envs import env_in_assertions
from lineferry.sources.dbt.options import DbtOptions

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
        self.platform = platform
        self.env = options.env or context.settings.env
        self.instance = instance or self._namer.usual_instance("dbt")
        self._place = Connection(instance=options.target_platform_instance, env=self.env)
        self._assertion_env = env_in_assertions(project, self.instance, self.env, options, context)
        # On the dbt platform, DataHub's source decides; in the warehouse, its connector does.
        self._lower_on_dbt = options.convert_urns_to_lowercase is not False
        self._lower = options.convert_urns_to_lowercase
        if self._lower is None:
            self._lower = self._namer.lowers(platform, otherwise=True)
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
        given = [node.database, node.schema, node.alias or node.identifier or node.name]
        parts = tuple(part.replace('"', "").strip("`") for part in given if part)
        if self.platform != "postgres" or not node.relation_name or "".join(parts).islower():
            return parts
        # With quoting turned off, PostgreSQL has folded the name.
        rendered = split_name(node.relation_name, self.platform, sql=True)
        return rendered if str(rendered).lower() == str(parts).lower() else parts

    def table_of(self, node: ManifestNode) -> str:
        parts = self.stored_parts(node)
        if node.identifier and self._options.use_identifiers is False:
            parts = (*parts[:-1], node.name)
        urn = self._table(parts, has_database=bool(node.database))
        self._compare_with_datahub(node, urn)
        return urn

    def table_in_sql(self, parts: Sequence[str], database: str | None) -> str:
        """The URN of a table that no node stands for. Raises IncompleteNameError."""
        usual = self._namer.connection(CONNECTION)
        if len(parts) == 1:
            if not usual.schema:
                raise IncompleteNameError(parts[0], ["schema"])
            parts = (usual.schema, *parts)
        if len(parts) == 2 and (database := usual.database or database):
            parts = (database, *parts)
        return self._table(parts, has_database=len(parts) > 2)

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

    def _table(self, parts: Sequence[str], *, has_database: bool) -> str:
        include_database = self._options.include_database_name
        if include_database is None:
            return self._namer.table(
                self.platform, parts, self._place, lower=self._lower, complete=True
            )
        kept = parts[1:] if has_database and not include_database else parts
        return self._verbatim(".".join(kept), lower=self._lower)

    def _verbatim(self, name: str, *, lower: bool | None) -> str:
        return self._namer.verbatim(
            self.platform, name, self.env, self._place.instance, lower=lower
        )

    def _compare_with_datahub(self, node: ManifestNode, urn: str) -> None:
        their_name = self.dbt_name(node)
        theirs = self._verbatim(their_name, lower=self._lower_on_dbt)
        if theirs == urn:
            return
        full_name = self.dbt_name(node, by_identifier=self._options.use_identifiers is not False)
        keeps = {
            "use_identifiers: false": full_name != their_name,
            "include_database_name: true": self._verbatim(full_name, lower=self._lower).lower()
            != urn.lower(),
            "convert_urns_to_lowercase: true": self._lower_on_dbt
            and not self._lower
            and full_name != full_name.lower(),
        }
        options = " and ".join(f"`{option}`" for option, needed in keeps.items() if needed)
        remedy = f"{options}, or the opposite to confirm the new one" if options else ""
        self._context.notices.warn(
            f"{urns.readable_name(urn)} (was {urns.readable_name(theirs)})",
            "named as the warehouse's own connector names it, not as DataHub's dbt source does; "
            f"to keep the old name, set {remedy or '`convert_urns_to_lowercase: false`'}",
        )
