"""Makes source of bench/workloads/elements.h, for the peers that take OpenCL C or CUDA."""

from dataclasses import dataclass
from pathlib import Path

import numpy

ROWS = "saxpy blackscholes mandelbrot nbody stencil2d stencil3d blur raytracer noise hashing copy"
TYPES = {"float32": "float", "float64": "double", "int32": "int", "uint32": "unsigned", "uint8": "unsigned char"}
WORKLOADS = Path(__file__).parents[2] / "workloads"


def source(real, function: str, space: str = "") -> str:
    macros = {"FUNCTION": function, "GLOBAL": space, "BENCH_REAL": TYPES[numpy.dtype(real).name]}
    # The compilers of devices are given one string, and no files.
    lines = (WORKLOADS / "elements.h").read_text().splitlines()
    lines = [(WORKLOADS / "constants.h").read_text() if line == '#include "constants.h"' else line for line in lines]
    return "\n".join([*(f"#define {name} {value}" for name, value in macros.items()), *lines, ""])


@dataclass
class Call:
    """How a row's function is called for each element."""

    extents: dict[str, int]  # of each index, the slowest first
    parameters: str
    statement: str
    size: numpy.int32


def call(name: str, arrays, space: str = "", restrict: str = "restrict") -> Call:
    shape = arrays[-1].shape
    if name == "blur":
        shape = (shape[0] - 2, 3 * (shape[1] - 2))
    elif name.startswith("stencil"):
        shape = tuple(size - 2 for size in shape)
    extents = dict(zip("kij"[-len(shape) :], shape, strict=True))
    names = [f"array{index}" for index in range(len(arrays))]
    pointers = [f"{space} {TYPES[array.dtype.name]} *{restrict} {names[index]}" for index, array in enumerate(arrays)]
    statement = f"{name}({', '.join([*extents, 'size', *names])});"
    return Call(extents, ", ".join(["int size", *pointers]), statement, numpy.int32(len(arrays[-1])))


def define_rows(module: dict, prepare) -> None:
    """Gives a module a function for each row: `prepare`, with the row's name first."""
    for name in ROWS.split():
        module[name] = lambda real, *arrays, name=name: prepare(name, real, arrays)
