"""What the manual points at exists."""

import re

from harness import ROOT

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("bench/*/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_resolve():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / (path or page.name)
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"


def test_the_tests_that_hold_the_guarantees_exist():
    files = [*ROOT.glob("tests/outside/test_*.py"), *ROOT.glob("tests/unit/*/*_test.c")]
    known = {file.name for file in files}
    known.update(name for file in files for name in re.findall(r"def (\w+)", file.read_text()))
    page = (ROOT / "docs/guarantees.md").read_text()
    assert set(re.findall(r"\b(test_\w+(?:\.py)?|\w+_test\.c)`", page)) - known == set()


def test_the_way_through_the_source_is_there():
    page = (ROOT / "docs/life-of-a-watch-event.md").read_text()
    steps = re.findall(r"\| `([\w/]+\.c)` \| `(\w+)`", page)
    assert steps
    for file, function in steps:
        assert f"{function}(" in (ROOT / "src" / file).read_text(), f"{file}: {function}"
