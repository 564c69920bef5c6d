"""Gives a warehouse table or a bucket path its one URN."""

import re
from collections.abc import Sequence

from lineferry.config.settings import Connection, Platform, Settings, settings_path
from lineferry.errors import InputError
from lineferry.naming import urns
from lineferry.naming.paths import table_folder
from lineferry.naming.platforms import (
    BUCKET_PLATFORMS,
    RULES,
    Rule,
    canonical_platform,
    first_rule_of,
    rule_of,
)

_NOWHERE = Connection()
_UNSET = Platform()
_S3_TABLES_CATALOG = "s3tablescatalog/"
# DataHub's connector names a path by its container alone.
_AZURE_ACCOUNT = re.compile(r"@[^/]+\.(?:dfs|blob)\.[^/]+")


class IncompleteNameError(Exception):
    """A name lacks its database or schema, and lineferry never guesses one."""

    def __init__(self, name: str, missing: Sequence[str]) -> None:
        super().__init__(name)
        self.name = name
        self.missing = " and ".join(f"`{level}`" for level in missing)

    def reason(self, connection: str) -> str:
        return (
            f"the name is incomplete; set {self.missing} for `{connection}` "
            f"under `connections` in {settings_path()}"
        )


class Namer:
    """Builds the URNs of tables and paths, by the platforms' rules and the settings."""

    def __init__(self, settings: Settings) -> None:
        self._env = settings.env
        self._connections = settings.connections
        self._platforms = {canonical_platform(k): v for k, v in settings.platforms.items()}
        self._folders = [_folder_pattern(uri) for uri in settings.table_folders]
        self._aliases = _aliases(settings)
        self._alias_targets = set(self._aliases.values())
        self._instances: dict[str, str] = {}
        self.corrections: dict[str, str] = {}
        """The first release's URN of each table named so far that now has another, and that one."""
        for platform, options in self._platforms.items():
            if options.instance and not rule_of(platform).takes_instance:
                raise InputError(
                    f"{settings_path()}, platforms.{platform}: DataHub's connector never puts "
                    "an instance in these names. Remove `instance`."
                )

    def connection(self, name: str, **overrides: str | None) -> Connection:
        """What the settings say of a data source, namespace or connection, with `overrides`."""
        known = self._connections.get(name, _NOWHERE)
        fields = Connection.__struct_fields__
        return Connection(**{key: overrides.get(key) or getattr(known, key) for key in fields})

    def table(
        self,
        platform: str,
        parts: Sequence[str],
        within: Connection = _NOWHERE,
        *,
        lower: bool | None = None,
        complete: bool = False,
    ) -> str:
        """The URN of the table whose stored name ends with `parts`.

        `within` fills in the database and schema that are missing or empty, unless the name is
        known to be `complete`. `lower` overrules the platform's case.
        """
        platform = canonical_platform(within.platform or platform)
        rule = rule_of(platform)
        parts = parts if complete else _completed(parts, rule, within)
        return self._table(platform, rule, parts, within, lower)

    def first_table(
        self,
        platform: str,
        parts: Sequence[str],
        within: Connection = _NOWHERE,
        *,
        lower: bool | None = None,
        complete: bool = False,
    ) -> str:
        """As `table`, by the rules of the first release."""
        platform = canonical_platform(within.platform or platform)
        rule = first_rule_of(platform)
        parts = parts if complete else _completed(parts, rule, within)
        lower = self.first_lowers(platform) if lower is None else lower
        return self._table(platform, rule, parts, within, lower)

    def verbatim(
        self,
        platform: str,
        name: str,
        env: str | None = None,
        instance: str | None = None,
        *,
        lower: bool | None = None,
    ) -> str:
        """The URN of a name whose parts are settled. Case, instance and aliases still apply."""
        if self.lowers(platform) if lower is None else lower:
            name = name.lower()
        instance = instance or self.usual_instance(platform)
        urn = urns.dataset(platform, name, env or self._env, instance)
        if instance:
            self._instances[urn] = instance
        return self.aliased(urn)

    def lowers(self, platform: str, *, otherwise: bool = False) -> bool:
        """Whether the platform's names are lower case. `otherwise` holds where no rule does."""
        if case := self._platforms.get(platform, _UNSET).case:
            return case == "lower"
        return RULES[platform].lower if platform in RULES else otherwise

    def first_lowers(self, platform: str, *, otherwise: bool = False) -> bool:
        """As `lowers`, by the rules of the first release."""
        if rule_of(platform).revised and not self._platforms.get(platform, _UNSET).case:
            return otherwise
        return self.lowers(platform, otherwise=otherwise)

    def path(self, uri: str, within: Connection = _NOWHERE) -> str:
        """The URN of the table that a storage URI such as `s3://lake/orders/dt=1` belongs to."""
        scheme, _, path = uri.partition("://")
        platform = canonical_platform(within.platform or scheme)
        if platform == "abs":
            path = _AZURE_ACCOUNT.sub("", path)
        if platform in BUCKET_PLATFORMS:
            path = table_folder(path, [folder for on, folder in self._folders if on == platform])
        return self.verbatim(platform, path, within.env, within.instance)

    def corrected(self, first: str | None, urn: str) -> str:
        """Choose between a table's URN in the first release and its URN by today's rules.

        The first stays where the settings ask for it, or an alias leads to it.
        """
        if first is None or first == urn or not urns.is_dataset(first):
            return urn
        platform, name, _ = urns.dataset_parts(first)
        is_chosen = not self._alias_targets.isdisjoint((first, f"{platform}:{name}"))
        if is_chosen or self._platforms.get(platform, _UNSET).legacy_names:
            return first
        self.corrections[first] = urn
        return urn

    def aliased(self, urn: str) -> str:
        """The URN that the settings put in place of `urn`, or `urn` itself."""
        if not self._aliases:
            return urn
        platform, name, env = urns.dataset_parts(urn)
        target = self._aliases.get(urn) or self._aliases.get(f"{platform}:{name}")
        if target is None or target.startswith("urn:"):
            return target or urn
        platform, _, name = target.partition(":")
        return urns.dataset(platform, name, env)

    def usual_instance(self, platform: str) -> str | None:
        return self._platforms.get(platform, _UNSET).instance

    def instance_of(self, urn: str) -> str | None:
        """The platform instance within a URN, which its text alone does not reveal."""
        if urn in self._instances:
            return self._instances[urn]
        platform, name, _ = urns.dataset_parts(urn)
        usual = self.usual_instance(platform)
        return usual if usual and name.startswith(f"{urns.escape(usual)}.") else None

    def catalog_instance(self, platform: str, catalog: str, usual: str | None) -> str | None:
        """The instance that keeps a catalog's tables apart from those of other catalogs."""
        options = self._platforms.get(platform, _UNSET)
        for name, instance in options.catalogs.items():
            if name.lower() == catalog.lower():
                return instance
        if platform == "athena" and catalog.lower().startswith(_S3_TABLES_CATALOG):
            return usual or options.instance or catalog
        return usual

    def _table(
        self,
        platform: str,
        rule: Rule,
        parts: Sequence[str],
        within: Connection,
        lower: bool | None,
    ) -> str:
        instance = within.instance
        if platform == "bigquery" and len(parts) > 3 and ":" in parts[-3]:
            parts = [".".join(parts[:-2]), *parts[-2:]]  # A project such as example.com:shop.
        if rule.levels and rule.has_catalogs:
            depth = len(rule.levels) + 1
            catalog, parts = ".".join(parts[:-depth]), parts[-depth:]
            instance = self.catalog_instance(platform, catalog, instance)
        if rule.respell and parts:
            parts = rule.respell(parts)
        return self.verbatim(platform, ".".join(parts), within.env, instance, lower=lower)


