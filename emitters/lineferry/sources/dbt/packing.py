"""What of a dbt source travels through the spool."""

from collections.abc import Mapping
from typing import Any

import msgspec

from lineferry._util.masking import without_logins
from lineferry.config.documents import parse_options
from lineferry.sources import Packing
from lineferry.sources.files import AwsConnection, File, decode_json, is_glob

RESULTS_OPTIONS = ("run_results_paths", "run_results_path", "test_results_path")
# The other arguments of a dbt run include its `--vars`, which may be secret.
_KEPT_ARGUMENTS = ("which", "rpc_method", "empty")


def _content(file: File, option: str) -> Any:
    shape: Any = dict[str, Any] if option in RESULTS_OPTIONS else msgspec.Raw
    remedy = "Run the tool again."
    content = decode_json(file.read(), shape, name=file.name, expected="JSON", remedy=remedy)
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
    """Several projects are told apart by their folders, which embedded files do not have."""
    aws = parse_options(config.get("aws_connection") or {}, AwsConnection, file="aws_connection")
    return not is_glob(str(config.get("manifest_path", "")), aws)


PACKING = Packing(content=_content, config=_without_git_token, accepts=_is_one_project)
