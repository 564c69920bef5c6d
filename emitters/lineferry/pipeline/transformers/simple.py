"""The `simple_add_*` transformers that nearly every recipe has, without importing the SDK."""

from lineferry.config.documents import Options
from lineferry.config.recipe import Block
from lineferry.model import OWNER_ROLES, Labels, Owner
from lineferry.naming import urns


class _Common(Options, kw_only=True):
    # Either way, what people added in DataHub stays unless the source's write_semantics says no.
    semantics: str = "OVERWRITE"
    replace_existing: bool = False

    def __post_init__(self) -> None:
        if self.semantics.upper() not in ("OVERWRITE", "PATCH"):
            raise ValueError("`semantics` must be OVERWRITE or PATCH.")


class _Tags(_Common, kw_only=True):
    tag_urns: list[str]


class _Terms(_Common, kw_only=True):
    term_urns: list[str]


class _Owners(_Common, kw_only=True):
    owner_urns: list[str]
    ownership_type: str = "DATAOWNER"


class _Domains(_Common, kw_only=True):
    domains: list[str]


def labels_added_by(block: Block) -> Labels | None:
    """None for a transformer, or a use of one, that does more than add fixed labels."""
    if any(block.config.get(option) for option in ("replace_existing", "is_container")):
        return None
    match block.name:
        case "simple_add_dataset_tags":
            return Labels(
                tags=tuple(urns.simple("tag", tag) for tag in block.parse(_Tags).tag_urns)
            )
        case "simple_add_dataset_terms":
            terms = block.parse(_Terms).term_urns
            return Labels(terms=tuple(urns.simple("glossaryTerm", term) for term in terms))
        case "simple_add_dataset_domain" if _has_only_options_of(_Domains, block):
            domains = tuple(block.parse(_Domains).domains)
            # A domain's name, unlike its URN, has to be looked up in DataHub.
            if all(domain.startswith("urn:li:domain:") for domain in domains):
                return Labels(domains=domains)
        case "simple_add_dataset_ownership" if _has_only_options_of(_Owners, block):
            options = block.parse(_Owners)
            role = options.ownership_type
            if role in OWNER_ROLES or role.startswith("urn:li:ownershipType:"):
                owners = (urns.simple("corpuser", owner) for owner in options.owner_urns)
                return Labels(owners=tuple(Owner(owner, role) for owner in owners))
    return None


def _has_only_options_of(kind: type[Options], block: Block) -> bool:
    return set(block.config) <= set(kind.__struct_fields__)
