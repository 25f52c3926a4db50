"""NumPy's side of spec/formats/npy_spec.lua.

exchange.py write|check|write-refused FOLDER
"""

import io
import pathlib
import sys

import numpy

DTYPES = ["float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "bool"]
LOADS_AS = {"float16": "float32", "uint64": "int64"}


def random_array(generator, dtype, shape):
    if dtype == "bool":
        return generator.random(shape) < 0.5
    if dtype.startswith("float"):
        reach = numpy.finfo(dtype).maxexp - 3
        return numpy.ldexp(generator.normal(size=shape), generator.integers(-reach, reach, shape)).astype(dtype)
    limits = numpy.iinfo(dtype)
    return generator.integers(limits.min, min(limits.max, 2**63 - 1), shape, dtype=dtype, endpoint=True)


def cases():
    generator = numpy.random.default_rng(1)
    for dtype in [*DTYPES, *LOADS_AS]:
        matrix = random_array(generator, dtype, (3, 5))
        yield f"{dtype}-matrix", matrix
        yield f"{dtype}-swapped", matrix.astype(matrix.dtype.newbyteorder())
        yield f"{dtype}-fortran", numpy.asfortranarray(random_array(generator, dtype, (2, 3, 4)))
        yield f"{dtype}-scalar", matrix[0, 0, ...]
        yield f"{dtype}-empty", matrix[:0]
    yield "deep", numpy.asfortranarray(random_array(generator, "int32", (2, 1, 2, 3, 1, 2, 2, 2)))
    yield "long", random_array(generator, "float32", 1_200_001).astype(">f4")
    halves = numpy.arange(2**16, dtype="uint16").view("float16")
    yield "halves", halves[~numpy.isnan(halves)]


def as_loaded(array):
    return numpy.atleast_1d(array).astype(LOADS_AS.get(array.dtype.name, array.dtype.name))


def is_table(array):
    return array.ndim == 2 and array.size > 0


def write(folder):
    for number, (name, array) in enumerate(cases()):
        with open(folder / f"{name}.npy", "wb") as file:
            numpy.lib.format.write_array(file, array, version=(number % 3 + 1, 0))
        loaded = as_loaded(array)
        (folder / f"{name}.layout").write_text(" ".join(map(str, [loaded.dtype.name, *loaded.shape])))
        (folder / f"{name}.bytes").write_bytes(loaded.tobytes())
        if is_table(loaded):
            numpy.savetxt(folder / f"{name}.csv", loaded, fmt="%.18e" if loaded.dtype.kind == "f" else "%d")


def check(folder):
    count = 0
    for name, array in cases():
        loaded = as_loaded(array)
        numpy.testing.assert_array_equal(numpy.load(folder / f"{name}.saved.npy"), loaded, name, strict=True)
        if is_table(loaded):
            numpy.testing.assert_array_equal(numpy.load(folder / f"{name}.view.npy"), loaded.T[::-2], name, strict=True)
            from_text = numpy.loadtxt(folder / f"{name}.saved.csv", loaded.dtype, delimiter=",")
            numpy.testing.assert_array_equal(from_text, loaded, name, strict=True)
        count += 1
    print(count)


def write_refused(folder):
    dtypes = {"object": object, "complex": complex, "structured": "f4,i4", "text": "U3", "date": "datetime64[s]"}
    for name, dtype in dtypes.items():
        numpy.save(folder / name, numpy.zeros(2, dtype))
    numpy.save(folder / "deep", numpy.zeros([1] * 9))
    archive = io.BytesIO()
    numpy.savez(archive, numpy.zeros(2))
    (folder / "archive.npy").write_bytes(archive.getvalue())


if __name__ == "__main__":
    {"write": write, "check": check, "write-refused": write_refused}[sys.argv[1]](pathlib.Path(sys.argv[2]))
