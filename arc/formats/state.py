"""A state's shape, checked by pydantic against the core's own types so that there is one definition."""

from functools import cache
from types import GenericAlias
from typing import Any, NotRequired, get_args, get_origin, get_type_hints, is_typeddict

from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict

from arc.core.records import State


def flaw_in(state: object) -> str | None:
    try:
        _adapter().validate_python(state, strict=True)
    except ValidationError as error:
        first = error.errors()[0]
        return f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    return None


@cache
def _adapter() -> TypeAdapter[Any]:
    return TypeAdapter(_for_pydantic(State))


@cache
def _for_pydantic(shape: Any) -> Any:
    """Before Python 3.12 pydantic takes only the TypedDict of typing_extensions, which the core cannot import."""
    if is_typeddict(shape):
        fields = {name: _for_pydantic(hint) for name, hint in get_type_hints(shape).items()}
        fields |= {name: NotRequired[fields[name]] for name in shape.__optional_keys__}
        return TypedDict(shape.__name__, fields)  # type: ignore[operator]
    if origin := get_origin(shape) in (list, dict) and get_origin(shape):
        return GenericAlias(origin, tuple(map(_for_pydantic, get_args(shape))))
    return shape
