"""Starts the machine's own Chromium, for the page's tests, its benchmark and its picture."""

import os
import shutil
from contextlib import closing, contextmanager

from playwright.sync_api import sync_playwright

_STAY_OFFLINE = (
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-quic", "--disable-gpu", "--no-first-run"),
)


def program(name, variable):
    found = shutil.which(os.environ.get(variable) or name)
    assert found, f"{name} is missing; install it, or set {variable}"
    return found


@contextmanager
def running_chromium():
    chromium = program("chromium", "LINEFERRY_CHROMIUM")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=list(_STAY_OFFLINE))
        with closing(browser):
            yield browser
