"""Reads a written page without a browser."""

import base64
import re
import zlib
from pathlib import Path


def unpacked_page(path):
    """Its text, followed by that of all its packed data."""
    page = Path(path).read_text(encoding="utf-8")
    blocks = re.findall(r'id="data-[\w-]+">([^<]+)</script>', page)
    assert blocks
    return "\n".join([page, *(zlib.decompress(base64.b64decode(e), -15).decode() for e in blocks)])
