"""The page on a large store: writing the file, and opening it and the live page in Chromium."""

import os
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

from measuring import QUIET, ROOT, measure, median
from playwright.sync_api import Browser, Page
from queries import large_store, show

import lineferry

sys.path.append(str(ROOT))
from tests.report.browser import running_chromium

ROUNDS = 3
TOKEN = "benchmark"
COMMAND = (sys.executable, "-m", "lineferry")


def main() -> None:
    with large_store(__doc__) as folder:
        time_writing(folder)
        time_opening(folder)


def time_writing(folder: Path) -> None:
    command = [*COMMAND, "report", "--home", "home", "-o", "report.html"]
    cost = median([measure(command, folder) for _ in range(ROUNDS)])
    peak = measure(command, folder, with_workers=True).megabytes
    size = (folder / "report.html").stat().st_size / 1e6
    note = f"{cost.cpu_seconds:.1f} CPU s, {peak:.0f} MB of memory, a file of {size:.1f} MB"
    show("writing the file", cost.seconds, note)


def time_opening(folder: Path) -> None:
    with lineferry.open_catalog(folder / "home") as catalog:
        worst = catalog.statuses(history=0)[0].urn
    with running_chromium() as browser, serving(folder) as url:
        ways = {"file": (folder / "report.html").as_uri(), "live": url}
        for way, address in ways.items():
            times = defaultdict(list)
            for _ in range(ROUNDS):
                for step, seconds in visit(browser, address, worst):
                    times[step].append(seconds)
            for step, own in times.items():
                show(f"{way}: {step}", statistics.median(own))


def visit(browser: Browser, address: str, table: str) -> Iterator[tuple[str, float]]:
    """Each visit is from a new browser profile, with nothing in its cache."""
    with new_page(browser) as page:
        page.goto(address)
        yield "the front view shows", seconds_until(page, ".cause")
        yield "it is current", seconds_until(page, "#as-of:not(:empty):not(:has(b))")
        started = seconds_until(page, "#search")
        page.fill("#search", "amount")
        yield "a first search of all columns", seconds_until(page, "#results code") - started
    with new_page(browser) as page:
        page.goto(f"{address}#{urlencode({'urn': table})}")
        yield "a table's graph and checks show", seconds_until(page, "#view:has(.node) .check")
        seconds_until(page, "#as-of:not(:has(b))")


def seconds_until(page: Page, selector: str) -> float:
    """Since the browser began to load the page, by its own clock."""
    return page.evaluate(
        """async (selector) => {
            while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
            return performance.now() / 1000;
        }""",
        selector,
    )


@contextmanager
def new_page(browser: Browser) -> Iterator[Page]:
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        context.add_init_script(f"sessionStorage.setItem('lineferry-token', '{TOKEN}')")
        yield context.new_page()


@contextmanager
def serving(folder: Path) -> Iterator[str]:
    command = [*COMMAND, "serve", "--port", "0", "--no-flush", "--read-token", TOKEN]
    environment = os.environ | QUIET | {"HOME": str(folder), "LINEFERRY_HOME": "home"}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            url = next(line for line in server.stdout if line.startswith("Page")).split()[1]
            time.sleep(5)  # It makes its first overview meanwhile.
            yield url
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
