"""Starting a plan from another plan, or from an issue's text."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt

from arc.formats.markdown import Artifact, Section, has_text, is_blank
from arc.formats.plan import PlanFile
from arc.model.text import folded


def into(template: str, source: str) -> str:
    """`source`, whole and in its own order, with the parts of the rendered `template` that it lacks."""
    blank = Artifact(template)
    given = Artifact(source.removeprefix("\ufeff").replace("\r\n", "\n"))
    frontmatter, body = _head(blank), _closed(given.body)
    foreign = ""
    if given.frontmatter and _is_arcs(given.frontmatter.text):
        frontmatter = _head(given)
    elif given.frontmatter and given.frontmatter.text.strip():
        foreign = _fenced(given.frontmatter.text, "yaml")

    wanted = [section for section in blank.sections if section.level == 2]
    title = "\n".join(blank.body.split("\n")[: wanted[0].line - 1 if wanted else None]).strip("\n")
    first_line, _, rest = body.lstrip("\n").partition("\n")
    if folded(first_line) == folded(title):
        body = rest
    parts = _sections(blank, wanted, Artifact(_joined(foreign, body), with_frontmatter=False))
    return _joined(f"{frontmatter}\n{title}", *parts) + "\n"


def _sections(blank: Artifact, wanted: Sequence[Section], given: Artifact) -> list[str]:
    lines = given.text.split("\n")
    names = [section.heading for section in wanted]
    matches = {name: found for name in names if (found := _match(given, name, names))}
    preface_end = min((found.line - 1 for found in matches.values()), default=len(lines))
    preface = "\n".join(lines[:preface_end])

    # What comes before any known heading describes the work.
    home = blank.section("Context") or blank.section("Changes") or next(iter(wanted), None)
    missing = [section for section in wanted if section.heading not in matches]
    if home and home in missing and has_text(preface):
        missing.remove(home)
        preface = _joined(f"## {home.heading}", preface)
    for section in wanted:
        if (found := matches.get(section.heading)) and is_blank(found.text):
            end = next((other.line - 1 for other in given.sections if other.line > found.line), len(lines))
            lines[end - 1] += f"\n{section.text}\n"
    prompts = [f"## {section.heading}\n{section.text}" for section in missing]
    rest = "\n".join(lines[preface_end:])
    if home and home in missing:  # it comes first, as in the template
        return [preface, prompts.pop(missing.index(home)), rest, *prompts]
    return [preface, rest, *prompts]


def _match(given: Artifact, name: str, names: Sequence[str]) -> Section | None:
    """A title such as "# Changes to the cart" is not the section `Changes`."""
    found = given.section(name, names)
    if (
        found
        and found.level == 1
        and found.line == given.sections[0].line
        and len(found.heading) > len(name) + 1
    ):
        return None
    return found


def _is_arcs(frontmatter: str) -> bool:
    """Told by its keys, so that a plan with a slip in its YAML is still mended where it stands."""
    keys = set(re.findall(r"(?m)^(\w+) *:", frontmatter.lower()))
    if keys.isdisjoint(("steps", "criteria")):
        return False
    return keys <= set(PlanFile.model_fields) or bool(re.search(r"\bcovers *:", frontmatter))


def _head(artifact: Artifact) -> str:
    return f"---\n{artifact.frontmatter.text}---" if artifact.frontmatter else ""


def _closed(body: str) -> str:
    """A fence or comment that is left open would swallow the sections that follow."""
    last = MarkdownIt().disable("inline").parse(f"{body}\n\n# end")[-1]
    if last.type == "heading_close":
        return body
    if last.type == "fence":
        return f"{body.rstrip()}\n{last.markup}"
    return _fenced(body)


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return "\n".join([fence + language, text.strip("\n"), fence])


def _joined(*parts: str) -> str:
    return "\n\n".join(part.strip("\n") for part in parts if part.strip())
