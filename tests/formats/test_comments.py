import pytest
from formats.written import plan_of, said
from scratch import refused

from arc.formats.layout import meaning
from arc.formats.settings import read_config


@pytest.mark.parametrize(
    "written",
    [
        "text: Ticket #48 is fixed",
        "text: #48 is fixed",
        "text: Lines that start with # are skipped",
        "text: It works  # from the tracker",
        'check: grep -q "x = 1  # noqa" a.py\ntext: x',
    ],
)
def test_a_text_or_check_that_yaml_would_cut_is_refused(written):
    plan, (problem,) = plan_of(criterion=written)
    assert plan is None and problem.line == 4 and "in quotes" in problem.text


def test_a_comment_may_follow_a_flag_a_path_a_quoted_value_or_nothing():
    plan, problems = plan_of("a.py # new", 'text: "See #48" # why\nkeeps: true #old\ncheck:  # none')
    assert not problems and plan["steps"][0]["files"] == ["a.py"]
    assert plan["criteria"] == [{"id": "C1", "text": "See #48", "check": None, "keeps": True}]


@pytest.mark.parametrize("criterion", ["text: Ticket #48 is\n  fixed", "text: [Ticket #48]"])
def test_a_hash_that_breaks_the_yaml_is_refused(criterion):
    assert "in quotes if it holds : #" in said(plan_of(criterion=criterion)[1])


def test_the_config_keeps_its_comments_and_never_cuts_a_command():
    config = read_config(
        "mode: team #ours\nchecks:\n- pytest -k 'a b' # fast\nprinciples: Don't leak  # ever\n"
    )
    assert (config["checks"], config["principles"]) == (["pytest -k 'a b'"], ["Don't leak"])
    for cut in ('checks: grep "a # b" x', "checks: grep 'a # b' x", "principles: Mind #48"):
        assert "in quotes" in refused("invalid_config", read_config, cut).message


def test_a_spelling_that_is_refused_now_keeps_its_approval_under_a_formatter():
    approved = "---\ntext: It works    # truly\nfiles: ['a.py (new)']\nopen_findings: {Speed: slow}\n---\n"
    formatted = '---\ntext: It works # truly\nfiles: ["a.py (new)"]\nopen_findings: { Speed: slow }\n---\n'
    assert meaning(approved) == meaning(formatted) != meaning(formatted.replace("truly", "hardly"))
