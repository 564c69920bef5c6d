"""Packs a recipe's source and its files into one line of the spool."""

from typing import Any

import msgspec

from lineferry._util.masking import without_logins
from lineferry.config.documents import parse_options
from lineferry.config.recipe import Recipe
from lineferry.sources.files import AwsConnection, File, Finder, decode_json, is_glob

_PATH_OPTIONS = {
    "soda": ("results_path",),
    "dbt": (
        *("manifest_path", "catalog_path", "sources_path"),
        *("run_results_paths", "run_results_path", "test_results_path"),
    ),
}
_SINGLE_FILES = ("manifest_path", "catalog_path", "sources_path")
# The other arguments of a dbt run include its `--vars`, which may be secret.
_KEPT_DBT_ARGUMENTS = ("which", "rpc_method", "empty")


def can_travel(recipe: Recipe) -> bool:
    """Several dbt projects are told apart by their folders, which embedded files do not have."""
    manifest = str(recipe.source.config.get("manifest_path", ""))
    return _kind(recipe) in _PATH_OPTIONS and not is_glob(manifest)


def pack(recipe: Recipe) -> bytes:
    """`recipe` can travel."""
    kind, config = _kind(recipe), dict(recipe.source.config)
    # Files on S3 are embedded too, so no credentials need to travel.
    aws = config.pop("aws_connection", None) or {}
    finder = Finder(parse_options(aws, AwsConnection, file=recipe.source.file))
    files: dict[str, Any] = {}
    for option in _PATH_OPTIONS[kind]:
        found = [file for path in _listed(config.pop(option, None)) for file in finder.find(path)]
        embedded = {f"{option}[{n}]": _content(file, kind, option) for n, file in enumerate(found)}
        if names := list(embedded):
            config[option] = names[0] if option in _SINGLE_FILES else names
        files |= embedded
    line = {
        "source": {"type": kind, "config": _without_git_token(config)},
        "files": files,
        "pipeline_name": recipe.pipeline_name,
        "transformers": [{"type": t.name, "config": t.config} for t in recipe.transformers],
    }
    return msgspec.json.encode({"lineferry": line})


def _kind(recipe: Recipe) -> str:
    return recipe.source.name.removeprefix("lineferry-")


def _listed(paths: Any) -> list[str]:
    return [str(path) for path in (paths if isinstance(paths, list) else [paths]) if path]


def _content(file: File, kind: str, option: str) -> Any:
    def decode(shape: Any) -> Any:
        remedy = "Run the tool again."
        return decode_json(file.read(), shape, name=file.name, expected="JSON", remedy=remedy)

    if kind == "soda":
        from lineferry.soda.results import as_results
        from lineferry.sources.soda.scans import decode_scan

        # Decoding keeps only what lineferry reads, and so drops any samples of failed rows.
        return as_results(decode_scan(file.read(), file.name))
    if option in _SINGLE_FILES:
        return decode(msgspec.Raw)
    results = decode(dict[str, Any])
    arguments = results.get("args") or {}
    return {**results, "args": {k: v for k, v in arguments.items() if k in _KEPT_DBT_ARGUMENTS}}


def _without_git_token(config: dict[str, Any]) -> dict[str, Any]:
    for option in ("git_info", "github_info"):
        if isinstance(git := config.get(option), dict) and "repo" in git:
            config[option] = {**git, "repo": without_logins(str(git["repo"]))}
    return config
