import re
import shlex

import pytest

from lineferry.config.settings import load_settings
from lineferry.naming import Namer
from tests.support.tools import ROOT


def timeless(text):
    return re.sub(r"[\d,]+ (s|min|h|d) ago", "some time ago", text)


@pytest.mark.parametrize("name", ["queries.md", "guides/page.md", "later-days.md"])
def test_the_page_does_what_it_shows(name, cli, monkeypatch, workspace):
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    assert "console" in dict(blocks)
    for language, block in blocks:
        if language == "python":
            exec(block, {})
        elif language == "yaml":
            (workspace / "lineferry.yml").write_text(block)
            Namer(load_settings())
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE):
            program, *arguments = shlex.split(command, comments=True)
            if program == "export":
                monkeypatch.setenv(*arguments[0].split("="))
                continue
            printed = cli(*arguments)
            assert printed.exit_code == command.endswith("# exits with 1"), printed.output
            assert timeless(printed.stdout).startswith(timeless(shown))
