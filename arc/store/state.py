"""A task's state file, in the present format and the older ones.

The rules' own types define its shape; pydantic would cost more than the whole hook may.
"""

import json
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NotRequired, Union, cast, get_args, get_origin, is_typeddict

from arc.rules import limits
from arc.rules.errors import ArcError
from arc.rules.shapes import PLAN, SHAPES, STATE_VERSION, State
from arc.rules.task import read_event
from arc.rules.text import as_text, slug_of

STATES = ".arc/states"
STATE_SUFFIX = ".state.json"


def state_path(task_id: str) -> str:
    return f"{STATES}/{task_id}{STATE_SUFFIX}"


def is_task_id(text: str) -> bool:
    return len(text) < 100 and text.replace("-", "").replace("_", "").isalnum()


def damaged(task_id: str, cause: str) -> ArcError:
    path = state_path(task_id)
    hint = f"Arc leaves it as it is. A person can restore it (`git restore {path}`), or move it away."
    return ArcError("damaged_state", f"{path} cannot be read: {cause}.", hint)


def parse_state(task_id: str, content: bytes) -> State:
    """A state in the present format, whichever it was stored in."""
    if len(content) > limits.STATE_BYTES:
        raise damaged(task_id, f"it is larger than {limits.STATE_BYTES // 2**20} MB")
    text = as_text(content, state_path(task_id))
    try:
        state = json.loads(text)
    except (ValueError, RecursionError) as error:
        if text.startswith("<<<<<<<") or "\n<<<<<<<" in text:
            message = f"{state_path(task_id)} has merge conflict markers."
            raise ArcError("conflicted_state", message, "Run `arc resolve` to keep both histories.") from None
        raise damaged(task_id, f"it is not JSON ({error})" if text.strip() else "it is empty") from None
    if not isinstance(state, dict):
        raise damaged(task_id, "it is not a JSON object")
    version = state.get("version", 1)
    if isinstance(version, int | float) and version > STATE_VERSION:
        message = f"{state_path(task_id)} has format version {version}, newer than this Arc reads."
        raise ArcError("newer_state", message, "Upgrade Arc.")
    if version == 1:
        state = _from_first_format(state)
    elif version in (2, 3):  # its events stay as they are, since signatures and later events name them
        state["version"] = STATE_VERSION
    elif version != STATE_VERSION:
        raise damaged(task_id, "its `version` is not one that Arc knows")
    if flaw := flaw_in(state):
        raise damaged(task_id, flaw)
    if state["id"] != task_id or not is_task_id(task_id):
        raise damaged(task_id, "its `id` is not the plain word in its name")
    for path in state["artifacts"].values():
        folder, _, name = path.rpartition("/")
        plain = name.endswith(".md") and name.isprintable() and not set(name) & set("\\:")
        if folder not in (".arc/plans", ".arc/reports") or not plain:
            raise damaged(task_id, f"the artifact {path[:200]} is outside .arc/plans and .arc/reports")
    return cast(State, state)


def _from_first_format(old: dict[str, Any]) -> dict[str, Any]:
    from arc.store.settings import built_in_workflow

    state = {"version": 1, "slug": slug_of(str(old.get("title"))), "workflow": "feature", **old}
    state.setdefault("definition", built_in_workflow("feature"))
    state.setdefault("kept", {})
    return state | {"version": STATE_VERSION}


def dump_state(state: State) -> str:
    """One line to a field, an event or a kept value, so that a pull request stays readable."""

    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

    fields = {name: line(value) for name, value in state.items() if name not in ("history", "kept")}
    fields["history"] = "[\n" + ",\n".join(f"  {line(event)}" for event in state["history"]) + "\n ]"
    fields["kept"] = "{\n" + ",\n".join(f"  {line(k)}: {line(v)}" for k, v in state["kept"].items()) + "\n }"
    return "{\n" + ",\n".join(f" {line(name)}: {text}" for name, text in fields.items()) + "\n}\n"


Test = Callable[[Any], str | None]
"""Gives the place and the kind of a value's first flaw, such as `.plan.steps: missing`."""


def flaw_in(state: Any) -> str | None:
    """What is wrong with a state, and where. Whatever has no flaw is safe for the engine to read."""
    if flaw := _test_of(State)(state):
        return flaw.removeprefix(".")
    if all(phase["name"] != PLAN for phase in state["definition"]["phases"]):
        return "its workflow has no plan phase"
    for number, stored in enumerate(state["history"]):
        if not isinstance(stored.get("event"), str):
            return f"history.{number}.event: missing"
        event = read_event(state, stored)
        if flaw := _test_of(SHAPES[event["kind"]])(event):
            return f"history.{number}{flaw}"
        approves_plan = event["kind"] in ("approved", "passed") and (
            stored["phase"] == PLAN or "widens" in event
        )
        if approves_plan and not {"plan", "rules"} <= event.keys():
            return f"history.{number}: it approves no plan"
    return None


@cache
def _test_of(shape: Any) -> Test:
    origin, inner = get_origin(shape), get_args(shape)
    if shape is Any:
        return lambda value: None
    if is_typeddict(shape):
        return _object(shape)
    if origin is NotRequired:
        return _test_of(inner[0])
    if origin is Literal:
        return _test_of(str)
    if origin in (list, dict):
        return _collection(origin, inner[-1])
    if origin:
        choices = list(map(_test_of, inner))
        return lambda value: choices[0](value) if all(test(value) for test in choices) else None
    types = _plain_types(shape)
    return lambda value: None if type(value) in types else f": not {shape.__name__}"


def _plain_types(shape: Any) -> set[type]:
    """A value of one of these types has that shape with no further test. Most values do, so it is asked first."""
    origin, inner = get_origin(shape), get_args(shape)
    if origin is Literal:  # a later release may know more words, and a rule that meets one says so
        return {str}
    if origin in (NotRequired, Union, UnionType):
        return {kind for choice in inner for kind in _plain_types(choice)}
    if shape is Any:
        return {str, int, float, bool, list, dict, NoneType}
    if shape is float:
        return {int, float}
    return {shape} & {str, int, bool, NoneType}


def _object(shape: Any) -> Test:
    hints, required = shape.__annotations__, shape.__required_keys__
    plain = {name: _plain_types(hint) for name, hint in hints.items()}
    tests = {name: _test_of(hint) for name, hint in hints.items()}

    def test(value: Any) -> str | None:
        if type(value) is not dict:
            return ": not an object"
        if not required <= value.keys():
            return f".{min(required - value.keys())}: missing"
        for name, item in value.items():
            if name in hints and type(item) not in plain[name] and (flaw := tests[name](item)):
                return f".{name}{flaw}"
        return None

    return test


def _collection(kind: Any, item_shape: Any) -> Test:
    plain, test_item = _plain_types(item_shape), _test_of(item_shape)

    def test(value: Any) -> str | None:
        if type(value) is not kind:
            return f": not {kind.__name__}"
        if plain.issuperset(map(type, value.values() if kind is dict else value)):
            return None
        for place, item in value.items() if kind is dict else enumerate(value):
            if flaw := test_item(item):
                return f".{place}{flaw}"
        return None

    return test
