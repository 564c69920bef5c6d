"""What the macros behind a node do, as far as their text shows."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache

import msgspec

from lineferry.sources.dbt.artifacts import Manifest, ManifestNode

# Each starts with a plain word, and so is found far faster than if they were joined.
_TRAITS = {
    "variables": (r"var\s*\(",),
    "moments": ("run_started_at", "invocation_id", r"modules\.datetime"),
    "reads columns": ("get_column(?:s_in_relation|s_in_query|_schema_from_query)",),
    "reads data": (r"run_query\s*\(", r"load_result\s*\(", "get_relations_by", "list_relations"),
}
_SIGNS = [(trait, re.compile(sign)) for trait, signs in _TRAITS.items() for sign in signs]
_COMMENT = re.compile(r"{#.*?#}", re.DOTALL)


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:12]


def traits_in(text: str) -> set[str]:
    return {trait for trait, pattern in _SIGNS if pattern.search(text)}


def hooks_of(node: ManifestNode) -> list[str]:
    config, found = node.config, []
    for hooks in (config.pre_hooks or config.pre_hook, config.post_hooks or config.post_hook):
        for hook in [hooks] if isinstance(hooks, str) else hooks or ():
            if sql := hook if isinstance(hook, str) else hook.sql:
                found.append(sql)
    return found


class Macros:
    """Those of the project and its packages. dbt's own differ by version, and are left out."""

    def __init__(self, manifest: Manifest) -> None:
        own = ("macro.dbt.", f"macro.dbt_{manifest.metadata.adapter_type}.")
        self._macros = {
            name: macro
            for name, macro in (manifest.macros or {}).items()
            if not name.startswith(own)
        }
        self.summary = cache(self._summary)
        self.materialization = cache(self._materialization)

    def called_by(self, node: ManifestNode) -> tuple[str, ...]:
        called = (node.depends_on and node.depends_on.macros) or ()
        return tuple([name for name in called if name in self._macros])

    def behind_hooks(self, node: ManifestNode) -> str:
        hooks = " ".join(hooks_of(node))
        return self.text(name for name in self.called_by(node) if name.split(".")[-1] in hooks)

    def text(self, names: Iterable[str]) -> str:
        """That of the macros and of all that they call, without comments or layout."""
        found = dict.fromkeys(names)
        pending = list(found)
        for name in pending:
            depends_on = self._macros[name].depends_on
            for called in (depends_on and depends_on.macros) or ():
                if called in self._macros and called not in found:
                    found[called] = None
                    pending.append(called)
        whole = " ".join(self._macros[name].macro_sql or "" for name in sorted(found))
        return " ".join(_COMMENT.sub("", whole).split())

    def _summary(self, names: tuple[str, ...]) -> tuple[str, set[str]]:
        """A digest of the macros, and their traits."""
        text = self.text(names)
        return digest(text) if text else "", traits_in(text)

    def _materialization(self, name: str | None) -> str:
        """The text of a materialization that the project or a package defines."""
        return self.text(each for each in self._macros if f".materialization_{name}_" in each)
