"""Checks and converts what users pass, alike for the package and its adapters."""

import enum
import operator
from collections.abc import Iterable
from typing import Any, TypeVar

from ._error import Error

Choice = TypeVar("Choice", bound=enum.Enum)


def as_literal(value: Any) -> int | None:
    """Python's bool or int for any library's, or None for anything else."""
    is_numpy_bool = getattr(getattr(value, "dtype", None), "kind", "") == "b" and not value.shape
    if isinstance(value, bool) or is_numpy_bool:
        return bool(value)
    return operator.index(value) if hasattr(value, "__index__") else None


def as_items(value: Any) -> list[Any]:
    """The items of an argument that may be one thing or several."""
    is_several = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return list(value) if is_several else [value]


def as_choice(choices: type[Choice], name: object) -> Choice:
    if isinstance(name, str) and name in choices.__members__:
        return choices[name]
    *others, last = map(repr, choices.__members__)
    raise ValueError(
        f"expected the {choices.__name__.lower()} {', '.join(others)} or {last}, not {name!r}"
    )


def checked_text(text: str) -> str:
    """Python keeps bytes that it could not decode as lone surrogates, which UTF-8 lacks."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        excerpt = text[max(error.start - 20, 0) : error.start + 20]
        raise Error(f"expected UTF-8 text, without lone surrogates, not {excerpt!r}") from None
    return text
