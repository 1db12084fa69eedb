"""Users' text, made safe to show."""

import pytest

from arc.rules.text import by_folder, printable


@pytest.mark.parametrize(
    "hidden", "\x1b\u200b\u200f\u202e\u2060\ufeff\xad\u200d\U000e0041\u3164\ufe0f\u034f\U000e0100"
)
def test_what_hides_in_a_text_is_spelt_out(hidden):
    assert printable(f"a{hidden}b") == f"a{ascii(hidden)[1:-1]}b"


@pytest.mark.parametrize(
    "text", ["한글\t\n", "👩\u200d💻", "می\u200cخواهم", "a\xa0b", "❤\ufe0f 1\ufe0f\u20e3"]
)
def test_honest_text_stays(text):
    assert printable(text) == text


def test_nothing_hides_behind_an_emoji_or_a_korean_letter():
    assert printable("❤\ufe0f\ufe01한\ufe0f") == "❤\ufe0f\\ufe01한\\ufe0f"


def test_a_long_list_goes_by_folder_and_its_odd_file_stays_in_sight():
    paths = ["src/a.py", *(f"web/node_modules/p{number}/index.js" for number in range(99)), "web/app.js"]
    assert {name: len(inside) for name, inside in by_folder(paths, 6).items()} == {
        "src/a.py": 1,
        "web/app.js": 1,
        "web/node_modules/": 99,
    }
