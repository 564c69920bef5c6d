"""A MkDocs hook that copies the repository's files that the manual links to into the site.

A link such as `../recipes/dbt_cloud.yml` then works both there and in the repository.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File

_LINK = re.compile(r"(?<=\]\()\.\./[^)#]*(?=\))")


def _outside(page, link):
    """The path from the repository's root, if the link leaves the manual."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(page.src_uri), link))
    return path.removeprefix("../") if path.startswith("../") else None


def _copy_of(path):
    # With this suffix, a browser shows the file instead of saving it.
    return f"files/{path}.txt"


def on_files(files, config):
    root = Path(config.config_file_path).parent
    pages = files.documentation_pages()
    paths = {_outside(page, link) for page in pages for link in _LINK.findall(page.content_string)}
    for path in filter(None, paths):
        files.append(File.generated(config, _copy_of(path), abs_src_path=str(root / path)))
    return files


def on_page_markdown(markdown, page, **_):
    def to_copy(link):
        path = _outside(page.file, link[0])
        return "../" * page.file.src_uri.count("/") + _copy_of(path) if path else link[0]

    return _LINK.sub(to_copy, markdown)
