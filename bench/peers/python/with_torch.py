"""PyTorch, on a GPU: its own operation where a row is one, and else whole-array arithmetic under `torch.compile`.

It has no loop for each element, and no arithmetic on unsigned words, so `mandelbrot` and `hashing` are absent.
"""

from types import SimpleNamespace

import constants
import formulas
import numpy
import torch

VERSION = torch.__version__
torch.set_default_device("cuda")
xp = SimpleNamespace(
    **{name: getattr(torch, name) for name in ("abs", "cos", "exp", "log", "sqrt", "where", "arange", "meshgrid")},
    **{name: getattr(torch, name) for name in ("floor", "full_like", "zeros_like", "ones_like", "int32")},
    full=lambda shape, value, dtype: torch.full(shape, value, dtype=dtype),
    maximum=torch.clamp_min,
    uint16=torch.int16,
    uint8=torch.uint8,
    astype=torch.Tensor.to,
)


def upload(array):
    return torch.from_numpy(array).cuda()


def download(result):
    return result.cpu().numpy()


def wait(_results):
    torch.cuda.synchronize()


def compiled(function, *inputs):
    torch.cuda.empty_cache()
    fused = torch.compile(function, dynamic=False, fullgraph=True)
    return lambda: fused(*inputs)


def compiled_into_interior(out, rank, function, values):
    def run(out, values):
        out[(slice(1, -1),) * rank] = function(values)

    return compiled(run, out, values)


def saxpy(_real, x, y, z):
    return lambda: [torch.add(y, x, alpha=constants.SCALE, out=z)]


def blackscholes(_real, spot, strike, years, _calls, _puts):
    return compiled(lambda *inputs: formulas.blackscholes(xp, *inputs), spot, strike, years)


def nbody(_real, x, y, z, mass, *_accelerations):
    return compiled(lambda *inputs: formulas.nbody(xp, *inputs), x, y, z, mass)


def stencil2d(_real, u, out):
    return compiled_into_interior(out, 2, formulas.stencil2d, u)


def stencil3d(_real, u, out):
    return compiled_into_interior(out, 3, formulas.stencil3d, u)


def blur(_real, image, out):
    return compiled_into_interior(out, 2, lambda image: formulas.blur(xp, image), image)


def raytracer(_real, spheres, out):
    size = len(out)
    return compiled(lambda spheres: [formulas.raytracer(xp, spheres, size)], spheres)


def noise(_real, order, heights, out):
    size = len(out)
    return compiled(lambda *tables: [formulas.noise(xp, *tables, size)], order, heights)


def montecarlo(real, paths, _out):
    count, dtype = int(paths[0]), getattr(torch, numpy.dtype(real).name)
    return compiled(lambda: [formulas.payoff(xp, *(torch.rand(count, dtype=dtype) for _ in range(2))).mean()])


def histogram(_real, values, _out):
    return lambda: [torch.histc(values, constants.BINS, 0, 1)]


def total(_real, values, _out):
    return lambda: [values.sum()]


def scan(_real, values, _out):
    return lambda: [values.cumsum(0)]


def sort(_real, values, _out):
    """It always finds the positions too."""
    return lambda: [values.sort().values]


def copy(_real, values, out):
    return lambda: [out.copy_(values)]


def greatest(_real, values, _out):
    return lambda: [values.max()]


def dot(_real, a, b, _out):
    return lambda: [a.dot(b)]


def product(_real, a, b, _out):
    return lambda: [a @ b]


def argsort(_real, keys, _out):
    return lambda: [keys.argsort(stable=True)]
