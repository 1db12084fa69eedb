import pytest
from scratch import plan_text

from arc.formats.markdown import Artifact, import_into

HEAD = '---\nsteps: ["FILL(steps)"]\n---\n# Expire carts\n'
NAMES = ["Context", "Changes", "Risks"]
TEMPLATE = HEAD + "".join(f"\n## {name}\nFILL({name})\n" for name in NAMES)
SOURCES = {
    "an issue": ("Carts never expire.\n\n    {{ code }}\n", ["Changes", "Risks"]),
    "plan mode": ("# Plan: carts\n\n## Context\nOld.\n\n## Verification\nRun it.\n", ["Changes", "Risks"]),
    "own headings": ("## Why\nOld.\n\n## What Changes\n- A timer\n", ["Changes", "Risks"]),
    "a title like a section": ("# Changes to carts\n\n## Summary\nOld.\n", ["Changes", "Risks"]),
    "some match": ("# Carts\nOld.\n\n## Risks / Trade-offs\nFew.\n\n### Changes\nA timer.\n", []),
    "korean": ("## 배경\n오래됨\n\n## 위험\n적음\n", ["Changes"]),
    "no context": ("# Carts\n\n## Changes\nA timer.\n", ["Context", "Risks"]),
    "level one": ("# Context\nOld.\n\n# Risks\nFew.\n", ["Changes"]),
    "foreign frontmatter": ("---\nname: carts\ntodos: [a]\n---\n# Carts\nOld.\n", ["Changes", "Risks"]),
    "an open fence": ("Old.\n\n````\ntrace", ["Changes", "Risks"]),
    "an open comment": ("Old.\n\n<!-- later", ["Changes", "Risks"]),
    "nothing": ("", NAMES),
}


@pytest.mark.parametrize("name", SOURCES)
def test_nothing_is_lost_and_only_what_is_missing_is_asked_for(name):
    source, missing = SOURCES[name]
    text = import_into(TEMPLATE, source)
    assert text.startswith(HEAD)
    lines = iter(text.split("\n"))
    assert all(line in lines for line in source.split("\n") if line not in ("", "---"))
    assert [name for name in NAMES if f"FILL({name})" in text] == missing
    assert Artifact(text.replace("FILL(", "(")).unfilled(NAMES, Artifact(TEMPLATE)) == []
    assert import_into(TEMPLATE, "\ufeff" + source.replace("\n", "\r\n")) == text


@pytest.mark.parametrize("source", [plan_text(), plan_text().replace("It says", "A slip: it says")])
def test_an_arc_plan_keeps_its_frontmatter(source):
    text = import_into(TEMPLATE, source)
    assert Artifact(text).frontmatter.text == Artifact(source).frontmatter.text
    assert "FILL(" not in text and import_into(TEMPLATE, text) == text
