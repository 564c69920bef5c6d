"""Puts the page's markup, styles and scripts, and for a file its data, into one document."""

import base64
import hashlib
import re
from collections.abc import Iterable, Sequence
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from string import Template

import cramjam
import msgspec

from lineferry import __version__
from lineferry.report.records import PageOverview

NODES_IN_A_BATCH = 200

_PAGE = Path(__file__).with_name("page")
_STYLES = ("theme.css", "frame.css", "graph.css", "views.css", "print.css")
_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
_EXPORT = re.compile(r"^export ", re.MULTILINE)


def policy(*, live: bool) -> str:
    """The content security policy: only our own script and styles, and no markup from text."""
    return (
        "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
        f"style-src {_digest(_style())}; script-src {_digest(_script())}; "
        "require-trusted-types-for 'script'; trusted-types 'none'"
        + ("; connect-src 'self'" if live else "")
    )


def live_document() -> str:
    """It holds no data, and asks the server for them."""
    return _document(policy(live=True), "")


def file_document(overview: PageOverview, blocks: Iterable[str] = ()) -> str:
    return _document(policy(live=False), "\n".join([_block("overview", overview), *blocks]))


def packed(part: str, records: Sequence[object], first: int = 0) -> list[str]:
    """The records in batches, of which the browser unpacks only those that it needs.

    `first` is the position of the first one's node, and a multiple of the batches' size.
    """
    starts = range(0, len(records), NODES_IN_A_BATCH)
    return [_block(f"{part}-{first + at}", records[at : at + NODES_IN_A_BATCH]) for at in starts]


def _document(policy: str, data: str) -> str:
    return Template(_text("page.html")).substitute(
        version=__version__,
        policy=policy,
        batch_size=NODES_IN_A_BATCH,
        style=_style(),
        script=_script(),
        data=data,
    )


def _block(name: str, content: object) -> str:
    """As base64, no text can end the element that holds it."""
    deflated = cramjam.deflate.compress(msgspec.json.encode(content), level=2)
    text = base64.b64encode(bytes(deflated)).decode()
    return f'<script type="application/octet-stream" id="data-{name}">{text}</script>'


@cache
def _style() -> str:
    return "\n".join(map(_text, _STYLES))


@cache
def _script() -> str:
    """The modules as one, each after those that it imports. So no two may define one name."""
    sources = {path.name: _text(path.name) for path in sorted(_PAGE.glob("*.js"))}
    order = TopologicalSorter({name: _IMPORT.findall(text) for name, text in sources.items()})
    return "\n".join(_EXPORT.sub("", _IMPORT.sub("", sources[n])) for n in order.static_order())


def _text(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
