"""Finds things on the page as its reader would."""

import csv
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

from playwright.sync_api import expect

# The name of each card that an edge passes behind, or that another card overlaps.
COVERED_CARDS = """() => {
  const cards = [...document.querySelectorAll(".place")].map((card) => ({
    name: card.textContent, left: card.offsetLeft, right: card.offsetLeft + card.offsetWidth,
    top: card.offsetTop, bottom: card.offsetTop + card.offsetHeight }));
  if (!cards.length) throw new Error("The graph has no cards.");
  const under = (x, y) =>
    cards.filter((c) => x > c.left + 1 && x < c.right - 1 && y > c.top && y < c.bottom);
  const found = cards.flatMap((c) => under(c.left + 5, c.top + 1).filter((other) => other !== c));
  for (const line of document.querySelectorAll(".edge path:first-child")) {
    for (let at = 0, end = line.getTotalLength(); at < end; at += 12) {
      const { x, y } = line.getPointAtLength(at);
      found.push(...under(x, y));
    }
  }
  return [...new Set(found.map((card) => card.name))];
}"""


def card(page, name):
    return page.locator(".node").filter(has=page.locator("b").get_by_text(name, exact=True))


def covered_cards(page):
    return page.evaluate(COVERED_CARDS)


def address_of(page):
    return dict(parse_qsl(urlsplit(page.url).fragment))


def go(page, **address):
    """Return once the view of that address is drawn."""
    page.evaluate(
        """(hash) => new Promise((resolve) => {
            addEventListener("popstate", () => setTimeout(resolve), { once: true });
            location.hash = hash;
        })""",
        urlencode(address),
    )
    expect(page.locator("#view[aria-busy]")).to_have_count(0)


def open_tab(page, name):
    page.locator(f"#tab-{name}").click()
    expect(page.locator(f"#tab-{name}")).to_have_attribute("aria-current", "true")


def saved_rows(page):
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save as CSV").click()
    with Path(saving.value.path()).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))
