"""Python's side of spec/formats/archives_spec.lua.

archives.py write|check FOLDER
"""

import pathlib
import sys
import zipfile

import exchange
import ml_dtypes
import numpy
import safetensors.numpy

METADATA = {'a "note"\n': "größe \\ \U0001f600 \x01"}
ODD_NAME = 'layer.0/größe 重み "\U0001f600"'
LOADS_AS = {"uint64": "int64"}


def npz_cases():
    return {**dict(exchange.cases()), ODD_NAME: numpy.arange(3)}


def safetensors_cases():
    """The package takes an array's memory as it is, whatever its order."""
    arrays = {name: array.astype(array.dtype.name, order="C") for name, array in npz_cases().items()}
    brains = numpy.arange(2**16, dtype="uint16")
    return {**arrays, "brains\0\t": brains[(brains & 0x7FFF) <= 0x7F80].view(ml_dtypes.bfloat16)}


def as_loaded(arrays):
    return {
        name: numpy.atleast_1d(array).astype(LOADS_AS.get(array.dtype.name, array.dtype.name), order="C")
        for name, array in arrays.items()
    }


def describe(path, arrays):
    with open(f"{path}.expected", "wb") as file:
        for name, array in sorted(as_loaded(arrays).items()):
            file.write(" ".join(map(str, [name, array.dtype.name, *array.shape])).encode() + b"\n" + array.tobytes())


def write(folder):
    numpy.savez_compressed(folder / "deflated.npz", **npz_cases())
    # This gives a small file the records of one with over 4 GiB.
    zipfile.ZIP64_LIMIT = zipfile.ZIP_FILECOUNT_LIMIT = 1
    numpy.savez(folder / "stored.npz", **npz_cases())
    safetensors.numpy.save_file(safetensors_cases(), folder / "model.safetensors", METADATA)
    describe(folder / "deflated.npz", npz_cases())
    describe(folder / "stored.npz", npz_cases())
    describe(folder / "model.safetensors", safetensors_cases())


def check(folder):
    count = 0
    for name, method in {"stored": zipfile.ZIP_STORED, "deflated": zipfile.ZIP_DEFLATED}.items():
        expected = as_loaded(npz_cases())
        with numpy.load(folder / f"saved-{name}.npz") as saved:
            assert sorted(saved) == sorted(expected)
            assert {entry.compress_type for entry in saved.zip.infolist()} == {method}
            for key, array in expected.items():
                numpy.testing.assert_array_equal(saved[key], array, key, strict=True)
        count += 1
    expected = safetensors.numpy.save(as_loaded(safetensors_cases()), METADATA)
    assert (folder / "saved-model.safetensors").read_bytes() == expected
    print(count + 1)


{"write": write, "check": check}[sys.argv[1]](pathlib.Path(sys.argv[2]))
