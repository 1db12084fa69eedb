from hypothesis import given, seed, settings
from hypothesis import strategies as st

from arc.changes import patch

LINES = st.lists(st.sampled_from("abcde"), max_size=30)


def made_of(before, after):
    return patch.make([(before, after)])[0]


@seed(2026)
@settings(max_examples=150, database=None, deadline=None)
@given(LINES, LINES)
def test_a_patch_leads_from_its_base_to_its_result(before, after):
    made = made_of(before, after)
    assert patch.apply(made, before) == after


def test_a_patch_has_no_place_where_its_lines_changed():
    made = made_of(list("abcdefg"), list("abcXefg"))
    assert patch.apply(made, list("012abcdefg")) == list("012abcXefg")
    assert patch.apply(made, list("abcYefg")) is None


def test_a_hunk_that_the_base_has_already_stays():
    made = made_of(list("abcdefghijkl"), list("aXcdefghijYkl"))
    assert patch.apply(made, list("0aXcdefghijkl")) == list("0aXcdefghijYkl")


def test_text_that_is_no_patch_fits_nowhere():
    assert patch.apply("not a patch", list("abc")) is None
