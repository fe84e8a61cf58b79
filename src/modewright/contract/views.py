"""A game's records as plain Python sees them: with the attributes and habits of compiled code."""

from functools import cache
from typing import Any, NoReturn

import numpy as np

from modewright.contract.game import Game
from modewright.core.errors import unknown_name
from modewright.jit.mistakes import NOT_WHOLE, RULES_ARE_FIXED, RULES_MARK


def plain_view(game: Game, records: Any, role: str) -> Any:
    """An array of one record, as an object. `role`, such as `state`, names it in errors."""
    view = _view_class(records.dtype, role)()
    fields = [_plain_field(game, records[name], f"{role}.{name}") for name in records.dtype.names]
    object.__setattr__(view, "_fields", fields)
    return view


def _plain_field(game: Game, field: Any, role: str) -> Any:
    """One record's field, to be read and written at index 0."""
    if field.dtype.names is None:
        if game.precision is float or field.dtype == bool:
            return field.view(_PythonField)
        # Only NumPy's numbers round as compiled 32-bit arithmetic does.
        return field if field.dtype.kind == "f" else field.view(_Field)
    if field.ndim == 1:
        return tuple(plain_view(game, field[i : i + 1], role) for i in range(len(field)))
    return tuple(_plain_field(game, row, role) for row in field)


class _Field(np.ndarray[Any, Any]):
    """An array that refuses a fraction where NumPy would drop it."""

    def __setitem__(self, index: Any, value: Any) -> None:
        is_whole = self.dtype.kind not in "iu" or isinstance(value, int | np.integer)
        if not is_whole and np.any(np.mod(value, 1)):
            raise ValueError(NOT_WHOLE)
        super().__setitem__(index, value)

    def fill(self, value: Any) -> None:
        self[...] = value

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array.item() if return_scalar else array.view(np.ndarray)


class _PythonField(_Field):
    """An array of Python's own numbers. NumPy's overflow, and add True to True as True."""

    def __getitem__(self, index: Any) -> Any:
        value = super().__getitem__(index)
        return value.item() if isinstance(value, np.generic) else value


@cache
def _view_class(dtype: np.dtype[Any], role: str) -> type:
    # NumPy's own records are slow, and hide fields with names such as `size` or `flags`.
    places = {name: index for index, name in enumerate(dtype.names or ())}

    def unknown(view: Any, name: str) -> NoReturn:
        if (role, name) == ("state", "allowed"):
            raise AttributeError("state has no field 'allowed' until an action is `masked=True`.")
        declared = (each for each in places if each != RULES_MARK)
        raise AttributeError(f"{role}: {unknown_name('field', name, declared)}")

    def write(view: Any, name: str, value: Any) -> None:
        if RULES_MARK in places:
            raise AttributeError(RULES_ARE_FIXED)
        view._fields[places[name] if name in places else unknown(view, name)][0] = value

    def reader(index: int) -> property:
        return property(lambda view: view._fields[index][0])

    fields = {name: reader(index) for name, index in places.items()}
    methods = {"__slots__": ("_fields",), "__getattr__": unknown, "__setattr__": write}
    return type(role, (), fields | methods)
