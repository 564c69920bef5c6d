"""Decides the effect on one node, and words its reason, from how its two versions differ."""

from collections.abc import Callable

from lineferry.impact import building
from lineferry.impact.differences import Difference
from lineferry.impact.edits import Edit
from lineferry.impact.findings import NodeFinding, Parents, flaw_clause, inherited_clause, summary
from lineferry.impact.pairing import Pairing
from lineferry.impact.tables import EvaluatedSql
from lineferry.impact.versions import is_source, name_of
from lineferry.model import NodeDefinition
from lineferry.queries import Effect
from lineferry.sql.parsing import same_tokens
from lineferry.sql.platforms import DialectRules


class EffectJudge:
    def __init__(
        self, pairing: Pairing, platform: DialectRules, hooks_of: Callable[[str], str]
    ) -> None:
        """`hooks_of` gives the text of a node's hooks and of their macros."""
        self._base, self._head = pairing.base.nodes, pairing.head.nodes
        self._platform = platform
        self._hooks_of = hooks_of

    def judge(
        self,
        finding: NodeFinding,
        edit: Edit,
        before: EvaluatedSql,
        after: EvaluatedSql,
        parents: Parents,
    ) -> None:
        """Give `finding` the worst effect that applies, if any does."""
        node, difference = self._head[finding.id], finding.difference
        # dbt does not build an ephemeral model, so its flaw is that of each reader.
        failing = [
            each for each in parents.values() if each.fails and not self._is_inlined_flaw(each)
        ]
        old_flaws = {(flaw.kind, flaw.subject) for flaw in before.flaws}
        flaws = [flaw for flaw in after.flaws if (flaw.kind, flaw.subject) not in old_flaws]
        stale = self._stale_parent(node, parents)
        if failing:
            clause = f"reads {name_of(failing[0].id)}, which will not build"
            finding.conclude(Effect.BLOCKED, clause, failing[0].id)
        elif stale:
            clause = f"was compiled by asking the warehouse about {name_of(stale)}, which changes"
            finding.conclude(Effect.UNKNOWN, clause, stale)
        elif flaws:
            worst = min(flaws, key=lambda flaw: flaw.kind == "risk")
            effect = Effect.UNKNOWN if worst.kind == "risk" else Effect.BREAKS
            finding.conclude(effect, *flaw_clause(worst, parents))
        elif doubt := self._doubt(finding, edit, before, after, parents):
            finding.conclude(Effect.UNKNOWN, *doubt)
        elif finding.id not in self._base:
            if not is_source(node):
                finding.conclude(Effect.GROWS, "is new")
        elif difference.alters_data or difference.added or edit.setting:
            effect = Effect.CHANGES if difference.alters_data or edit.setting else Effect.GROWS
            finding.conclude(effect, *self._reason(difference, edit, parents))

    def _is_inlined_flaw(self, parent: NodeFinding) -> bool:
        return parent.effect is Effect.BREAKS and not self._head[parent.id].relation

    def _stale_parent(self, node: NodeDefinition, parents: Parents) -> str | None:
        """A changed parent that a macro such as `dbt_utils.star` asked about while compiling."""
        for each in parents.values():
            difference = each.difference
            is_reshaped = difference.lost or difference.added or difference.order
            if each.id in self._base and (
                ("reads data" in node.traits and difference.alters_data)
                or ("reads columns" in node.traits and is_reshaped)
            ):
                return each.id
        return None

    def _doubt(
        self,
        finding: NodeFinding,
        edit: Edit,
        before: EvaluatedSql,
        after: EvaluatedSql,
        parents: Parents,
    ) -> tuple[str, str | None] | None:
        """Why the node cannot be analysed, and the parent to blame. None if it can."""
        node, is_new = self._head[finding.id], finding.id not in self._base
        if edit.doubt:
            return edit.doubt, None
        is_half_compiled = not is_new and bool(node.sql) != bool(self._base[node.id].sql)
        for each in parents.values():
            if each.effect is Effect.UNKNOWN or each.fails:
                return f"reads {name_of(each.id)}, which could not be analysed", each.id
            if is_half_compiled and each.difference and not self._head.get(each.id, node).relation:
                return f"inlines {name_of(each.id)}, which changes, and is not compiled", each.id
        lost = {name.lower() for name in finding.difference.lost}
        if named := building.words_in(self._hooks_of(node.id)) & lost:
            return f"loses {min(named)}, which one of its hooks names", next(iter(parents), None)
        if after.table and (is_new or before.table):
            return None
        if error := after.error or before.error:
            obstacle = f"its SQL is not understood ({error})"
        elif node.language == "sql":
            obstacle = "it has no compiled SQL"
        else:
            obstacle = "it is a Python model"
        if parent := next((each.id for each in parents.values() if each.difference), None):
            return f"reads {name_of(parent)}, which changes, and {obstacle}", parent
        if is_new:
            return (f"is new, and {obstacle}", None) if node.language == "sql" else None
        old, new = edit.base_sql or "", edit.head_sql or ""
        if edit.alters_data or (edit.sql and not same_tokens(old, new, self._platform)):
            return f"{edit.sql or edit.setting}, and {obstacle}", None
        return None

    def _reason(
        self, difference: Difference, edit: Edit, parents: Parents
    ) -> tuple[str, str | None]:
        """Why the node changes, and the parent from which that comes."""
        if edit.setting and (edit.alters_data or not difference.alters_data):
            return edit.setting, None
        if inherited := inherited_clause(difference, parents):
            return inherited
        if edit.sql or edit.setting or not parents:
            cause = edit.sql or edit.setting or "reads other tables"
            return f"{cause}: it {summary(difference)}", None
        parent = next(iter(parents.values()))
        cause = f"{name_of(parent.id)} {summary(parent.difference)}"
        return f"{summary(difference)}, since {cause}", parent.id
