"""public_api.txt is what programs have been compiled against. It gains lines, and loses none."""

import re
from pathlib import Path

from harness.peers import ROOT

RECORD = Path(__file__).with_name("public_api.txt")


def facts_of(header):
    """Each constant, declaration, and member or enumerator with its position."""
    text = re.sub(r"/\*.*?\*/", "", header, flags=re.DOTALL)
    yield from re.findall(r"^#define (LW_\w+ .*\S)", text, re.MULTILINE)
    text = re.sub(r"^#.*|LW_\w+_DECLS|LW_API|LW_PRINTF\(.*?\)", "", text, flags=re.MULTILINE)
    for statement in re.findall(r"((?:[^;{]|\{.*?\})+);", " ".join(text.split())):
        if whole := re.fullmatch(r"\s*typedef (struct|enum) (\w+) \{(.*)\} \w+", statement):
            kind, name, body = whole.groups()
            parts = body.rstrip(" ;,").split(";" if kind == "struct" else ",")
            yield from (f"{name}[{index}] {part.strip()}" for index, part in enumerate(parts))
        else:
            yield statement.strip()


def test_the_headers_declare_what_is_on_record():
    headers = set((ROOT / "include/listwatch").glob("*.h")) - {ROOT / "include/listwatch/export.h"}
    declared = {fact for header in headers for fact in facts_of(header.read_text())}
    recorded = set(RECORD.read_text().splitlines())
    assert not recorded - declared, "programs that use these would break"
    assert not declared - recorded, f"add these to {RECORD.name}"
