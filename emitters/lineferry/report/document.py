"""Puts the page's markup, styles and scripts, and for a file its data, into one document."""

import base64
import hashlib
import re
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path
from string import Template

import msgspec

from lineferry import __version__
from lineferry.report.records import PageOverview

_PAGE = Path(__file__).with_name("page")
_NODES_IN_A_BATCH = 200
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


def file_document(
    overview: PageOverview, parts: Iterable[tuple[str, Sequence[object]]] = ()
) -> str:
    """The records are packed in batches, and the browser unpacks only those that it needs."""
    encode = msgspec.json.Encoder().encode
    # zlib works beside the thread that reads the store.
    with ThreadPoolExecutor(1) as packer:
        blocks = [packer.submit(_block, "overview", encode(overview))]
        for part, records in parts:
            for first in range(0, len(records), _NODES_IN_A_BATCH):
                batch = encode(records[first : first + _NODES_IN_A_BATCH])
                blocks.append(packer.submit(_block, f"{part}-{first}", batch))
    return _document(policy(live=False), "\n".join(block.result() for block in blocks))


def _document(policy: str, data: str) -> str:
    return Template(_text("page.html")).substitute(
        version=__version__,
        policy=policy,
        batch_size=_NODES_IN_A_BATCH,
        style=_style(),
        script=_script(),
        data=data,
    )


def _block(name: str, content: bytes) -> str:
    """As base64, no text can end the element that holds it."""
    packed = base64.b64encode(zlib.compress(content, 4)).decode()
    return f'<script type="application/zlib" id="data-{name}">{packed}</script>'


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
