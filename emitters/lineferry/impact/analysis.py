"""Finds the effect of a change on each node that it reaches, parents first."""

from collections.abc import Iterator

from msgspec.structs import replace

from lineferry.impact import building
from lineferry.impact.differences import UNLISTED, Difference, compare, explained
from lineferry.impact.edits import Edit, find_edit
from lineferry.impact.effects import EffectJudge
from lineferry.impact.findings import NodeFinding, Parents
from lineferry.impact.pairing import Pairing
from lineferry.impact.reach import Reach, after_parents
from lineferry.impact.seeds import seed_table
from lineferry.impact.tables import EvaluatedSql, Tables
from lineferry.impact.versions import is_source, name_of
from lineferry.model import NodeDefinition
from lineferry.queries import Effect
from lineferry.sources.dbt.artifacts import Manifest
from lineferry.sources.dbt.macros import Macros, hooks_of
from lineferry.sql.platforms import platform_named
from lineferry.sql.symbolic.terms import NO_CAUSES, SymbolicTable, Value
from lineferry.sql.symbolic.types import type_named


class ChangeAnalysis:
    """Analyses a change as it is created. `findings` then has each node that was looked at."""

    def __init__(self, pairing: Pairing, manifest: Manifest) -> None:
        """`manifest` is the head's."""
        self.pairing, self.manifest = pairing, manifest
        self._base, self._head = pairing.base.nodes, pairing.head.nodes
        self._platform = platform_named(manifest.metadata.adapter_type or "")
        self._macros = Macros(manifest)
        self._judge = EffectJudge(pairing, self._platform, self._hooks)
        self.tables = Tables(pairing, self._platform)
        self.findings = self.tables.findings
        self._terms = self.tables.terms
        self._edits = {
            node.id: find_edit(self._base[node.id], node, pairing)
            for node in self._head.values()
            if node.id in self._base
        }
        edited = [n for n in (*self._base, *self._head) if n not in self._edits or self._edits[n]]
        self.reach = Reach(pairing, self.tables, edited)
        starts = {*edited, *self._exchanged_parents(edited)}
        self._uncatalogued = {
            node.id: node.parents for node in self._base.values() if node.sql and not node.columns
        }
        for node in self.reach.in_order(sorted(starts)):
            if node in starts or self.affected_parents(node):
                self._find_columns_of_parents(node)
                self.findings[node] = self._analyse(node)

    def affected_parents(self, node: str) -> Parents:
        found = (self.findings.get(each) for each in self.reach.parents.get(node, ()))
        return {each.id: each for each in found if each and each.matters}

    def _exchanged_parents(self, edited: list[str]) -> Iterator[str]:
        """The parents that an edited node starts or stops reading."""
        for node in edited:
            if node in self._edits:
                exchanged = set(self._base[node].parents) ^ set(self._head[node].parents)
                yield from (
                    each for each in exchanged if each in self._edits and self._base[each].sql
                )

    def _find_columns_of_parents(self, node: str) -> None:
        """Work out the parents' columns from their SQL, where no catalog lists them."""
        parents = [
            *self.reach.parents.get(node, ()),
            *(self._base[node].parents if node in self._base else ()),
        ]
        unseen = [each for each in parents if each not in self.findings]
        for each in after_parents(unseen, self._uncatalogued):
            is_unedited = each in self._edits and not self._edits[each]
            sql = self._edits[each].base_sql if is_unedited else None
            if sql and each in self._uncatalogued and each not in self.findings:
                table = self._built(self._base[each], sql, in_head=False).table
                self.findings[each] = NodeFinding(each, table, table)
            self._uncatalogued.pop(each, None)

    def _analyse(self, node: str) -> NodeFinding:
        old, new = self._base.get(node), self._head.get(node)
        if new is None:
            return self._removed(self._base[node])
        edit = self._edits[node] if old else Edit(head_sql=new.sql)
        parents = self.affected_parents(node)
        if is_source(new) or new.materialized == "seed" or new.language is None:
            before, after = self._loaded(old, new, edit, parents)
        else:
            before = self._built(old, edit.base_sql, in_head=False) if old else EvaluatedSql()
            after = self._built(new, edit.head_sql, in_head=True)
        finding = self._compared(old, new, edit, before, after)
        # The parents of an ephemeral model are read in its place.
        parents = {
            **parents,
            **{n: f for n in after.read if (f := self.findings.get(n)) and f.matters},
        }
        self._judge.judge(finding, edit, before, after, parents)
        if finding.effect is Effect.UNKNOWN and (edit.doubt is None or after.table is None):
            finding.head = self.tables.unknown(node, "unknown")
            finding.difference = Difference(rows=True, changed={UNLISTED: NO_CAUSES})
        if finding.head:
            finding.head = explained(finding.head, node, finding.difference)
        return finding

    def _removed(self, old: NodeDefinition) -> NodeFinding:
        table = self._built(old, old.sql, in_head=False).table
        finding = NodeFinding(old.id, table, table)
        if is_source(old):  # Its table is still there.
            return finding
        names = [column.name for column in (table or self.tables.symbol(old.id)).columns]
        finding.difference = Difference(rows=True, lost=names)
        return finding.conclude(Effect.CHANGES, "is removed")

    def _loaded(
        self, old: NodeDefinition | None, new: NodeDefinition, edit: Edit, parents: Parents
    ) -> tuple[EvaluatedSql, EvaluatedSql]:
        """A source or a seed, in the base and in the head."""
        before = after = self.tables.symbol(new.id)
        if is_source(new) and parents:  # The project builds its table.
            builder = next(iter(parents))
            before, after = (self.tables.of(builder, in_head=side) for side in (False, True))
        elif new.materialized == "seed" and (old is None or edit.sql):
            edited = self.tables.unknown(new.id, "edited")
            after = seed_table(new, self.pairing.head, self._terms) or edited
            if old and not after.unlisted:
                before = seed_table(old, self.pairing.base, self._terms) or before
            elif before.columns:  # All that is known is that its data differ.
                names = [column.name for column in before.columns]
                listed = self.tables.unknown(new.id, "edited", [(name, None) for name in names])
                after = replace(listed, unlisted=edited.unlisted)
        elif is_source(new) and edit:
            after = self.tables.unknown(new.id, "moved")
        return EvaluatedSql(before), EvaluatedSql(after)

    def _built(self, node: NodeDefinition, sql: str | None, *, in_head: bool) -> EvaluatedSql:
        """The node's table, as its SQL and its settings make it."""
        if sql is None:
            return EvaluatedSql()
        found = self.tables.evaluate(sql, node, in_head=in_head)
        if (table := found.table) is None:
            return found
        table = building.under_contract(node, table)
        # The store has only digests of the base's settings, and a changed one is reported anyway.
        if described := self.manifest.nodes.get(node.id):
            if in_head:
                found.flaws |= dict.fromkeys(building.key_flaws(node, described.config, table))
            table = building.with_history(node, described.config, table, self._terms)
            if "rewrites" in node.traits:
                hooks = self._hooks(node.id)
                named = [
                    each
                    for each in node.parents
                    if name_of(each).split(".")[-1].lower() in building.words_in(hooks)
                ]
                read = [self._terms.whole(self.tables.of(each, in_head=in_head)) for each in named]
                table = building.after_hooks(hooks, table, read, self._terms)
        found.table = table
        return found

    def _hooks(self, node: str) -> str:
        described = self.manifest.nodes.get(node)
        if described is None or "hooks" not in self._head[node].settings:
            return ""
        return " ".join([*hooks_of(described), self._macros.behind_hooks(described)])

    def _compared(
        self,
        old: NodeDefinition | None,
        new: NodeDefinition,
        edit: Edit,
        before: EvaluatedSql,
        after: EvaluatedSql,
    ) -> NodeFinding:
        base, head, platform = before.table, after.table, self._platform
        if old and base and head:
            base, head = self._typed(old, base, head)
            before.flaws |= dict.fromkeys(building.contract_flaws(old, base, platform))
        if head:
            after.flaws |= dict.fromkeys(building.contract_flaws(new, head, platform))
        finding = NodeFinding(new.id, base, head)
        if head and (edit.alters_data or edit.doubt):
            head = finding.head = head.with_rows(
                self._terms.derived(("edited", new.id), head.rows, [])
            )
        if old is None:
            finding.difference.added = [column.name for column in head.columns] if head else []
        elif head:
            base = base or self.tables.symbol(new.id)
            head = finding.head = self._retyped(old, new, head)
            case_matters = platform.fold is not str and platform.dialect != "redshift"
            finding.difference = compare(
                base, head, self._terms, case_matters=case_matters and bool(new.sql)
            )
        return finding

    def _typed(
        self, old: NodeDefinition, base: SymbolicTable, head: SymbolicTable
    ) -> tuple[SymbolicTable, SymbolicTable]:
        """With the types that the base's catalog and contract give to unchanged columns."""
        given = {name.lower(): kind for name, kind in (*old.columns, *old.contract)}
        types = {
            column.value.term: kind
            for column in base.columns
            if (kind := type_named(given.get(column.name.lower()), self._platform))
            and kind != column.value.type
        }

        def typed(value: Value) -> Value:
            return replace(value, type=types[value.term]) if value.term in types else value

        return (base.mapped(typed), head.mapped(typed)) if types else (base, head)

    def _retyped(
        self, old: NodeDefinition, new: NodeDefinition, head: SymbolicTable
    ) -> SymbolicTable:
        """The table with other values in each column whose contract has another precision."""
        before, after = (
            {name.lower(): "".join((kind or "").lower().split()) for name, kind in each.contract}
            for each in (old, new)
        )
        retyped = {
            name for name, kind in after.items() if "(" in kind and before.get(name, kind) != kind
        }
        columns = [
            replace(each, value=self._terms.combine("retyped", [each.value]))
            if each.name.lower() in retyped
            else each
            for each in head.columns
        ]
        return replace(head, columns=columns) if retyped else head
