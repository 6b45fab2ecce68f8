"""Checks the links between the manual's pages."""

import re
from collections import Counter


def pages_in(root):
    return sorted([*root.glob("*.md"), *root.glob("docs/**/*.md")])


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", re.sub(r"\]\([^)]*\)", "", prose_of(page)), re.MULTILINE)
    counts = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{name}-{number}" if number else name for name, count in counts.items() for number in range(count)}


def links_of(page):
    """Each link to a file as it is written, that file, and the anchor. Addresses on the web are left out."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        if "://" not in link:
            name, _, anchor = link.partition("#")
            yield link, (page.parent / name if name else page).resolve(), anchor


def broken_links(root):
    return [
        f"{page.relative_to(root)}: {link}"
        for page in pages_in(root)
        for link, target, anchor in links_of(page)
        if not target.exists() or (anchor and anchor not in anchors_of(target))
    ]
