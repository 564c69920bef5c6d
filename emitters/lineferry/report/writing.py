"""Packs the data, the scripts and the styles into one file."""

import base64
import errno
import hashlib
import os
import shutil
import zlib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from lineferry import __version__
from lineferry._util.lazy import require_extra
from lineferry.client.operations import served
from lineferry.config.home import Home
from lineferry.config.settings import load_settings
from lineferry.errors import InputError
from lineferry.queries import Catalog
from lineferry.queries.lookup import empty_store
from lineferry.report.content import Content, gather
from lineferry.store import Store

_PAGE = Path(__file__).with_name("page")
_STYLES = ("theme.css", "frame.css", "graph.css", "details.css")
_SCRIPTS = (
    *("data.js", "elements.js", "lineage.js", "viewport.js", "graph.js"),
    *("finder.js", "checks.js", "details.js", "main.js"),
)


class Report(msgspec.Struct, frozen=True):
    path: str
    tables: int
    checks: int
    size_in_bytes: int


def write_report(home: Home, path: str | os.PathLike[str]) -> Report:
    """Write the page for the store in `home`. Its links into DataHub start with `datahub_ui`."""
    require_extra("report", "jinja2")
    content = report_content(home)
    page, target = _render(content).encode(), Path(path).expanduser()
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _replace(target, page)
    except OSError as error:
        raise InputError(f"{target}: {error.strerror}. Choose another file with -o.") from error
    return Report(str(target), content.tables, content.checks, len(page))


@served("/report", writes=False)
def report_content(home: Home) -> Content:
    """The data of the page, in the page's own format, which may change with each release."""
    settings = load_settings()
    with Store.snapshot(home) as store:
        if Catalog(store).is_empty:
            raise InputError(empty_store(store.location))
        return gather(store, settings.datahub_ui)


def _replace(target: Path, page: bytes) -> None:
    """A failure leaves the earlier page whole, wherever a file can be put in its place."""
    real = target.resolve()
    if target.exists() and not (real.is_file() and os.access(real.parent, os.W_OK)):
        target.write_bytes(page)  # A pipe, or a file in a folder that is not ours.
        return
    partial = real.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        partial.write_bytes(page)
        if real.exists():
            shutil.copymode(real, partial)
        partial.replace(real)
    except OSError as error:
        if error.errno != errno.EBUSY:
            raise
        target.write_bytes(page)  # The file itself is mounted, as into a container.
    finally:
        partial.unlink(missing_ok=True)


def _render(content: Content) -> str:
    import jinja2

    library = _text("vendor/dagre.min.js").partition("/*! For license")[0]
    library = f"/* dagre and graphlib\n{_text('vendor/dagre.LICENSE')}*/\n{library}"
    script = "\n".join(map(_text, _SCRIPTS))
    style = "\n".join(map(_text, _STYLES))
    template = jinja2.Environment(autoescape=True).from_string(_text("page.html"))
    return template.render(
        version=__version__,
        policy=(
            "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
            f"style-src {_digest(style)}; script-src {_digest(library)} {_digest(script)}"
        ),
        style=style,
        library=library,
        script=script,
        # Without a `<`, no text can end the script element that holds it.
        index=msgspec.json.encode(content.index).replace(b"<", b"\\u003c").decode(),
        parts={name: _packed(values) for name, values in content.parts.items()},
    )


def _text(name: str) -> str:
    return (_PAGE / name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _packed(values: Iterable[object]) -> str:
    lines = msgspec.json.Encoder().encode_lines(values)
    return base64.b64encode(zlib.compress(lines, 5)).decode()
