"""YAML that people write: every value is text until a model says otherwise, and every problem has a line."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

import yaml
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from arc.formats.paths import clean_pattern
from arc.rules import limits
from arc.rules.errors import ArcError, ErrorCode
from arc.rules.text import suggestion

_QUOTED = re.compile(r""""(?:\\.|[^"\\])*"|`[^`]*`|(?<!\w)'[^']*'(?!\w)""")
_HASH = re.compile(r"(?<=[ \t])#")
# No sentence ends with these words, and no comment begins with those.
_OPEN_END = re.compile(r"\b(an?|the|with|by|of|at|and|or)\s+$")
_GOES_ON = re.compile(r"#\s+(is|are|signs?|characters?|symbols?|marks?)\b")


def uncut(value: str, rest_of_line: str, is_prose: bool) -> str:
    """An unquoted value, with as much of what follows it on its line as is not a comment."""
    if not rest_of_line.lstrip().startswith("#"):
        return value
    whole = value + rest_of_line
    quoted = [range(*match.span()) for match in _QUOTED.finditer(whole)]
    for match in _HASH.finditer(whole, len(value)):
        at = match.start()
        if whole[at + 1 : at + 2].strip() or any(at in span for span in quoted):
            continue
        if is_prose and (_OPEN_END.search(whole, max(0, at - 20), at) or _GOES_ON.match(whole, at)):
            continue
        return whole[:at].strip()
    return whole.strip()


Place = tuple[str | int, ...]
_ODD_SPACE = re.compile(r"(^[ -]*|^[ -]*\w+:)[\xa0\u3000]")
_QUOTE = "Put the whole value in quotes"
_REST_OF_LINE = re.compile(r".*")
# The keys whose values are free text, in which a `#` need not start a comment.
_PROSE = ("text", "why", "ask", "options", "how", "nits", "open_findings", "description", "guidance")
_COMMANDS = ("check", "checks", "formatters")
_CODE = ("old", "new")


class Problem(NamedTuple):
    line: int
    text: str


class Written(BaseModel):
    model_config = ConfigDict(
        extra="forbid", str_strip_whitespace=True, use_attribute_docstrings=True, defer_build=True
    )


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Model = TypeVar("Model", bound=Written)
AnyCase = BeforeValidator(_lowered)
OneOrMore = BeforeValidator(_listed)
Texts = Annotated[list[str], OneOrMore]
Names = Annotated[list[Annotated[str, AnyCase]], OneOrMore]
PatternList = Annotated[list[Annotated[str, AfterValidator(clean_pattern)]], OneOrMore]


def refusal(code: ErrorCode, path: str, problems: Iterable[Problem], hint: str) -> ArcError:
    lines = [f"line {problem.line}: {problem.text}" for problem in sorted(set(problems))]
    return ArcError(
        code, "\n".join([f"{path} has {len(lines)} problem{'s' * (len(lines) > 1)}:", *lines]), hint
    )


def _keys(model: type[Written]) -> dict[str, Any]:
    """Each key, as it is written, with its type."""
    return {field.alias or name: field.annotation for name, field in model.model_fields.items()}


class _UnreadableError(Exception):
    pass


