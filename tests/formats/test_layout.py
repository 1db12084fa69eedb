"""The samples are written.md as Prettier 3.10 (also with `--prose-wrap always`) and mdformat 1.0 left it."""

import re
from pathlib import Path

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from arc.formats.layout import meaning

SAMPLES = {path.stem: path.read_text("utf-8") for path in (Path(__file__).parent / "samples").glob("*.md")}
WRITTEN = SAMPLES["written"]
LAID_OUT = {
    **{name: SAMPLES[name] for name in ("prettier", "prettier-wrapped", "mdformat")},
    "trailing spaces": re.sub(r" +\n", "\n", WRITTEN),
    "end of file": WRITTEN + "\n",
    "windows": "\ufeff" + WRITTEN.replace("\n", "\r\n"),
}
# What a Markdown parser would drop.
HIDDEN = """---
empty:
text: | # header
  kept
---
[unused]: target "title"
[unused]: again

> | one |
> |-----|
> | two | surplus |

```text extra
```
"""


@pytest.mark.parametrize("name", LAID_OUT)
def test_layout_changes_no_meaning(name):
    assert LAID_OUT[name] != WRITTEN and meaning(LAID_OUT[name]) == meaning(WRITTEN)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("## Changes", "### Changes"),
        ("    + in one", "* in one"),
        ("1) first\n1) second", "- first\n- second"),
        ("1) first", "5) first"),
        ("~~local~~", "local"),
        ("*never*", "never"),
        ("[ ] Compare", "[x] Compare"),
        ("    raise", "raise"),
        ("exp < now", "exp <= now"),
        ("`exp`", "exp"),
        ("<!-- ask about clock skew -->", "ask about clock skew"),
        ("Ticket #48 is fixed", '"Ticket" #48 is fixed'),
        ("'src/auth/**'", "'src/auth/*'"),
        ("-q -k", "-q  -k"),
        ("for ever", "forever"),
        ("> Keep", "Keep"),
    ],
)
def test_a_change_of_structure_code_or_value_is_seen(old, new):
    assert old in WRITTEN and meaning(WRITTEN.replace(old, new)) != meaning(WRITTEN)


@seed(1)
@settings(max_examples=200, deadline=None, database=None)
@given(st.sampled_from([WRITTEN, SAMPLES["prettier-wrapped"], HIDDEN]), st.data())
def test_no_edit_of_a_word_survives(text, data):
    word = data.draw(st.sampled_from(list(re.finditer(r"[^\W\d_]{2,}", text))))
    new = data.draw(st.sampled_from(["", "other", word[0] + "s", "not " + word[0], word[0][1:]]))
    assert meaning(text[: word.start()] + new + text[word.end() :]) != meaning(text)


def test_words_nested_past_the_parser_are_seen():
    assert meaning("> " * 200 + "yes") != meaning("> " * 200 + "no")


PIECES = [*"\n\n \t#*_`[]{}()|>-:\"'!&\\\0\ud800a", "---\n", "a: ", "<!--", "~~", "\\UFFFFFFFF", "|-|\n"]


@seed(1)
@settings(max_examples=100, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_has_a_meaning(text):
    assert meaning(f"---\n{text}\n---\nyes\n\n{text}") != meaning(f"---\n{text}\n---\nno\n\n{text}")
