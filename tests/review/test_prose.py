import re

from arc.review import pages


def test_markdown_runs_fetches_and_hides_nothing():
    text = (
        "<script>a</script>\n\n<!-- hidden -->\n\n![b](http://example.test/b.png) [c](javascript:c)\n\n"
        "[//]: # (unseen)\n\n\u202eevil\n\n| a |\n|--:|\n| 1 |\n"
    )
    shown = "".join(block.html for block in pages.blocks(text, "Title"))
    assert not re.search(r'<script|<!--|<img|href="javascript|style=|\u202e', shown)
    assert "hidden" in shown and "unseen" in shown and "<table>" in shown


def test_a_link_to_a_file_only_names_it():
    (block,) = pages.blocks("[the code](src/한.py) and [a site](https://example.test)", "Title")
    assert re.findall(r'href="(.*?)"', block.html) == ["https://example.test"]
    assert 'data-names="src/한.py"' in block.html
