"""NumPy's side of spec/docs/from_numpy_spec.lua.

phrases.py FILE: for each line of Python in FILE, prints a Lua table of its value and of the arrays afterwards.
"""

import math
import pathlib
import sys

import numpy


def as_lua(value):
    if isinstance(value, (numpy.ndarray, numpy.generic)):
        return as_lua(value.tolist())
    if isinstance(value, (list, tuple)):
        return "{" + ", ".join(map(as_lua, value)) + "}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numpy.dtype):
        return repr(value.name)
    return "nil" if value is None else repr(value)


def run(phrase, names):
    try:
        code = compile(phrase, phrase, "eval")
    except SyntaxError:
        code = compile(phrase, phrase, "exec")
    return eval(code, names)


def describe(phrase):
    arrays = {
        "v": numpy.array([3.0, -1, 4, 2]),
        "m": numpy.array([[1.0, 5, 3], [4, 2, 6]]),
        "u": numpy.array([200, 100, 7], "uint8"),
    }
    value = run(phrase, {"np": numpy, "math": math, **arrays})
    dtype = value.dtype if isinstance(value, numpy.ndarray) else None
    return f"{{value = {as_lua(value)}, dtype = {as_lua(dtype)}, arrays = {as_lua(list(arrays.values()))}}}"


numpy.seterr(divide="ignore")
for line in pathlib.Path(sys.argv[1]).read_text().splitlines():
    print(describe(line))
