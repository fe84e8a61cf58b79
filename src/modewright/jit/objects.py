"""Python's own objects inside a kernel, for loops that call into Python at every step.

A kernel holds an object by its handle, which is its `id`. Whoever hands one in keeps the object
alive. A handle that a function here returns is the kernel's own, to `release`. An exception leaves
the kernel at once, and leaks the few that it then holds.
"""

import ctypes
from typing import Any, NamedTuple

import numpy as np

from modewright.jit.raw import peek

Handle = int


class CFunction(NamedTuple):
    """A function of Python's C interface. `calling` turns it into a call.

    Its types are letters: `O` an object, `n` a size, `i` an int, `d` a double and `v` nothing.
    A failure raises, except that an `o` is then 0, and its error must be cleared.
    """

    name: str
    takes: str
    gives: str

    def __call__(self, *arguments: int) -> Any:
        raise TypeError(f"only a kernel can call {self.name}")


call = CFunction("PyObject_CallNoArgs", "O", "O")
call_with = CFunction("PyObject_CallOneArg", "OO", "O")
item_or_zero = CFunction("PyObject_GetItem", "OO", "o")
clear_error = CFunction("PyErr_Clear", "", "v")
as_tuple = CFunction("PySequence_Tuple", "O", "O")
length = CFunction("PySequence_Size", "O", "n")
is_true = CFunction("PyObject_IsTrue", "O", "i")
from_integer = CFunction("PyLong_FromSsize_t", "n", "O")
keep = CFunction("Py_NewRef", "O", "O")
release = CFunction("Py_DecRef", "O", "v")
# These two only lend the element, which is not to be released.
in_tuple = CFunction("PyTuple_GetItem", "On", "O")
_in_list = CFunction("PyList_GetItem", "On", "O")
_any_as_float = CFunction("PyFloat_AsDouble", "O", "d")
_int_as_float = CFunction("PyLong_AsDouble", "O", "d")

# Where an array keeps its parts. Every compiled extension of NumPy has these places built in.
_WORD = ctypes.sizeof(ctypes.c_void_p)
_TYPE, _DATA, _AXES, _SHAPE, _STRIDES, _, _DTYPE = (
    object.__basicsize__ + place * _WORD for place in range(-1, 6)
)

_ROWS = (list, tuple, np.ndarray, *map(np.dtype, ("f4", "f8", "i4", "i8", "i1", "u1")))
_LIST, _TUPLE, _ARRAY, _FLOAT32, _FLOAT64, _INT32, _INT64, _INT8, _UINT8 = range(len(_ROWS))
_NUMBERS = (int, float, np.float64, np.float32, np.int64, np.int32, bool)
_INT = len(_ROWS)
# An argument for kernels and never a constant in them, since handles differ between processes.
KNOWN_HANDLES = np.array([id(each) for each in (*_ROWS, *_NUMBERS)], np.intp)


def copy_number(number: Handle, known: Any, numbers: Any, index: int) -> bool:
    """Copy it to `numbers[index]`, if it is a number of a usual type."""
    kind = peek(number + _TYPE, np.intp)
    if kind == known[_INT]:
        # The general function would make an object of the float on the way.
        numbers[index] = _int_as_float(number)
        return True
    for other in range(_INT + 1, len(known)):
        if kind == known[other]:
            numbers[index] = _any_as_float(number)
            return True
    return False


def copy_row(row: Handle, count: int, known: Any, numbers: Any) -> bool:
    """Copy a flat array, list or tuple into `numbers`, if it is one, of `count` usual numbers."""
    kind = peek(row + _TYPE, np.intp)
    if kind == known[_ARRAY]:
        if peek(row + _AXES, np.int32) != 1 or peek(peek(row + _SHAPE, np.intp), np.intp) != count:
            return False
        return _copy_array(row, count, known, numbers)
    if (kind != known[_LIST] and kind != known[_TUPLE]) or length(row) != count:
        return False
    for index in range(count):
        number = _in_list(row, index) if kind == known[_LIST] else in_tuple(row, index)
        if not copy_number(number, known, numbers, index):
            return False
    return True


def _copy_array(array: Handle, count: int, known: Any, numbers: Any) -> bool:
    dtype, at = peek(array + _DTYPE, np.intp), peek(array + _DATA, np.intp)
    stride = peek(peek(array + _STRIDES, np.intp), np.intp)
    for index in range(count):
        if dtype == known[_FLOAT32]:
            numbers[index] = peek(at, np.float32)
        elif dtype == known[_FLOAT64]:
            numbers[index] = peek(at, np.float64)
        elif dtype == known[_INT32]:
            numbers[index] = peek(at, np.int32)
        elif dtype == known[_INT64]:
            numbers[index] = peek(at, np.int64)
        elif dtype == known[_INT8]:
            numbers[index] = peek(at, np.int8)
        elif dtype == known[_UINT8]:
            numbers[index] = peek(at, np.uint8)
        else:
            return False
        at += stride
    return True
