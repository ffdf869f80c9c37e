"""Every relative link in the README and the manual leads to a file, and to a heading in it."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def relative_links(page):
    text = re.sub(r"`[^`\n]*`", "code", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if "://" not in link]


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


class LinksTest(unittest.TestCase):
    def test_every_link_resolves(self):
        pages = [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]
        links = [(page, link) for page in pages for link in relative_links(page)]
        self.assertGreater(len(links), 100)
        broken = [f"{page.name}: {link}" for page, link in links if not resolves(page, link)]
        self.assertEqual(broken, [])
