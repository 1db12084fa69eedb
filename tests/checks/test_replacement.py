"""Taking a break out of a file that was edited meanwhile."""

import pytest

from arc.checks.breaks import Replacement

ORIGINAL = "a\nb\nif x < 1:\nc\nd\n"


@pytest.mark.parametrize(
    ("old", "new", "edited", "expected"),
    [
        ("<", ">", "top\na\nb\nif x > 1:\nc\nd\nend", "top\na\nb\nif x < 1:\nc\nd\nend"),
        ("<", ">", "a\nB\nif x > 1:\nc\nd\n", "a\nB\nif x < 1:\nc\nd\n"),
        ("<", ">", "a\nb\nif x > 1:\nc\nd\nif y > 1:\n", "a\nb\nif x < 1:\nc\nd\nif y > 1:\n"),
        ("<", ">", "a\nb\nif x < 1:\nc\nd\nif y > 1:\n", "a\nb\nif x < 1:\nc\nd\nif y > 1:\n"),
        ("<", ">", "a\nb\nif x > 2:\nc\nd\n", None),
        ("<", ">", "a\nb\nif x > 1:\nc\nd\n" * 2, None),
        ("<", ">", "", None),
        ("if x < 1:\n", "", "A\nb\nc\nd\n", "A\nb\nif x < 1:\nc\nd\n"),
        ("if x < 1:\n", "", "A\nb\nif x < 1:\nc\nd\n", "A\nb\nif x < 1:\nc\nd\n"),
        ("if x < 1:\n", "", "a\nb\nnew\nc\nd\n", None),
        ("b\n", "b\nreturn\n", "a\nb\nreturn\nif x < 1:\nc\nD\n", "a\nb\nif x < 1:\nc\nD\n"),
        ("b\n", "b\nreturn\n", "a\nb\nif x < 1:\nc\nD\n", "a\nb\nif x < 1:\nc\nD\n"),
        ("a\n", "d\n", "d\nb\nif x < 1:\nc\nd\ne\n", "a\nb\nif x < 1:\nc\nd\ne\n"),
    ],
)
def test_taking_out(old, new, edited, expected):
    replacement = Replacement.of({"file": "f", "old": old, "new": new}, ORIGINAL)
    assert replacement.taken_out_of(edited) == expected


@pytest.mark.parametrize("old", ["b\nif", "b\r\nif", "\nif"])
def test_a_crlf_file_keeps_its_line_ends(old):
    change = {"file": "f", "old": old, "new": old.replace("if", "pass\nif")}
    broken = Replacement.of(change, ORIGINAL.replace("\n", "\r\n")).broken
    assert broken == "a\r\nb\r\npass\r\nif x < 1:\r\nc\r\nd\r\n"
