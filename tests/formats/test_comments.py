import pytest
from formats.written import plan_of, said


@pytest.mark.parametrize(
    ("key", "value", "comment"),
    [
        ("text", "Ticket #48 is fixed", ""),
        ("text", "Ticket #48: fixed, and #49 too", "  # from the tracker"),
        ("text", "#48 is fixed", ""),
        ("text", "Lines that start with # are skipped", ""),
        ("text", "It reads `a # b`", " # why"),
        ("text", "It's the user's", "  # it's a comment"),
        ("text", "한글 🎉 #48 수정", ""),
        ("text", "It works", " # comment"),
        ("text", "It works", " #"),
        ("check", 'grep -q "Ticket #48" NEWS', ""),
        ("check", "grep -q 'a # b' x && true", "  # why"),
        ("check", "cat a", "  # the end"),
    ],
)
def test_a_hash_is_cut_only_where_it_starts_a_comment(key, value, comment):
    other = {"text": "check", "check": "text"}[key]
    plan, problems = plan_of(criterion=f"{key}: {value}{comment}\n# comment\n{other}: x")
    assert not problems and plan["criteria"][0][key] == value


@pytest.mark.parametrize(
    ("written", "check"), [("#none", None), ("null #later", None), ('"make" #fast', "make")]
)
def test_a_comment_never_becomes_a_check(written, check):
    assert plan_of(criterion=f"text: x\ncheck: {written}")[0]["criteria"][0]["check"] == check


@pytest.mark.parametrize("criterion", ["text: Ticket #48 is\n  fixed", "text: [Ticket #48]"])
def test_a_hash_that_breaks_the_yaml_is_refused(criterion):
    assert "in quotes if it holds : #" in said(plan_of(criterion=criterion)[1])
