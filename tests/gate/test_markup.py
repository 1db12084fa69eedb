"""Users' text, as a git host would render it."""

import re

import pytest
from markdown_it import MarkdownIt

from arc.gate.summary import as_code, plain, prose


def outside_code(markdown):
    tokens = MarkdownIt("commonmark").parseInline(markdown)[0].children
    assert {token.type for token in tokens} <= {"text", "code_inline"}
    assert tokens
    return [t.content for t in tokens if t.type == "text"], "".join(t.content for t in tokens)


@pytest.mark.parametrize(
    "words",
    [
        "@name",
        "ask @org/team-a.",
        "(@a,@b)",
        "@a@b",
        "`@name`",
        "\\@name",
        "_@name",
        "@a_b @c",
        "한@name",
        "@a-@b",
    ],
)
def test_a_mention_pings_nobody_and_reads_the_same(words):
    texts, shown = outside_code(plain(words))
    assert shown == words
    assert not any(re.search(r"(?<![A-Za-z0-9])@[A-Za-z0-9_]", text) for text in texts)


@pytest.mark.parametrize("words", ["a@example.com", "**b** [a](b) <i> &amp; `c` \\", "a @ b", "@_name @.x"])
def test_other_text_stays_text(words):
    assert outside_code(plain(words))[1] == words


@pytest.mark.parametrize("words", ["ls", "`a` ``b``", "@name"])
def test_code_stays_code(words):
    assert outside_code(as_code(words)) == ([], words)


@pytest.mark.parametrize(
    "words", ["`<b>` <b>", "` ` @a`<b>` ``", "```\n<b>\n```", "\\`<b>` `<b>", "`a`@b`<b>`"]
)
def test_prose_has_code_and_no_other_markup(words):
    texts, shown = outside_code(prose(words))
    assert "<b>" in shown and "@" not in "".join(texts)
