"""An artifact: YAML frontmatter, then Markdown in sections. One can be started from another text."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from markdown_it import MarkdownIt

from arc.formats import Document, Problem
from arc.rules.text import folded

KOREAN_HEADINGS = {
    "Context": "배경",
    "Decide": "결정할 사항",
    "Requirements": "요구사항",
    "Approaches": "접근 방법",
    "Risks": "위험",
    "Changes": "변경 사항",
    "Tests": "테스트",
    "Findings": "검토 결과",
    "Principles": "원칙",
}
_FRONTMATTER = re.compile(r"\A(\s*)---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_MARKDOWN = MarkdownIt().disable("inline")
_MARKER = re.compile(r"(?<![\w`.])FILL\(")


class Section(NamedTuple):
    heading: str
    line: int
    text: str
    level: int


class Artifact:
    def __init__(self, text: str, with_frontmatter: bool = True) -> None:
        self.text = text = text.replace("\r", "\n")
        match = _FRONTMATTER.match(text) if with_frontmatter else None
        self.frontmatter = Document(match[2], match[1].count("\n") + 2) if match else None
        self.frontmatter_is_filled = bool(match and not is_prompt(match[2]))
        # Blank lines stand in for the frontmatter, so that line numbers stay those of the file.
        self.body = "\n" * match[0].count("\n") + text[match.end() :] if match else text
        self.sections = _sections(self.body)

    def section(self, name: str, beside: Sequence[str] = ()) -> Section | None:
        """The section with this heading, in either language. The heading may go on: "Risks and costs".

        A section that begins with a heading of its own, as a pasted plan does, runs to the next section
        that Arc knows or that `beside` names.
        """
        found = self.headed(name)
        if not found:
            return None
        section = found[-1]  # the title comes first, and may begin with the same word
        if not _is_blank(section.text):
            return section
        firsts = [other for known in (*KOREAN_HEADINGS, *beside) for other in self.headed(known)[:1]]
        ends = [
            other.line - 1 for other in firsts if other.line > section.line and other.level == section.level
        ]
        following = [other.line - 1 for other in self.sections if other.line > section.line]
        lines = self.body.split("\n")[: min(ends, default=None)]
        text = "\n".join(lines[min(following, default=len(lines)) :]).strip()
        return section._replace(text=text) if has_text(text) else section

    def headed(self, name: str) -> list[Section]:
        """Every section with this very heading, or else those whose heading begins with it."""
        keys = _keys(name)
        headings = [(_key(section.heading), section) for section in self.sections]
        exact = [section for key, section in headings if key in keys]
        return exact or [section for key, section in headings if key.startswith(keys)]

    def unfilled(self, sections: Sequence[str], template: "Artifact") -> list[Problem]:
        lines = self.text.split("\n")
        problems = [
            Problem(number, f"Template text is left: {line.strip()[:60]}")
            for number, line in enumerate(lines, 1)
            if _MARKER.search(line)
        ]
        beside = [*sections, *(section.heading for section in template.sections if section.level > 1)]
        for name in sections:
            section, blank = self.section(name, beside), template.section(name)
            if section is None:
                problems.append(
                    Problem(len(self.text.rstrip().split("\n")), f"The section `## {name}` is missing.")
                )
            elif _is_blank(section.text):
                problems.append(Problem(section.line, f"The section `{section.heading}` is empty."))
            elif blank and folded(section.text) == folded(blank.text) and not _MARKER.search(section.text):
                problems.append(
                    Problem(section.line, f"The section `{section.heading}` is still the template's.")
                )
        return problems


def import_into(template: str, source: str) -> str:
    """`source`, whole and in its own order, with the parts of the rendered `template` that it lacks."""
    blank = Artifact(template)
    given = Artifact(source.removeprefix("\ufeff").replace("\r\n", "\n"))
    frontmatter, body = blank.frontmatter, given.body.lstrip("\n")
    if _MARKDOWN.parse(f"{body}\n\n# end")[-1].type != "heading_close":
        body = _fenced(body)  # a fence or comment that is left open would swallow what follows
    if given.frontmatter and re.search(r"(?mi)^(steps|criteria) *:", given.frontmatter.text):
        frontmatter = given.frontmatter
    elif given.frontmatter and given.frontmatter.text.strip():
        body = _joined(_fenced(given.frontmatter.text, "yaml"), body)

    wanted = [section for section in blank.sections if section.level == 2]
    title = "\n".join(blank.body.split("\n")[: wanted[0].line - 1 if wanted else None]).strip("\n")
    head = f"---\n{frontmatter.text}---\n{title}" if frontmatter else title
    given = Artifact(body.removeprefix(f"{title}\n"), with_frontmatter=False)
    starts = {
        section: found.line - 1
        for section in wanted
        for found in given.headed(section.heading)[-1:]
        # A title such as "# Changes to the cart" is not the section `Changes`.
        if found.level > 1 or _key(found.heading) in _keys(section.heading)
    }
    preface = "\n".join(given.text.split("\n")[: min(starts.values(), default=None)])

    prompts = {
        section: f"## {section.heading}\n{section.text}" for section in wanted if section not in starts
    }
    home = blank.section("Context") or blank.section("Changes") or next(iter(wanted), None)
    opening = [preface]
    if home and home in prompts:  # what comes before any known heading describes the work
        prompt = prompts.pop(home)
        opening = [f"## {home.heading}", preface] if has_text(preface) else [preface, prompt]
    return _joined(head, *opening, given.text.removeprefix(preface), *prompts.values()) + "\n"


def is_prompt(text: str) -> bool:
    """Does it still hold a template's FILL(…)?"""
    return bool(_MARKER.search(text))


def _is_blank(text: str) -> bool:
    return not re.sub(r"<!--.*?(-->|\Z)", "", text, flags=re.DOTALL).strip()


def has_text(text: str) -> bool:
    """Is there more than headings and comments?"""
    return not _is_blank(re.sub(r"(?m)^#+( .*)?$", "", text))


def _keys(name: str) -> tuple[str, ...]:
    names = next((pair for pair in KOREAN_HEADINGS.items() if _key(name) in map(_key, pair)), (name,))
    return tuple(map(_key, names))


def _key(heading: str) -> str:
    return re.sub(r"^\d+", "", re.sub(r"[\W_]+", "", folded(heading)))


def _sections(body: str) -> list[Section]:
    tokens = _MARKDOWN.parse(body)
    lines = body.split("\n")
    headings = [
        (token.tag, token.map, tokens[i + 1].content)
        for i, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    sections = []
    for i, (level, (start, text_start), heading) in enumerate(headings):
        ends = (headings[j][1][0] for j in range(i + 1, len(headings)) if headings[j][0] <= level)
        text = "\n".join(lines[text_start : next(ends, None)]).strip()
        sections.append(Section(heading, start + 1, text, int(level[1])))
    return sections


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, text.strip("\n"), fence])


def _joined(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())
