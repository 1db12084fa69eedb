import html
import re

from hypothesis import example, given, settings
from hypothesis import strategies as st

from arc.changes.patch import edits_of, follow
from arc.review.diff import lines_of, rows

PIECES = ["\n", "\n", "\n", "x = 1", " ", "\t", '"""', "<b>", "&amp;", "# 한글", "def f(a):", "`"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=40).map(lambda pieces: "".join(pieces) + "\n")


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["a.py", "a.md", "a.html", "a"]), TEXTS, TEXTS)
@example("a", "", "++ b/new/7\n@@ -1 +1 @@\n")
@example("a", "gone\n", "")
def test_the_rows_of_a_difference_are_exactly_its_two_texts(path, before, after):
    pair = lines_of(before, after)
    (edits,) = edits_of([pair])
    every = list(rows(path, pair, edits, range(99)))
    for side, text in (("old", before), ("new", after)):
        lines = [html.unescape(re.sub("<[^>]*>", "", str(row.html))) for row in every if getattr(row, side)]
        assert "".join(f"{line}\n" for line in lines) == text
    changed = [row for row in rows(path, pair, edits, ()) if row.kind in ("add", "del")]
    assert changed == [row for row in every if row.kind != "same"]
    assert all(follow(row.old, edits) == row.new for row in every if row.old)


def test_the_users_settings_do_not_change_a_diff(tmp_path, monkeypatch):
    settings = "[diff]\nnoprefix = true\ncontext = 9\ninterHunkContext = 9\n[color]\nui = always\n"
    (tmp_path / "config").write_text(settings + "[core]\nautocrlf = true\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "config"))
    (edits,) = edits_of([(("a", "b", "c"), ("a\r", "b", "C"))])
    assert [list(edit.new) for edit in edits] == [[0], [2]]