def _completed(parts: Sequence[str], rule: Rule, within: Connection) -> Sequence[str]:
    """The parts, with the missing levels from `within`. Raises if it has none for one."""
    defaults = {"database": within.database, "schema": within.schema}
    if not rule.levels:
        known = [part for part in defaults.values() if part]
        parts = [part for part in parts if part]
        return [*known[: max(0, len(known) + 1 - len(parts))], *parts]
    if len(rule.levels) == 1:
        # Tools call the one level of Athena and MySQL a schema, and Athena's catalog a database.
        defaults = dict.fromkeys(rule.levels, within.schema or within.database)
    depth = len(rule.levels) + 1
    *given, table = [*[""] * depth, *parts][-depth:]
    filled = {
        level: part or _as_stored(defaults[level] or "", rule)
        for level, part in zip(rule.levels, given, strict=True)
    }
    if missing := [level for level, part in filled.items() if not part]:
        raise IncompleteNameError(".".join(filter(None, parts)), missing)
    return [*filter(None, parts[:-depth]), *filled.values(), table]


def _as_stored(configured: str, rule: Rule) -> str:
    """A configured name in capitals, where the platform stores it so."""
    return configured.upper() if rule.fold is str.upper else configured


def _folder_pattern(uri: str) -> tuple[str, str]:
    scheme, _, path = uri.partition("://")
    if canonical_platform(scheme) not in BUCKET_PLATFORMS or not path:
        raise InputError(
            f"{settings_path()}, table_folders: `{uri}` is not in a bucket. "
            "Write it like s3://lake/raw/*."
        )
    return canonical_platform(scheme), path


def _aliases(settings: Settings) -> dict[str, str]:
    """Each alias with its final target, so that a chain needs one look-up."""
    steps = {_alias_side(old): _alias_side(new) for old, new in settings.aliases.items()}
    resolved = {}
    for old, new in steps.items():
        passed = {old}
        while new in steps:
            if new in passed:
                raise InputError(
                    f"{settings_path()}, aliases: `{old}` leads in a circle. Remove one alias."
                )
            passed.add(new)
            new = steps[new]
        resolved[old] = new
    return resolved


def _alias_side(text: str) -> str:
    if urns.is_dataset(text):
        return text
    platform, _, name = text.strip().partition(":")
    if name and platform != "urn":
        return f"{canonical_platform(platform)}:{urns.escape(name.strip().removeprefix('//'))}"
    raise InputError(
        f"{settings_path()}, aliases: `{text}` names no table. "
        "Write `platform:name`, such as athena:db.orders, or a dataset's URN."
    )
