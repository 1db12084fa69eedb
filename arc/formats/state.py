"""A state's shape. The core's own types are its one definition."""

from collections.abc import Callable
from functools import cache
from types import GenericAlias, UnionType
from typing import Any, NotRequired, get_args, get_origin, get_type_hints, is_typeddict

from arc.model.records import PLAN, State
from arc.model.task import verb_of

_FIELDS_BY_VERB = {"done": ("steps",), "run": ("results", "fingerprints")}


def flaw_in(state: Any) -> str | None:
    """What is wrong with a state, and where. Whatever has no flaw is safe for the engine to read."""
    # pydantic costs more than the whole hook may, so it is loaded only for a state that looks wrong.
    if not _quick_test(State)(state) and (flaw := _wrong_type_in(state)):
        return flaw
    if all(phase["name"] != PLAN for phase in state["definition"]["phases"]):
        return "its workflow has no plan phase"
    for i, event in enumerate(state["history"]):
        approves_plan = (verb_of(event), event.get("phase")) == ("approved", PLAN)
        for field in ("plan", "rules") if approves_plan else _FIELDS_BY_VERB.get(verb_of(event), ()):
            if field not in event and "phase" in event:
                return f"history.{i}.{field}: Field required"
    return None


def _wrong_type_in(state: object) -> str | None:
    from pydantic import ValidationError

    try:
        _validator()(state, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return None


@cache
def _quick_test(shape: Any) -> Callable[[Any], bool]:
    """True only for a value that plainly has this type. What it does not know, it leaves to pydantic."""
    if is_typeddict(shape):
        fields = {name: _quick_test(hint) for name, hint in get_type_hints(shape).items()}
        return lambda value: (
            type(value) is dict
            and shape.__required_keys__ <= value.keys()
            and all(fields[name](item) for name, item in value.items() if name in fields)
        )
    origin, inner = get_origin(shape), get_args(shape)
    if origin in (list, dict):
        fits = _quick_test(inner[-1])
        return lambda value: (
            type(value) is origin and all(map(fits, value if origin is list else value.values()))
        )
    types = inner if origin is UnionType else (shape,)
    return lambda value: type(value) in types


@cache
def _validator() -> Callable[..., object]:
    from pydantic import TypeAdapter

    return TypeAdapter(_for_pydantic(State)).validate_python


@cache
def _for_pydantic(shape: Any) -> Any:
    """Before Python 3.12 pydantic takes only the TypedDict of typing_extensions, which the core cannot import."""
    from typing_extensions import TypedDict

    if is_typeddict(shape):
        fields = {name: _for_pydantic(hint) for name, hint in get_type_hints(shape).items()}
        fields |= {name: NotRequired[fields[name]] for name in shape.__optional_keys__}
        return TypedDict(shape.__name__, fields)  # type: ignore[operator]
    if (origin := get_origin(shape)) in (list, dict):
        return GenericAlias(origin, tuple(map(_for_pydantic, get_args(shape))))
    return shape
