"""An artifact: YAML frontmatter, then Markdown in sections."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt

from arc.formats.located import Document, Problem
from arc.model.text import folded

KOREAN_HEADINGS = {
    "Context": "배경",
    "Requirements": "요구사항",
    "Approaches": "접근 방법",
    "Risks": "위험",
    "Changes": "변경 사항",
    "Findings": "검토 결과",
    "Principles": "원칙",
}
_FRONTMATTER = re.compile(r"\A(\s*)---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_MARKER = re.compile(r"(?<![\w`.])FILL\(")


class Section(NamedTuple):
    heading: str
    line: int
    text: str


class Artifact:
    def __init__(self, text: str) -> None:
        self.text = text = text.replace("\r", "\n")
        match = _FRONTMATTER.match(text)
        self.frontmatter = Document(match[2], match[1].count("\n") + 2) if match else None
        self.frontmatter_is_filled = bool(match and not _MARKER.search(match[2]))
        # Blank lines stand in for the frontmatter, so that line numbers stay those of the file.
        self.body = "\n" * match[0].count("\n") + text[match.end() :] if match else text
        self.sections = _sections(self.body)

    def section(self, name: str) -> Section | None:
        """The section with this heading, in either language. The heading may go on: "Risks and costs"."""
        names = next((pair for pair in KOREAN_HEADINGS.items() if _key(name) in map(_key, pair)), (name,))
        keys = tuple(map(_key, names))
        exact = [section for section in self.sections if _key(section.heading) in keys]
        longer = [section for section in self.sections if _key(section.heading).startswith(keys)]
        # The title comes first, and may begin with the same word.
        return next(iter(exact[::-1] or longer[::-1]), None)

    def unfilled(self, sections: Sequence[str], template: "Artifact") -> list[Problem]:
        lines = self.text.split("\n")
        problems = [
            Problem(number, f"Template text is left: {line.strip()[:60]}")
            for number, line in enumerate(lines, 1)
            if _MARKER.search(line)
        ]
        for name in sections:
            section, blank = self.section(name), template.section(name)
            if section is None:
                problems.append(
                    Problem(len(self.text.rstrip().split("\n")), f"The section `## {name}` is missing.")
                )
            elif not re.sub(r"<!--.*?(-->|\Z)", "", section.text, flags=re.DOTALL).strip():
                problems.append(Problem(section.line, f"The section `{section.heading}` is empty."))
            elif blank and folded(section.text) == folded(blank.text) and not _MARKER.search(section.text):
                problems.append(
                    Problem(section.line, f"The section `{section.heading}` is still the template's.")
                )
        return problems


def _key(heading: str) -> str:
    return re.sub(r"^\d+", "", re.sub(r"[\W_]+", "", folded(heading)))


def _sections(body: str) -> list[Section]:
    tokens = MarkdownIt().disable("inline").parse(body)
    lines = body.split("\n")
    headings = [
        (token.tag, token.map, tokens[i + 1].content)
        for i, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    sections = []
    for i, (level, (start, text_start), heading) in enumerate(headings):
        ends = (headings[j][1][0] for j in range(i + 1, len(headings)) if headings[j][0] <= level)
        sections.append(Section(heading, start + 1, "\n".join(lines[text_start : next(ends, None)]).strip()))
    return sections
