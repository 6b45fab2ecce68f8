"""The manual hangs together."""

import re
import tomllib
import unittest

from links import broken_links, links_of, pages_in
from runs import ROOT, InFolder


class Manual(InFolder):
    def test_every_link_and_anchor_resolves(self):
        self.assertEqual(broken_links(ROOT), [])

    def test_the_readme_links_to_every_page(self):
        linked = {target for _, target, _ in links_of(ROOT / "README.md")}
        self.assertEqual(set(pages_in(ROOT)) - linked, {ROOT / "README.md"})

    def test_the_citation_is_of_this_version(self):
        version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
        self.assertEqual(re.findall(r"^version: (.*)", (ROOT / "CITATION.cff").read_text(), re.MULTILINE), [version])

    def test_broken_ones_would_be_found(self):
        (self.folder / "docs").mkdir()
        (self.folder / "docs/a.md").write_text("# 1. `detect`, twice\n## B\n## B\n```sh\n# no heading\n```\n[up](#b-1)")
        links = ["docs/a.md#1-detect-twice", "docs/a.md#no-heading", "docs/b.png", "#b", "https://example.org/#b"]
        (self.folder / "README.md").write_text(" ".join(f"[`text`]({link})" for link in links))
        self.assertEqual(broken_links(self.folder), [f"README.md: {link}" for link in links[1:4]])


if __name__ == "__main__":
    unittest.main()
