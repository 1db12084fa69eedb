"""What may be added to a test file that was seen to fail."""

import pytest

from arc.changes.patch import line_hashes
from arc.rules.requirements import only_gained_paragraphs

FROZEN = "import a\n\ndef test_one():\n    x = a.f()\n    assert x\n"


@pytest.mark.parametrize(
    "text, allowed",
    [
        (FROZEN + "\ndef test_two():\n    assert a.g()\n", True),
        (FROZEN.replace("\ndef", "\ndef test_zero():\n    assert x\n\ndef"), True),
        (FROZEN.replace("import a\n", "import a\nimport b\n"), True),
        (FROZEN.replace("    assert", "    return\n    assert"), False),
        (FROZEN.replace("assert x", "assert True"), False),
        (FROZEN.replace("    assert x\n", ""), False),
        ("exit(0)\n" + FROZEN, False),
    ],
)
def test_only_whole_paragraphs(text, allowed):
    assert only_gained_paragraphs(line_hashes(FROZEN.encode()), line_hashes(text.encode())) == allowed
