"""Turns a node's `meta` into owners, tags, terms and the like, by DataHub's mapping rules."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec import field

from lineferry.config.documents import Options, suggest
from lineferry.model import NO_LABELS, OWNER_ROLES, Labels, Link, Owner
from lineferry.naming import urns

Scalar = str | float | bool

_MATCH = re.compile(r"{{\s*\$match\s*}}")
# For each operation, the keys that its config must have.
_OPERATIONS = {
    "add_tag": ("tag",),
    "add_term": ("term",),
    "add_terms": (),
    "add_owner": (),
    "add_domain": ("domain",),
    "add_doc_link": ("link", "description"),
    "add_structured_property": ("structured_property_urn",),
}


class RuleConfig(Options, kw_only=True):
    tag: str = ""
    term: str = ""
    separator: str = ","
    domain: str = ""
    link: str = ""
    description: str = ""
    owner_type: str = "user"
    owner_category: str = "DATAOWNER"
    structured_property_urn: str = ""
    value: Scalar | list[Scalar] | None = None
    value_type: str = "string"

    def __post_init__(self) -> None:
        self.owner_category = owner_role(self.owner_category)
        self.owner_type = self.owner_type.lower()
        if self.owner_type not in ("user", "group"):
            raise ValueError("`owner_type` must be user or group.")


class MetaRule(Options, kw_only=True):
    match: str | bool | int | float
    """The value that the key must have. Text is a regular expression."""
    operation: str
    """`add_tag`, `add_term`, `add_terms`, `add_owner`, `add_domain`, `add_doc_link` or
    `add_structured_property`."""
    config: RuleConfig = field(default_factory=RuleConfig)
    """What to add. `{{ $match }}` stands for the matched text."""

    def __post_init__(self) -> None:
        if self.operation not in _OPERATIONS:
            hint = suggest(self.operation, list(_OPERATIONS))
            raise ValueError(f"there is no operation `{self.operation}`. {hint}")
        for key in _OPERATIONS[self.operation]:
            if not getattr(self.config, key):
                raise ValueError(f"`{self.operation}` needs `{key}` in its config.")
        try:
            re.compile(str(self.match))
        except re.error as error:
            raise ValueError(f"`match` is not a regular expression ({error}).") from None

    def apply_to(self, value: object) -> re.Match[str] | None:
        """A value matches only a rule of its own type. A list matches with its matching items."""
        if isinstance(value, list):
            items = [str(item) for item in value if self.apply_to(item)]
            return re.match(".*", ",".join(items)) if items else None
        return (
            re.match(str(self.match), str(value)) if isinstance(value, type(self.match)) else None
        )


class _TypedOwner(msgspec.Struct):
    owner: str
    owner_type: str = "DATAOWNER"

    def __post_init__(self) -> None:
        self.owner_type = owner_role(self.owner_type)


class _DataHubBlock(msgspec.Struct):
    tags: list[str] | None = None
    terms: list[str] | None = None
    owners: list[str | _TypedOwner] | None = None
    domain: str | None = None
    structured_properties: dict[str, Scalar | list[Scalar]] | None = None


def owner_role(role: str) -> str:
    if role.startswith("urn:li:ownershipType:"):
        return role
    if role.upper() not in OWNER_ROLES:
        raise ValueError(
            f"DataHub has no ownership type `{role}`. Use one such as TECHNICAL_OWNER."
        )
    return role.upper()


@dataclass(frozen=True)
class MetaMapper:
    rules: Mapping[str, MetaRule]
    tag_prefix: str
    strip_email: bool

    def labels(self, meta: Mapping[str, Any], warn: Callable[[str], None]) -> Labels:
        labels = NO_LABELS
        if block := meta.get("datahub"):
            try:
                labels = _from_block(msgspec.convert(block, _DataHubBlock))
            except msgspec.ValidationError as error:
                warn(f"its `meta.datahub` is left out: {error}")
        for key, rule in self.rules.items():
            value = _look_up(meta, key)
            match = rule.apply_to(value)
            if match and (str(value).strip() or "$match" not in str(rule.config)):
                try:
                    labels |= self._from_rule(rule, match, value)
                except ValueError:
                    warn(f"its `meta.{key}` is left out, because it is not a number")
        return labels

    def owner(self, name: str, role: str, *, kind: str = "corpuser", source: str | None) -> Owner:
        name = name.partition("@")[0] if self.strip_email else name
        return Owner(urns.simple(kind, name), role, source)

    def _from_rule(self, rule: MetaRule, match: re.Match[str], value: Any) -> Labels:
        config = rule.config
        match rule.operation:
            case "add_tag":
                tag = self.tag_prefix + _fill(config.tag, match, "tag")
                return Labels(tags=(urns.simple("tag", tag),))
            case "add_term":
                return Labels(
                    terms=(urns.simple("glossaryTerm", _fill(config.term, match, "term")),)
                )
            case "add_terms":
                terms = _split(match[0], config.separator)
                return Labels(terms=tuple(urns.simple("glossaryTerm", term) for term in terms))
            case "add_domain":
                return Labels(
                    domains=(urns.simple("domain", _fill(config.domain, match, "domain")),)
                )
            case "add_doc_link":
                return Labels(links=(Link(_fill(config.link, match, "link"), config.description),))
            case "add_owner":
                kind = "corpGroup" if config.owner_type == "group" else "corpuser"
                owners = (
                    self.owner(name, config.owner_category, kind=kind, source="SOURCE_CONTROL")
                    for name in _split(_captured(match, "owner"), ",")
                )
                return Labels(owners=tuple(owners))
        values = _as_list(value if config.value is None else config.value)
        if config.value is not None:
            values = [_fill(v, match, "value") if isinstance(v, str) else v for v in values]
        if config.value_type == "number":
            values = [float(each) for each in values]
        return Labels(structured=(_assignment(config.structured_property_urn, values),))


def _from_block(block: _DataHubBlock) -> Labels:
    owners = [_TypedOwner(each) if isinstance(each, str) else each for each in block.owners or ()]
    properties = block.structured_properties or {}
    return NO_LABELS | Labels(
        tags=tuple(urns.simple("tag", tag) for tag in block.tags or ()),
        terms=tuple(urns.simple("glossaryTerm", term) for term in block.terms or ()),
        owners=tuple(
            Owner(urns.simple("corpuser", each.owner), each.owner_type, "SOURCE_CONTROL")
            for each in owners
        ),
        domains=(urns.simple("domain", block.domain),) if block.domain else (),
        structured=tuple(_assignment(name, _as_list(value)) for name, value in properties.items()),
    )


def _assignment(name: str, values: list[Any]) -> tuple[str, tuple[str | float, ...]]:
    typed = (float(value) if type(value) in (int, float) else str(value) for value in values)
    return urns.simple("structuredProperty", name), tuple(dict.fromkeys(typed))


def _look_up(meta: Mapping[str, Any], key: str) -> Any:
    """A dotted key reaches into nested mappings."""
    if key in meta:
        return meta[key]
    value: Any = meta
    for step in key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _captured(match: re.Match[str], group: str) -> str:
    chosen = group if group in match.re.groupindex else min(1, match.re.groups)
    return match[chosen] or ""


def _fill(template: str, match: re.Match[str], group: str) -> str:
    return _MATCH.sub(lambda _: _captured(match, group), template)


def _split(text: str, separator: str) -> list[str]:
    return [part.strip() for part in text.split(separator or ",") if part.strip()]


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
