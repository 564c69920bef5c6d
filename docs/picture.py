"""Makes report.png, the picture of the page on the demo. It looks best with the font Inter."""

import sys
import tempfile
from pathlib import Path

import lineferry
from lineferry.demo import run_demo

DOCS = Path(__file__).parent
sys.path.append(str(DOCS.parent))
from tests.report.browser import running_chromium  # noqa: E402


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, running_chromium() as browser:
        home = run_demo(scratch, None, remove=False).home
        report = Path(lineferry.write_report(home, home / "report.html").path)
        page = browser.new_page(
            viewport={"width": 1500, "height": 830}, device_scale_factor=1.5, timezone_id="UTC"
        )
        page.goto(report.as_uri())
        page.locator(".cause h3 a").click()
        page.locator(".check").first.wait_for()
        page.mouse.move(0, 0)
        page.evaluate("document.activeElement.blur()")
        page.screenshot(path=DOCS / "report.png")


if __name__ == "__main__":
    main()
