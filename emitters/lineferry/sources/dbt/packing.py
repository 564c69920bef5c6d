"""What of a dbt source travels through the spool."""

from collections.abc import Mapping
from typing import Any

import msgspec

from lineferry._util.masking import without_logins
from lineferry.errors import InputError
from lineferry.sources import Packing
from lineferry.sources.dbt import artifacts
from lineferry.sources.files import File, decode_json, finder_of

RESULTS_OPTIONS = ("run_results_paths", "run_results_path", "test_results_path")
_KINDS: dict[str, Any] = {
    "manifest_path": artifacts.Manifest,
    "catalog_path": artifacts.CatalogFile,
    "sources_path": artifacts.Sources,
}
# The other arguments of a dbt run include its `--vars`, which may be secret.
_KEPT_ARGUMENTS = ("which", "rpc_method", "empty")


def _content(file: File, option: str) -> Any:
    shape: Any = dict[str, Any] if option in RESULTS_OPTIONS else msgspec.Raw
    try:
        content = decode_json(file.read(), shape, name=file.name, expected="JSON", remedy="")
    except InputError:
        artifacts.decode(file, _KINDS.get(option, artifacts.RunResults))  # It has the remedy.
        raise
    if option not in RESULTS_OPTIONS:
        return content
    arguments = content.get("args") or {}
    return content | {"args": {key: arguments[key] for key in _KEPT_ARGUMENTS if key in arguments}}


def _without_git_token(config: dict[str, Any]) -> dict[str, Any]:
    for option in ("git_info", "github_info"):
        if isinstance(git := config.get(option), dict) and "repo" in git:
            config[option] = {**git, "repo": without_logins(str(git["repo"]))}
    return config


def _is_one_project(config: Mapping[str, Any]) -> bool:
    return not finder_of(config, "the recipe").is_glob(str(config.get("manifest_path", "")))


PACKING = Packing(
    content=_content,
    config=_without_git_token,
    accepts=_is_one_project,
    beside={"manifest_path": {"catalog.json": "catalog_path", "sources.json": "sources_path"}},
)
