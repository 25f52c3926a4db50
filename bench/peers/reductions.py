"""NumPy's and PyOpenCL's side of bench/rows/reductions.lua."""

import numpy

PERIOD = 4096


def opencl_sum(values, device_name):
    import pyopencl
    import pyopencl.array

    devices = [device for platform in pyopencl.get_platforms() for device in platform.get_devices()]
    device = next(device for device in devices if device.name.strip() == device_name)
    on_device = pyopencl.array.to_device(pyopencl.CommandQueue(pyopencl.Context([device])), values)
    return lambda: pyopencl.array.sum(on_device).get()


def prepare(count, device_name=None):
    positions = numpy.arange(1, int(count) + 1)
    a, b, c = ((positions * step % PERIOD / PERIOD).astype(numpy.float32) for step in (1237, 2741, 389))
    works = {
        "fused": lambda: numpy.exp(a * b + c).sum(),
        "sum": a.sum,
        "max": a.max,
        "dot": lambda: a.dot(b),
        "cumsum": lambda: a.cumsum()[-1],
    }
    if device_name:
        works["opencl"] = opencl_sum(a, device_name)
    return works
