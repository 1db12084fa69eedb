import pytest

from arc.formats.markdown import Artifact


def problems(context):
    text = f"# Title\n\n## Context\n{context}\n\n## Rollout\nSlowly.\n\n## Risks\nFew.\n"
    return [
        problem.text for problem in Artifact(text).unfilled(["Context", "Rollout", "Risks"], Artifact(""))
    ]


@pytest.mark.parametrize(
    "pasted",
    [
        "# Implementation Plan: Carts\n\n## Summary\nCarts expire.",
        "## Why\nCarts expire.\n\n## What Changes\n- A timer",
        "# Changes to carts\nThey expire.",
        "# Plan\n## Context\nCarts expire.",
        "<!-- pasted -->\nPlan\n====\nCarts expire.",
    ],
)
def test_a_section_may_begin_with_a_heading_of_its_own(pasted):
    assert problems(pasted) == []


@pytest.mark.parametrize("context", ["", "## Why", "# Plan\n## Why\n<!-- later -->", "## Decide\nThis."])
def test_the_next_section_does_not_fill_an_empty_one(context):
    assert problems(context) == ["The section `Context` is empty."]


@pytest.mark.parametrize("heading", ["Decide", "DECIDE:", "Decide first", "결정할 사항"])
def test_the_names_of_decide(heading):
    assert Artifact(f"# Decision trees\n## {heading}\nThis.\n").section("Decide").text == "This."
