"""Finds the tables behind a validation's batch."""

from collections.abc import Sequence

import msgspec

from lineferry.config.settings import Connection, settings_path
from lineferry.errors import InputError
from lineferry.naming import IncompleteNameError, canonical_platform, split_name
from lineferry.naming.platforms import BUCKET_PLATFORMS, stored_name
from lineferry.sources import Context
from lineferry.sources.great_expectations.options import ValidationOptions
from lineferry.sources.great_expectations.validations import ValidationMeta, Warehouse
from lineferry.sql import script_lineage

_NO_TABLE = "it is a dataset of its own; if it stands for the table of that name, set `platform`"


class BatchNames:
    """Names a batch's tables. The options win over the settings, and those over the connection."""

    def __init__(
        self, meta: ValidationMeta, options: ValidationOptions, context: Context, file: str
    ) -> None:
        self._batch, self._spec = meta.active_batch_definition, meta.batch_spec
        self._namer, self._notices, self._file = context.namer, context.notices, file
        given = context.namer.connection(
            self._batch.datasource_name,
            platform=options.platform,
            database=options.database,
            schema=options.schema,
            instance=options.platform_instance,
            env=options.env,
        )
        known = msgspec.structs.asdict(meta.warehouse or Warehouse())
        lacking = {name: value for name, value in known.items() if not getattr(given, name)}
        self._within = msgspec.structs.replace(given, **lacking)
        self.env = given.env or context.settings.env

    def tables(self) -> list[str]:
        """A query has as many as it reads. A data frame stands for the table of its name."""
        spec = self._spec
        if spec.path:
            return [self._stored_file(spec.path)]
        if not (self._within.platform or spec.table_name or spec.query):
            self._notices.warn(f"the data frame {self._batch.data_asset_name}", _NO_TABLE)
            return [self._asset("great-expectations")]
        if not self._within.platform:
            raise self._incomplete("its tables", "`platform`")
        platform = canonical_platform(self._within.platform)
        if spec.query:
            reads = script_lineage(spec.query, platform=platform).reads
            names = [stored_name(each, platform) for each in reads if not isinstance(each, str)]
        else:
            typed = (spec.schema_name or "", spec.table_name or self._batch.data_asset_name)
            names = [tuple(part for each in typed for part in _as_stored(each, platform))]
        return sorted({self._table(platform, name) for name in names})

    def column(self, name: object) -> str | None:
        if not isinstance(name, str):
            return None
        platform = "" if self._spec.path else canonical_platform(self._within.platform or "")
        bare = name.strip('"`')
        return bare.lower() if self._namer.lowers(platform) else bare

    def _stored_file(self, path: str) -> str:
        if "://" in path and canonical_platform(path.partition("://")[0]) in BUCKET_PLATFORMS:
            return self._namer.path(path, Connection(env=self.env))
        # A local path differs between machines and days, and the asset's name does not.
        return self._asset("file")

    def _asset(self, platform: str) -> str:
        name = f"{self._batch.datasource_name}.{self._batch.data_asset_name}"
        return self._namer.verbatim(platform, name, self.env)

    def _table(self, platform: str, parts: Sequence[str]) -> str:
        try:
            return self._namer.table(platform, parts, self._within)
        except IncompleteNameError as error:
            raise self._incomplete(f"`{error.name}`", error.missing) from None

    def _incomplete(self, what: str, missing: str) -> InputError:
        return InputError(
            f"{self._file}: Great Expectations does not say where to find {what}. Set {missing} "
            f"as an option, or under `connections.{self._batch.datasource_name}` in "
            f"{settings_path()}, which `lineferry init` can write."
        )


def _as_stored(typed: str, platform: str) -> tuple[str, ...]:
    """The name's parts as stored. SQLAlchemy quotes a name that has a capital."""
    return split_name(typed, platform, sql=typed.islower())
