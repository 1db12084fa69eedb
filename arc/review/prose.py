"""An artifact's Markdown as HTML. It can run nothing, fetch nothing and hide nothing."""

from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from arc.formats.markdown import Artifact
from arc.model.text import folded, printable

# A link's definition would be text that the agent reads and the person does not see.
_MARKDOWN = MarkdownIt("js-default").disable(["image", "reference"])


class Block(NamedTuple):
    line: int
    html: Markup
    is_heading: bool


def blocks(text: str, title: str) -> Iterator[Block]:
    """Each paragraph, list or table, with its line in the file."""
    pending: list[Token] = []
    for token in _MARKDOWN.parse(printable(Artifact(text).body)):
        pending.append(token)
        if token.level == 0 and token.nesting <= 0:
            first = pending[0]
            if not (first.tag == "h1" and folded(pending[1].content) == folded(title)):
                line = first.map[0] + 1 if first.map else 1
                yield Block(line, _html(pending), first.type == "heading_open")
            pending = []


def inline(text: str) -> Markup:
    """One line of a plan or of a message, in which only backticks mean anything."""
    pieces = printable(text).split("`")
    if len(pieces) % 2 == 0:
        return Markup.escape("`".join(pieces))
    return Markup().join(Markup("<code>%s</code>") % p if i % 2 else p for i, p in enumerate(pieces))


def _html(tokens: list[Token]) -> Markup:
    for token in tokens:
        if token.type.startswith("heading"):  # below the page's own, so that none passes for the engine's
            token.tag = "h3" if token.tag in ("h1", "h2") else "h4"
        if alignment := token.attrs.pop("style", None):  # the content policy allows no inline style
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        for child in token.children or ():
            if child.type == "link_open":
                child.attrs |= {"rel": "noreferrer", "target": "_blank"}
    return Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
