import pytest
from formats.written import RULES, said

from arc.formats.markdown import Artifact
from arc.formats.review import read_review
from arc.gate import artifacts
from arc.store import Folder

CRITERIA = [
    {"id": "C1", "text": "One", "check": "true"},
    {"id": "C2", "text": "Two", "check": "true"},
    {"id": "C3", "text": "Kept", "check": "true", "keeps": True},
    {"id": "C4", "text": "Judged", "check": None},
]
BLANK_BREAK = '{file: "", old: "", new: ""}'


STEPS = [
    {"covers": ["C1", "C2"], "files": ["a.py", "src/**", "tests/a.py"]},
    {"covers": ["C3", "C4"], "files": ["b.py"]},
]


def review_of(more, owed=()):
    text = f"---\nverdicts:\n  - id: C1  # One\n    met: true\n    why: 'See #48'\n{more}\n---\n"
    review, _, problems = read_review(
        Artifact(text), {"criteria": CRITERIA[:1], "steps": STEPS}, RULES, owed=owed
    )
    return review, problems


@pytest.mark.parametrize("more", ["", "    break:", f"    break: {BLANK_BREAK}"])
def test_a_review_needs_no_break(more):
    verdict = {"id": "C1", "met": True, "why": "See #48"}
    assert review_of(more) == ({"verdicts": [verdict], "open_findings": []}, [])


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ('"  x < 1 "', "  x < 1 "),
        ("|\n        if a:\n          b", "if a:\n  b\n"),
        ('""', ""),
        ("", ""),
        ("null", "null"),
        ("0.10", "0.10"),
        ("'color = #fff'  # the slip", "color = #fff"),
    ],
)
def test_a_break_is_verbatim(written, text):
    review, problems = review_of(
        f"    break:\n      file: ./src/a.py\n      old: ' a '\n      new: {written}"
    )
    assert not problems
    assert review["verdicts"][0]["break"] == {"file": "src/a.py", "old": " a ", "new": text}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("{file: tests/a.py, old: a, new: b}", "`tests/a.py` is a test"),
        ("{file: b.py, old: a, new: b}", "No step that covers C1 names `b.py`"),
        ("{file: ../a.py, old: a, new: b}", "outside the project"),
        ("{file: .git/config, old: a, new: b}", "belongs to Arc or git"),
        ("{file: src/*.py, old: a, new: b}", "A break changes one file"),
        ("{file: a.py, old: a}", "A break needs"),
        ("{file: a.py, old: '', new: b}", "A break needs"),
        ("{file: a.py, old: a, new: a}", "`old` and `new` are the same"),
        ("{fil: a.py, old: a, new: b}", "Unknown key `fil`. Did you mean `file`?"),
        ("{file: a.py, old: [a], new: b}", "`old` must be text"),
        ("none", "`break` must be one set"),
        ("[{file: a.py, old: a, new: b}]", "`break` must be one set"),
    ],
)
def test_a_wrong_break_is_refused_and_its_verdict_kept(written, expected):
    review, problems = review_of(f"    break: {written}")
    assert expected in said(problems) and {problem.line for problem in problems} == {6}
    assert review["verdicts"] == [{"id": "C1", "met": True, "why": "See #48"}]


@pytest.mark.parametrize(
    ("written", "findings"),
    [
        *[(nothing, []) for nothing in ("", "[]", "none", "[None]", "[]  # not mended", " # not mended")],
        ("[None of the callers retry]", ["None of the callers retry"]),
        ("\n  - 'Bug #48 remains'  # later\n  - It leaks", ["Bug #48 remains", "It leaks"]),
    ],
)
def test_open_findings_are_a_list_of_texts(written, findings):
    review, problems = review_of(f"open_findings: {written}")
    assert not problems and review["open_findings"] == findings


@pytest.mark.parametrize(
    ("written", "fix"),
    [
        ("open_findings: No issues", "write []"),
        ("open_findings: {security: none}", "write []"),
        ("open_findings:\n  - a.py: It leaks", "in quotes"),
        ("open_findings:\n  - #48 remains", "in quotes"),
        ("nits:\n  - See #48", "in quotes"),
        ("    break:\n      file: a.py\n      old: a\n      new: #include <a.h>", "in quotes"),
        ("    break:\n      file: a.py\n      old: a = 1  # noqa\n      new: b", "in quotes"),
    ],
)
def test_what_could_be_read_two_ways_is_refused(written, fix):
    (problem,) = review_of(written)[1]
    assert fix in problem.text


@pytest.mark.parametrize("language", ["en", "ko"])
def test_a_half_filled_template_gives_what_is_written(tmp_path, language):
    phase = {"requires": ["verdicts"], "sections": ["Findings"]}
    values = {"title": "T", "phase": phase, "criteria": CRITERIA, "lenses": ["criteria"], "to_follow": []}
    text = artifacts.render_template(Folder(str(tmp_path)), "report.md.j2", language, values)
    assert text.count(BLANK_BREAK) == 2 and "open_findings: []" in text
    text = text.replace("FILL(true or false)", "true", 1).replace(BLANK_BREAK, "{file: a.py, old: a, new: b}")
    review, breaks, problems = read_review(Artifact(text), {"criteria": CRITERIA, "steps": STEPS}, RULES)
    assert [(verdict["id"], verdict["break"]["new"]) for verdict in review["verdicts"]] == [("C1", "b")]
    assert len(problems) == 3
    assert list(breaks) == ["C1", "C2"]


def test_a_review_says_who_wrote_it_and_what_is_small():
    review, problems = review_of("reviewer: Fresh\nnits: [A long name]")
    assert not problems and (review["reviewer"], review["nits"]) == ("fresh", ["A long name"])
    assert "'fresh' or 'author'" in said(review_of("reviewer: me")[1])


def test_each_answer_and_remark_is_owed_a_how():
    followed = "followed:\n  - {id: q1, how: It gives 401}\n  - {id: Q2, how: ''}"
    review, problems = review_of(followed, owed=["Q1", "Q2", "R1"])
    assert review["followed"] == [{"id": "Q1", "how": "It gives 401"}]
    assert [id for id in ("Q1", "Q2", "R1") if id in said(problems)] == ["Q2", "R1"]
