"""Writes the page as one file."""

import errno
import os
import shutil
from pathlib import Path

import msgspec

from lineferry._util.paths import expanded
from lineferry.client.operations import served
from lineferry.config.home import Home
from lineferry.config.settings import load_settings
from lineferry.errors import InputError
from lineferry.report.content import ReportContent, make_content


class Report(msgspec.Struct, frozen=True):
    path: str
    tables: int
    checks: int
    size_in_bytes: int


def write_report(home: Home, path: str | os.PathLike[str]) -> Report:
    """Write the page for the store in `home`. Its links into DataHub start with `datahub_ui`."""
    content = report_content(home)
    target, size = save(content.html, path)
    return Report(target, content.tables, content.checks, size)


@served("/report", writes=False)
def report_content(home: Home) -> ReportContent:
    """The whole page, with all its data."""
    return make_content(home, load_settings().datahub_ui)


def save(html: str, path: str | os.PathLike[str], option: str = "-o") -> tuple[str, int]:
    """Return the file's path and its size in bytes."""
    page, target = html.encode(), expanded(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        _replace(target, page)
    except OSError as error:
        remedy = f"Choose another file with {option}."
        raise InputError(f"{target}: {error.strerror}. {remedy}") from error
    return str(target), len(page)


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
