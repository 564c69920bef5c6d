"""Looks through a project's folder for its tools, their output and their connections."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from lineferry.config.documents import read_yaml
from lineferry.errors import InputError
from lineferry.onboarding import recognition
from lineferry.onboarding.connections import Place, great_expectations_places, plain, soda_places
from lineferry.onboarding.recognition import (
    DEFAULT_PIPELINE,
    GX_CONFIGURATION,
    SAVED_VALIDATIONS,
    SIGNS,
)
from lineferry.sources.dbt import artifacts
from lineferry.sources.dbt.project import project_name
from lineferry.sources.files import Finder

_DEPTH = 3
_LOOKED_AT = 50
_SKIPPED_FOLDERS = ("dbt_packages", "node_modules", "site-packages", "__pycache__", "logs")
# Without the flag, the second would overwrite the results of the first.
_DBT_COMMANDS = "`dbt build` and `dbt docs generate --no-compile`"


class Survey:
    """The sources, connections and advice for the working directory. Paths are relative to it."""

    def __init__(self) -> None:
        self.sources: list[tuple[str, dict[str, Any]]] = []
        self.connections: dict[str, dict[str, str]] = {}
        self.advice: list[str] = []
        self._finder = Finder()
        self._output: dict[str, list[str]] = defaultdict(list)
        self._passed_over: set[Path] = set()
        self._projects: dict[Path, str] = {}
        """The target folder of each dbt_project.yml, and the name in that file."""
        self._artifact_folders: list[Path] = []
        """Other folders with a manifest."""
        for folder, names in _folders(self._passed_over):
            self._look_in(folder, names)
        for target in (*self._projects, *self._other_projects()):
            self._add_dbt(target)
        for source, paths in self._output.items():
            named = {"pipeline": DEFAULT_PIPELINE} if source != "openlineage" else {}
            self.sources.append((source, {SIGNS[source][0]: paths, **named}))
        if "soda" in self._output and not self.connections:
            self.advice.append("Set `platform`, `database` and `schema` in the Soda recipe.")

    def _look_in(self, folder: Path, names: list[str]) -> None:
        if "dbt_project.yml" in names:
            project = self._document(folder / "dbt_project.yml")
            target = Path(
                os.path.normpath(folder / (plain(project.get("target-path")) or "target"))
            )
            self._projects[target] = plain(project.get("name"))
            self._passed_over.add(target)
        if GX_CONFIGURATION in names:
            self._add_great_expectations(folder)
            return
        for name in names:
            if name.endswith((".yml", ".yaml")):
                with suppress(InputError):  # Most are other tools' files, in dialects of their own.
                    self._connect(soda_places(read_yaml(folder / name)))
        self._add_output(folder, [name for name in names if name.endswith(recognition.SUFFIXES)])

    def _other_projects(self) -> Iterator[Path]:
        """One folder of artifacts for each dbt project that has no dbt_project.yml here.

        Two recipes for one project would retire each other's models.
        """
        folders = [each for each in self._artifact_folders if each not in self._projects]
        if not folders:
            return
        targets = {self._name_in(each) or name: each for each, name in self._projects.items()}
        for folder in sorted(folders, key=lambda each: each.name != "target"):
            name = self._name_in(folder)
            if name and targets.setdefault(name, folder) != folder:
                self.advice.append(
                    f"{folder} has no recipe, as it holds the same dbt project as {targets[name]}. "
                    "To ingest it instead, change the paths in that recipe."
                )
            else:
                yield folder

    def _name_in(self, target: Path) -> str | None:
        """The project's name in the folder's manifest, if that can be read."""
        with suppress(InputError):  # The ingest will say what is wrong with it.
            for file in self._finder.find(str(target / "manifest.json")):
                return project_name(artifacts.decode(file, artifacts.Manifest))
        return None

    def _add_dbt(self, target: Path) -> None:
        if not (target / "manifest.json").exists():
            self.advice.append(f"Run {_DBT_COMMANDS}, to fill {target}.")
            expected = ("manifest.json", "catalog.json", "run_results.json")
            named = {name: (target / name).as_posix() for name in expected}
        else:
            named = {}
        config = recognition.dbt_config(target.as_posix(), self._finder, named)
        if "catalog_path" not in config or "run_results_paths" not in config:
            self.advice.append(
                f"{target} lacks a catalog or results. For columns and test results, run "
                f"{_DBT_COMMANDS}, and add `catalog_path` and `run_results_paths`."
            )
        self.sources.append(
            ("dbt", config | {"stateful_ingestion": {"remove_stale_metadata": True}})
        )

    def _add_output(self, folder: Path, names: list[str]) -> None:
        kinds: dict[str, list[str]] = defaultdict(list)
        for name in names[:_LOOKED_AT]:
            try:
                kind = recognition.kind_of(self._finder.find(str(folder / name))[0])
            except (InputError, IndexError):
                kind = ""
            kinds[kind].append(name)
        if "manifest.json" in kinds.get("manifest.json", ()):
            self._artifact_folders.append(folder)
        for source in sorted(kinds.keys() & SIGNS):
            # Only a folder that holds nothing else is taken for a history.
            own = kinds[source]
            is_history = len(kinds) == 1 and folder != Path()
            patterns = sorted({f"*{Path(name).suffix}" for name in own}) if is_history else own
            self._output[source] += [(folder / each).as_posix() for each in patterns]

    def _add_great_expectations(self, folder: Path) -> None:
        self._passed_over.update(folder.iterdir())
        saved = posixpath.join(folder.as_posix(), SAVED_VALIDATIONS, "**/*.json")
        self._output["great-expectations"].append(saved)
        self._connect(great_expectations_places(self._document(folder / GX_CONFIGURATION)))

    def _connect(self, places: Mapping[str, Place | None]) -> None:
        for name, place in places.items():
            if place is not None:
                self.connections[name] = place
                if missing := [key for key in ("platform", "database") if key not in place]:
                    advice = f"Complete `connections.{name}` with its {' and '.join(missing)}."
                    self.advice.append(advice)

    def _document(self, path: Path) -> Mapping[str, Any]:
        try:
            return read_yaml(path)
        except InputError as error:
            self.advice.append(f"Check what was assumed in place of this file: {error}")
            return {}


def _folders(passed_over: set[Path]) -> Iterator[tuple[Path, list[str]]]:
    """Each folder with the names of its files. The caller may add to `passed_over` on the way."""
    for root, folders, names in os.walk("."):
        folder = Path(root)
        if "pyvenv.cfg" not in names and folder not in passed_over:
            yield folder, sorted(name for name in names if (folder / name).is_file())
            wanted = (e for e in folders if not e.startswith(".") and e not in _SKIPPED_FOLDERS)
            folders[:] = sorted(wanted) if len(folder.parts) < _DEPTH else []
        else:
            folders.clear()
