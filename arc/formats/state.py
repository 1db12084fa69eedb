"""A state's shape. The model's own types are its one definition; pydantic would cost more than the whole hook may."""

from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Any, Literal, NotRequired, Union, get_args, get_origin, is_typeddict

from arc.model import kept
from arc.model.events import SHAPES
from arc.model.records import PLAN, State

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
        event = kept.read_event(state, stored)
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
        return _record(shape)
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


def _record(shape: Any) -> Test:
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
