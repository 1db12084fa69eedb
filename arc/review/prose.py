"""An artifact's Markdown as HTML. It can run nothing, fetch nothing and hide nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from arc.formats.markdown import Artifact
from arc.model.text import folded, printable

# A link's definition would be text that the agent reads and the person does not see.
_MARKDOWN = MarkdownIt("js-default").disable(["image", "reference"])
COMMENT_BUTTON = Markup(
    '<button type="button" class="add-comment" aria-label="Comment on %s" title="Comment (c)">+</button>'
)


class Block(NamedTuple):
    line: int
    html: Markup
    takes_comment: bool
    """A heading takes none, and in a list each item takes its own."""


def blocks(text: str, title: str) -> Iterator[Block]:
    """Each paragraph, list or table, with its line in the file."""
    pending: list[Token] = []
    for token in _MARKDOWN.parse(printable(Artifact(text).body)):
        pending.append(token)
        if token.level == 0 and token.nesting <= 0:
            first = pending[0]
            if not (first.tag == "h1" and folded(pending[1].content) == folded(title)):
                line = first.map[0] + 1 if first.map else 1
                yield Block(line, _html(pending), not re.match("heading|.*_list", first.type))
            pending = []


def inline(text: str) -> Markup:
    """One line of a plan or of a message, in which only backticks mean anything."""
    pieces = printable(text).split("`")
    if len(pieces) % 2 == 0:
        return Markup.escape("`".join(pieces))
    return Markup().join(Markup("<code>%s</code>") % p if i % 2 else p for i, p in enumerate(pieces))


def _html(tokens: list[Token]) -> Markup:
    shown = []
    for token in tokens:
        shown.append(token)
        if token.type.startswith("heading"):  # below the page's own, so that none passes for the engine's
            token.tag = "h3" if token.tag in ("h1", "h2") else "h4"
        if alignment := token.attrs.pop("style", None):  # the content policy allows no inline style
            token.attrs["class"] = str(alignment).removeprefix("text-align:")
        if token.type == "list_item_open" and token.map:
            line = token.map[0] + 1
            token.attrs |= {"class": "block", "data-line": line}
            shown.append(Token("html_inline", "", 0, content=COMMENT_BUTTON % f"line {line}"))
        for child in token.children or ():
            if child.type == "link_open":
                _open_elsewhere(child)
    return Markup(_MARKDOWN.renderer.render(shown, _MARKDOWN.options, {}))


def _open_elsewhere(link: Token) -> None:
    """The page serves no file of the project, so a link to one only names it."""
    target = str(link.attrs["href"])
    if re.match("https?://|mailto:", target, re.IGNORECASE):
        link.attrs |= {"rel": "noreferrer", "target": "_blank"}
    else:
        link.attrs = {"data-names": printable(_MARKDOWN.normalizeLinkText(target))}
