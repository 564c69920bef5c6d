"""The URNs of one data source's checks and tables."""

from collections.abc import Sequence

import msgspec

from lineferry.config.settings import settings_path
from lineferry.errors import InputError
from lineferry.naming import IncompleteNameError, canonical_platform, split_name, urns
from lineferry.naming.platforms import rule_of, stored_name
from lineferry.sources import Context
from lineferry.sources.soda.options import SodaOptions
from lineferry.sources.soda.scans import Live


def folded(table: str) -> str:
    """One spelling of a typed name, whatever the platform: only quoted parts keep their case."""
    return ".".join(split_name(table, "postgres", sql=True))


class SodaNames:
    """Names tables and checks. The recipe wins over the settings, and those over Soda's own."""

    def __init__(
        self, data_source: str, live: Live | None, options: SodaOptions, context: Context, file: str
    ) -> None:
        given = context.namer.connection(
            data_source,
            platform=options.platform,
            database=options.database,
            schema=options.schema,
            instance=options.platform_instance,
            env=options.env,
        )
        live = live or Live()
        self._within = msgspec.structs.replace(
            given,
            platform=given.platform or live.platform,
            database=given.database or live.database,
            schema=given.schema or live.schema,
        )
        self._catalog = live.catalog
        self._namer = context.namer
        self._notices = context.notices
        self._file = file
        self._tables: dict[str, tuple[str, str]] = {}
        self._in_recipe = bool(options.results_path)
        self.data_source = data_source
        self.pipeline = options.pipeline or ""
        self.env = given.env or context.settings.env

    @property
    def platform(self) -> str:
        if not self._within.platform:
            raise self._incomplete("its tables", "`platform`")
        return canonical_platform(self._within.platform)

    def check(self, table: str, filter_name: str | None, key: str, number: int) -> str:
        """A check's URN, whose rule is frozen. `number` counts from 1 among checks that tie."""
        return self._assertion(
            table=table, filter=filter_name, key=key, number=number if number > 1 else None
        )

    def scan_error(self, table: str) -> str:
        """The URN, whose rule is frozen, of the check that shows a scan's error on a table."""
        return self._assertion(table=table, scanError=True)

    def typed_table(self, typed: str) -> tuple[str, str]:
        """The folded name and the URN of a table as SodaCL names it."""
        if typed not in self._tables:
            parts = split_name(typed, self.platform, sql=True)
            if not parts:
                raise InputError(f"{self._file}: `{typed}` names no table. Mend the checks file.")
            as_typed = split_name(typed, self.platform, sql=False)
            self._tables[typed] = folded(typed), self._table(parts, as_typed)
        return self._tables[typed]

    def queried_table(self, parts: Sequence[str]) -> tuple[str, str]:
        """The same for a table in SQL. Its case, which depends on the platform, is dropped."""
        return ".".join(parts).lower(), self._table(stored_name(parts, self.platform), parts)

    def column(self, typed: str | None) -> str | None:
        if not typed or "${" in typed:
            return None
        name = ".".join(split_name(typed, self.platform, sql=True))
        # These connectors lower a column that is stored in capitals, as they do a table.
        is_lowered = self.platform in ("oracle", "hana") and name.isupper()
        return name.lower() if is_lowered or self._namer.lowers(self.platform) else name

    def _assertion(self, **identity: object) -> str:
        scope = {"env": self.env, "pipeline": self.pipeline, "dataSource": self.data_source}
        return urns.assertion({"platform": "soda", **scope, **identity})

    def _table(self, parts: Sequence[str], as_typed: Sequence[str]) -> str:
        database = self._within.schema or self._within.database
        if self._catalog and database and len(parts) < 3:
            parts = (self._catalog, *(database, *parts)[-2:])
        first = None
        if rule_of(self.platform).revised:
            first = self._namer.first_table(self.platform, as_typed, self._within)
        try:
            urn = self._namer.table(self.platform, parts, self._within)
        except IncompleteNameError as error:
            if first is None:
                raise self._incomplete(f"`{error.name}`", error.missing) from None
            # The first release took such a name, so a scan that worked then must not fail now.
            self._notices.warn(error.name, error.reason(self.data_source))
            return first
        return self._namer.corrected(first, urn)

    def _incomplete(self, what: str, missing: str) -> InputError:
        recipe = "in the recipe, or " if self._in_recipe else ""
        return InputError(
            f"{self._file}: Soda does not say where to find {what}. Set {missing} {recipe}under "
            f"`connections.{self.data_source}` in {settings_path()}."
        )
