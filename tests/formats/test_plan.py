import pytest
from formats.written import plan_of, said

FAILING = "text: It works\ncheck: make test"


@pytest.mark.parametrize(
    ("keeps", "more"), [("", ""), ("\nkeeps: false", "retires: []\n"), ("\nkeeps:", "retires:\n")]
)
def test_keys_that_are_not_set_are_left_out(keeps, more):
    assert plan_of(criterion="text: It works" + keeps, more=more)[0] == {
        "criteria": [{"id": "C1", "text": "It works", "check": None}],
        "steps": [{"id": "S1", "text": "Work", "files": ["a.py"], "covers": ["C1"], "needs": []}],
        "docs": ["*.md", "docs/**"],
    }


@pytest.mark.parametrize("dash", ["- ", "  "])
def test_keeps_and_retires(dash):
    more = f"retires:\n  {dash}promise: a1b2c3d4.C1\n    why: 'See #48'\n"
    plan, problems = plan_of(criterion="text: x\nkeeps: Yes", more=more)
    assert not problems and plan["criteria"][0]["keeps"] is True
    assert plan["retires"] == [{"promise": "a1b2c3d4.C1", "why": "See #48"}]


@pytest.mark.parametrize(
    ("retires", "expected"),
    [
        ("[{promise: C1, why: x}]", "line 10: Name the `promise`"),
        ("[{promise: a1.C1}]", "line 10: `why` is missing"),
        ("[{promise: a1.C1, why: x}, {promise: a1.c1, why: x}]", "used twice"),
        ("[{promise: a1.C1, wy: x}]", "Did you mean `why`?"),
        ("[a1.C1]", "Each entry of `retires` must be"),
    ],
)
def test_a_retirement_needs_a_promise_and_a_reason(retires, expected):
    plan, problems = plan_of(more=f"retires: {retires}\n")
    assert plan is None and expected in said(problems)


TESTS = """Shop.Tests/CartTests.cs Shop.UnitTests/Cart.cs Shop.Test/Cart.cs Tests/ShopTests/CartTests.swift cart.cy.ts
ShopUITests/Cart.swift app/src/androidTest/Cart.kt integration_test/cart.dart e2e/cart.ts src/cart.e2e-spec.ts
lib/cart_spec.rb cart_unittest.cc t/cart.t cart.bats Cart.Tests.ps1 src/cart/tests.rs test.js features/cart.feature
pkg/testdata/cart.json cart_test.go src/*.{ts,test.ts} tests/"""
CODE = """latest.py contest/a.py Contests/a.cs attest.js protests.rb src/Latest.cs testing.py specs/001/plan.md
tensor_spec.py locales/app.cy.json src/greatest/a.ts"""


@pytest.mark.parametrize("path", TESTS.split())
def test_a_fix_knows_the_tests_of_each_ecosystem(path):
    assert plan_of(path, FAILING, requires=["test_first"])[1] == []


@pytest.mark.parametrize("path", CODE.split())
def test_a_fix_with_no_test_is_told_the_ways_on(path):
    message = said(plan_of(path, FAILING, requires=["test_first"])[1])
    assert all(way in message for way in ("No step names a test", "`files`", "`test_files`", "`do`"))


def test_a_fix_needs_a_check_that_is_not_only_kept():
    assert "will fail" in said(plan_of("tests/", FAILING + "\nkeeps: true", requires=["test_first"])[1])


def test_an_escape_that_is_no_character_is_refused():
    assert "single quotes" in said(plan_of(criterion='text: "\\UFFFFFFFF"')[1])


def test_the_optional_keys():
    more = (
        "choices: [{id: Q1, ask: Which, options: [401, 200]}]\n"
        "outdates: [{file: ./tests/, why: New rule}]\n"
        "retires: [{promise: a1.C1, why: Moved, check: make new}]\n"
    )
    plan, problems = plan_of(criterion="text: x\nonce: true", more=more)
    assert not problems and plan["criteria"] == [{"id": "C1", "text": "x", "check": None, "once": True}]
    assert plan["choices"] == [{"id": "Q1", "ask": "Which", "options": ["401", "200"]}]
    assert plan["outdates"] == [{"file": "tests/**", "why": "New rule"}]
    assert plan["retires"] == [{"promise": "a1.C1", "why": "Moved", "check": "make new"}]


CHOICE = "{id: Q1, ask: x, options: [a, b]}"


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ("choices: [{id: Q1, ask: x, options: [a]}]", "at least two"),
        ("choices: [{id: Q1, options: [a, b]}]", "`ask` is missing"),
        ("choices: [{id: R1, ask: x, options: [a, b]}]", "names a person's remark"),
        (f"choices: [{CHOICE}, {CHOICE}]", "used twice"),
        (f"choices: [{', '.join([CHOICE] * 6)}]", "the limit is 5"),
        ("outdates: [{file: a.py}]", "`why` is missing"),
        ("outdates: [{file: '{a,b}.py', why: x}]", "several paths"),
        ("outdates: [{file: ../a.py, why: x}]", "outside the project"),
    ],
)
def test_a_wrong_choice_or_outdated_test_is_refused(more, expected):
    plan, problems = plan_of(more=f"{more}\n")
    assert plan is None and expected in said(problems) and [problem.line for problem in problems] == [10]


def test_a_criterion_is_not_both_kept_and_once():
    assert "line 6: Keep one" in said(plan_of(criterion="text: x\nkeeps: true\nonce: true")[1])


def test_a_linted_command_is_a_problem_that_can_be_waived():
    more = "retires: [{promise: a1.C1, why: x, check: old}]\n"
    plan, problems = plan_of(criterion=FAILING, more=more, lint=lambda command: f"Mend {command}.")
    assert plan and said(problems) == "line 5: Mend make test.\nline 11: Mend old."
