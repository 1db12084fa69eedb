"""What Arc reads. In its YAML every value is text until a model says otherwise, and every problem has a line."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, NamedTuple, TypeVar, get_args

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from arc.rules import limits
from arc.rules.errors import ArcError, ErrorCode
from arc.rules.text import count, flat, suggestion

_QUOTE = "Put the whole value in quotes"
_CODE = ("old", "new")
# YAML ends an unquoted value at ` #`. In free text, nobody can tell whether a comment was meant.
_FREE_TEXT = (*_CODE, "text", "check", "why", "ask", "options", "how", "open_findings", "nits", "guidance")
# People do put comments after these, so `# ` starts one, unless a quote is open.
_LISTED_TEXT = ("file", "files", "docs", "checks", "formatters", "principles", "lenses", "description")
_OUTSIDE_QUOTES = re.compile(r"""(?:"[^"]*"|'[^']*'|\b'|[^"'])*+""")
_COMMENT = re.compile(r"[ \t]+#(.*)")
# The first that matches the line of a syntax error says what is wrong.
_SLIPS = {
    r"\t": "A tab. Use spaces.",
    r"^[ -]*(\w+:)?[\xa0\u3000]": "A no-break or full-width space. Use plain spaces.",
    r"[-:\[,] *\*": f'A value that starts with * needs quotes: "*.md". {_QUOTE}.',
    r"(?i)^[ -]*((files|docs): *\[|`)": "Not valid YAML. Put each path in quotes, and close the list.",
    r"^[ -]*\w+: [^{]*:( |$)": f'An unquoted colon. {_QUOTE}: text: "a: b"',
}

Place = tuple[str | int, ...]


class Problem(NamedTuple):
    line: int
    text: str


class Written(BaseModel):
    model_config = ConfigDict(
        extra="forbid", str_strip_whitespace=True, use_attribute_docstrings=True, defer_build=True
    )


Model = TypeVar("Model", bound=Written)
AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Texts = Annotated[list[str], OneOrMore]


def refusal(code: ErrorCode, path: str, problems: Iterable[Problem], hint: str) -> ArcError:
    lines = [f"line {problem.line}: {problem.text}" for problem in sorted(set(problems))]
    return ArcError(code, "\n".join([f"{path} has {count(len(lines), 'problem')}:", *lines]), hint)


class _UnreadableError(Exception):
    pass


class Document:
    """`first_line` is the line of the file on which `text` starts."""

    def __init__(self, text: str, first_line: int = 1) -> None:
        self.problems: list[Problem] = []
        self._first_line = first_line
        self._lines: dict[Place, int] = {(): first_line}
        self.text = text
        self.data: Any = None  # stays None if it is not YAML that Arc reads
        try:
            self.data = self._parse(text)
        except yaml.MarkedYAMLError as error:
            self.problems.append(self._syntax_problem(error))
        except yaml.reader.ReaderError as error:
            line = first_line + text.count("\n", 0, error.position)
            self.problems.append(Problem(line, "A control character. Remove it, or save the file as UTF-8."))
        except _UnreadableError as error:
            self.problems.append(Problem(*error.args))
        except (ValueError, OverflowError):  # PyYAML's own, for an escape that is no character
            self.problems.append(Problem(first_line, "A \\U in double quotes. Use single quotes."))

    def report(self, place: Place, text: str) -> None:
        while place not in self._lines:
            place = place[:-1]
        self.problems.append(Problem(self._lines[place], text))

    def read(self, model: type[Model]) -> Model | None:
        """As much as is valid, so that the caller can find the remaining problems too. None if nothing is."""
        if self.data is None:
            return None
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            details = error.errors(include_url=False)
        for detail in details:
            self.report(detail["loc"], _explain(model, dict(detail)))
        if any(detail["type"] == "too_long" for detail in details):
            return None  # without that list, each reference to it would be reported as unknown
        for detail in reversed(details):
            self._discard(detail["loc"])
        try:
            return model.model_validate(self.data)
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
            key = key.strip().lower()
            if key in mapping:
                raise _UnreadableError(self._line(key_event), f"`{key}` is given twice. Keep one.")
            mapping[key] = self._build(next(events), events, (*place, key))
            if mapping[key] not in (None, "", []):
                self._lines[(*place, key)] = self._line(key_event)
        return {key: value for key, value in mapping.items() if value is not None}

    def _unquoted(self, event: Any, place: Place) -> str | None:
        key, value = _key_of(place), str(event.value)
        is_null = value in ("", "~", "null") and key not in _CODE
        comment = _COMMENT.match(self.text, event.end_mark.index)
        if comment and key in _FREE_TEXT + _LISTED_TEXT:
            may_be_comment = not comment[1][:1].strip() and _OUTSIDE_QUOTES.fullmatch(value)
            if not may_be_comment or (key in _FREE_TEXT and not is_null):
                fix = f"YAML would end `{key}` at the #. {_QUOTE}, with any comment after them."
                self.problems.append(Problem(self._line(event), fix))
                return flat(value + comment[0])
        return None if is_null else value

    def _line(self, event: Any) -> int:
        return int(self._first_line + event.start_mark.line)

    def _syntax_problem(self, error: yaml.MarkedYAMLError) -> Problem:
        is_unfinished = error.context_mark and re.search("scanning|flow", error.context or "")
        mark = error.context_mark if is_unfinished else error.problem_mark
        index = mark.line if mark else 0
        line = "".join(self.text.split("\n")[index : index + 1])
        other = (
            f"Not valid YAML: {error.problem}. Check the indent. {_QUOTE} if it holds : # ` [ {{ or a quote."
        )
        fix = next((fix for slip, fix in _SLIPS.items() if re.search(slip, line)), other)
        return Problem(self._first_line + index, fix)

    def _discard(self, place: Place) -> None:
        """Drop the nearest key, so that its default stands in and no list's entries move."""
        while place and not isinstance(place[-1], str):
            place = place[:-1]
        holder = self.data
        try:
            for part in place[:-1]:
                holder = holder[part]
            del holder[place[-1]]
        except (LookupError, TypeError):
            pass  # it was missing, or went with an earlier problem


def _key_of(place: Place) -> str:
    return next((part for part in reversed(place) if isinstance(part, str)), "the file")


def _explain(model: type[Written], detail: dict[str, Any]) -> str:
    key = _key_of(detail["loc"])
    match detail["type"]:
        case "extra_forbidden":
            return f"Unknown key `{key}`. {suggestion(key, _keys_at(model, detail['loc'][:-1]))}"
        case "value_error":
            return str(detail["ctx"]["error"])
        case "missing":
            return f"`{key}` is missing."
        case "string_type":
            return f"`{key}` must be text. {_QUOTE}."
        case "model_type" if detail["loc"][-1] == key:
            return f"`{key}` must be one set of `key: value` lines, or be left out."
        case "model_type":
            return f"Each entry of `{key}` must be lines of the form `key: value`."
        case "too_long":
            most, given = detail["ctx"]["max_length"], len(detail["input"])
            return f"`{key}` has {given:,} entries, and the limit is {most}. Merge some, or split the work."
        case "bool_parsing":
            return f"`{key}` must be true or false."
    return f"`{key}`: {detail['msg']}."


def _keys_at(model: type[Written], place: Place) -> list[str]:
    types = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    keys = tuple(part for part in place if isinstance(part, str))
    return _keys_at(get_args(types[keys[0]])[0], keys[1:]) if keys else list(types)
