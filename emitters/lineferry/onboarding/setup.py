"""Writes the settings and the recipes for what a survey found."""

from collections import Counter
from pathlib import Path

import yaml
from msgspec import Struct

from lineferry.config.settings import settings_path
from lineferry.errors import InputError
from lineferry.onboarding.survey import Survey

_SETTINGS = """\
# lineferry's settings. `lineferry schema settings` describes every key.
# DataHub's address comes from DATAHUB_GMS_URL and DATAHUB_GMS_TOKEN, or from here:
# datahub:
#   server: http://localhost:8080
#   token: ${DATAHUB_GMS_TOKEN:-}
"""
_NO_NAME = ("target", "..", "/")
_NOTHING = (
    "No dbt project, Great Expectations project, Soda scan or OpenLineage events were found in "
    "this folder or three levels below it. Run this where they are."
)


class Initialized(Struct):
    """What `init` did."""

    written: list[str] = []
    kept: list[str] = []
    """Files that were there already, and were not touched."""
    recipes: list[str] = []
    advice: list[str] = []


def init() -> Initialized:
    """Write the settings, and a recipe for each tool in the working directory. None is replaced."""
    survey = Survey()
    if not (survey.sources or survey.connections):
        raise InputError(_NOTHING)
    done = Initialized(advice=survey.advice)
    settings = {"env": "PROD"} | ({"connections": survey.connections} if survey.connections else {})
    _write(settings_path(), _SETTINGS, settings, done)
    if done.kept and survey.connections:
        names = ", ".join(survey.connections)
        done.advice.append(f"See that `connections` in {settings_path()} has {names}.")
    if not survey.sources:
        done.advice.append("Run `lineferry scan` in place of `soda scan`; it needs no recipe.")
    counts = Counter(source for source, _ in survey.sources)
    for source, config in survey.sources:
        # Only dbt can have several, each in a folder of its own.
        place = Path(config["manifest_path"]).parent.parts if counts[source] > 1 else ()
        name = "_".join([source.replace("-", "_"), *(e for e in place if e not in _NO_NAME)])
        path = Path("recipes", f"{name}.yml")
        heading = f"# From the folder above this one: lineferry ingest -c {path}\n"
        _write(path, heading, {"source": {"type": source, "config": config}}, done)
        done.recipes.append(str(path))
    return done


def _write(path: Path, heading: str, content: object, done: Initialized) -> None:
    if path.exists():
        done.kept.append(str(path))
        return
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(heading + yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Run this where you may write.") from error
    done.written.append(str(path))