class Document:
    """`first_line` is the line of the file on which `text` starts."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self.problems: list[Problem] = []
        self._first_line = first_line
        self._lines: dict[Place, int] = {(): first_line}
        self.text = text
        self._data: Any = None
        try:
            self._data = self._parse(text)
        except yaml.MarkedYAMLError as error:
            self.problems.append(self._syntax_problem(error, text))
        except yaml.reader.ReaderError as error:
            line = first_line + text.count("\n", 0, error.position)
            self.problems.append(Problem(line, "A control character. Remove it, or save the file as UTF-8."))
        except _UnreadableError as error:
            self.problems.append(Problem(*error.args))
        except (ValueError, OverflowError):  # PyYAML's own, for an escape that is no character
            self.problems.append(Problem(first_line, "A \\U in double quotes. Use single quotes."))

    @property
    def data(self) -> Any:
        """What was written, or None if it is not YAML that Arc reads."""
        return self._data

    def report(self, place: Place, text: str) -> None:
        while place not in self._lines:
            place = place[:-1]
        self.problems.append(Problem(self._lines[place], text))

    def read(self, model: type[Model]) -> Model | None:
        """As much as is valid, so that the caller can find the remaining problems too. None if nothing is."""
        if self._data is None:
            return None
        try:
            return model.model_validate(self._data)
        except ValidationError as error:
            details = error.errors(include_url=False)
        for detail in details:
            self.report(detail["loc"], self._explain(model, dict(detail)))
        if any(detail["type"] == "too_long" for detail in details):
            return None  # without that list, each reference to it would be reported as unknown
        for detail in reversed(details):
            self._discard(detail["loc"])
        try:
            return model.model_validate(self._data)
        except ValidationError:
            return None

    def lacks(self, place: Place) -> bool:
        """Was nothing written here? Something wrong has been reported already."""
        return place not in self._lines

    def _parse(self, text: str) -> Any:
        events = (event for event in yaml.parse(text, yaml.SafeLoader))
        starts = (event for event in events if isinstance(event, yaml.NodeEvent))
        first = next(starts, None)
        data = self._build(first, events, ()) if first else None
        if second := next(starts, None):
            raise _UnreadableError(self._line(second), "A second YAML document starts here. Keep only one.")
        if not isinstance(data, dict | None):
            raise _UnreadableError(self._first_line, "Expected lines of the form `key: value`.")
        return data or {}

    def _build(self, event: Any, events: Iterator[Any], place: Place) -> Any:
        line = self._line(event)
        if event.anchor or getattr(event, "tag", None):
            raise _UnreadableError(
                line, f"YAML aliases and tags are not allowed. {_QUOTE} if it starts with * & !"
            )
        if len(place) > limits.YAML_DEPTH:
            raise _UnreadableError(line, f"Nested more than {limits.YAML_DEPTH} deep. Check the brackets.")
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style else self._unquoted(event, place)
        if isinstance(event, yaml.SequenceStartEvent):
            items: list[Any] = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                self._lines[(*place, len(items))] = self._line(item)
                items.append(self._build(item, events, (*place, len(items))))
            return items
        mapping: dict[str, Any] = {}
        while not isinstance(key_event := next(events), yaml.MappingEndEvent):
            key = self._build(key_event, events, (*place, ""))
            if not isinstance(key, str):
                raise _UnreadableError(self._line(key_event), f"A key must be a word. {_QUOTE}.")
            if place[:1] != ("open_findings",):  # there a key is the start of a sentence
                key = key.strip().lower()
            if key in mapping:
                raise _UnreadableError(self._line(key_event), f"`{key}` is given twice. Keep one.")
            mapping[key] = self._build(next(events), events, (*place, key))
            if mapping[key] not in (None, "", []):
                self._lines[(*place, key)] = self._line(key_event)
        return {key: value for key, value in mapping.items() if value is not None}

    def _unquoted(self, event: Any, place: Place) -> str | None:
        key = next((part for part in reversed(place) if isinstance(part, str)), "")
        if place[:1] == ("open_findings",) and key:
            key = "open_findings"
        value: str = event.value
        is_null = value in ("", "~", "null")
        if key in _PROSE or key in _CODE or (key in _COMMANDS and not is_null):
            rest = _REST_OF_LINE.match(self.text, event.end_mark.index)
            value = uncut(value, rest[0] if rest else "", key in _PROSE)
        if key not in _CODE and value in ("", "~", "null"):
            return None
        return value

    def _line(self, event: Any) -> int:
        return int(self._first_line + event.start_mark.line)

    def _syntax_problem(self, error: yaml.MarkedYAMLError, text: str) -> Problem:
        unfinished = error.context_mark and any(
            word in (error.context or "") for word in ("scanning", "flow")
        )
        mark = error.context_mark if unfinished else error.problem_mark
        index = mark.line if mark else 0
        lines = text.split("\n")
        spaced = [i for i, line in enumerate(lines[: index + 1]) if _ODD_SPACE.search(line)]
        if "\t" in "".join(lines[index : index + 1]):
            fix = "A tab. Use spaces."
        elif spaced:
            index, fix = spaced[-1], "A no-break or full-width space. Use plain spaces."
        elif re.match(
            r"[ -]*(files|docs): *\[|[ -]*`", "".join(lines[index : index + 1]), re.IGNORECASE
        ) and ("alias" not in (error.context or "")):
            fix = 'Not valid YAML. Put each path in quotes, and close the list: ["src/a.py", "app/[id]/*.{ts,tsx}"]'
        elif "mapping values" in (error.problem or ""):
            fix = f'An unquoted colon, or a wrong indent. {_QUOTE}: text: "a: b"'
        elif "alias" in (error.context or ""):
            fix = f'A value that starts with * needs quotes: "*.md". {_QUOTE}.'
        else:
            fix = f"Not valid YAML: {error.problem}. Check the indent. {_QUOTE} if it holds : # ` [ {{ or a quote."
        return Problem(self._first_line + index, fix)

    def _explain(self, model: type[Written], detail: dict[str, Any]) -> str:
        key = next((part for part in reversed(detail["loc"]) if isinstance(part, str)), "the file")
        if detail["type"] == "extra_forbidden":
            for part in detail["loc"][:-1]:
                if isinstance(part, str):
                    model = get_args(_keys(model)[part])[0]
            return f"Unknown key `{key}`. {suggestion(key, list(_keys(model)))}"
        if detail["type"] == "value_error":
            return str(detail["ctx"]["error"])
        if detail["type"] == "missing":
            return f"`{key}` is missing."
        if detail["type"] == "string_type":
            return f"`{key}` must be text. {_QUOTE}."
        if detail["type"] == "model_type" and detail["loc"][-1] == key:
            return f"`{key}` must be one set of `key: value` lines."
        if detail["type"] == "model_type":
            return f"Each entry of `{key}` must be lines of the form `key: value`."
        if detail["type"] == "too_long":
            most, given = detail["ctx"]["max_length"], len(detail["input"])
            return f"`{key}` has {given:,} entries, and the limit is {most}. Merge some, or split the work."
        if detail["type"] == "bool_parsing":
            return f"`{key}` must be true or false."
        return f"`{key}`: {detail['msg']}."

    def _discard(self, place: Place) -> None:
        """Drop the nearest key, so that its default stands in and no list's entries move."""
        while place and not isinstance(place[-1], str):
            place = place[:-1]
        holder = self._data
        try:
            for part in place[:-1]:
                holder = holder[part]
            del holder[place[-1]]
        except (LookupError, TypeError):
            pass  # it was missing, or went with an earlier problem
