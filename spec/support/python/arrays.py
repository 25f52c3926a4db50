"""Writes cases for spec/full/arrays_spec.lua into a folder: arrays, and what NumPy makes of them.

It prints a line for each case, with its number, its input, its number of results and a Lua expression of `a`.
"""

import sys
import warnings

import numpy

NAN, INF = numpy.nan, numpy.inf


def softmax(x, axis):
    powers = numpy.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def topk(a, k, axis, largest):
    """Stable, with NaN as the greatest. Ranks stand in for the values, which may have no negative."""
    ranks = numpy.searchsorted(numpy.unique(a), a)
    order = numpy.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
    return numpy.take_along_axis(a, order, axis), order + 1


def unique(a):
    values, inverse, counts = numpy.unique(a, return_inverse=True, return_counts=True)
    return values, inverse.reshape(a.shape) + 1, counts


def extremes(a, function):
    target = a[0, :3].copy()
    function.at(target, numpy.arange(a.shape[1]) % 3, a[1])
    return target


def masked(a):
    changed = a.copy()
    changed[a > a[::-1]] = a[0, 0, 0]
    return changed


def cases_of_any_dtype(a):
    yield "a:permute({3, 1, 2}):reshape({-1, 5})", a.transpose(2, 0, 1).reshape(-1, 5)
    yield "a[{{}, {2, 2}}]:broadcast_to({2, 4, 3, 6})", numpy.broadcast_to(a[:, 1:2], (2, 4, 3, 6))
    yield "a:roll({-9, 2}, {1, -1})", numpy.roll(a, (-9, 2), (0, -1))
    yield (
        "a:tril(-1), a:triu(2), a[2]:diag(1), a[1][1]:diag(-2)",
        (
            numpy.tril(a, -1),
            numpy.triu(a, 2),
            numpy.diag(a[1], 1),
            numpy.diag(a[0, 0], -2),
        ),
    )
    for mode in ("constant", "edge", "reflect", "symmetric", "wrap"):
        widths = ((9, 0), (0, 0), (2, 13))
        yield f'a:pad({{{{9, 0}}, {{}}, {{2, 13}}}}, {{mode = "{mode}"}})', numpy.pad(a, widths, mode)
    yield "a:sort(1), a:argsort(-2)", (numpy.sort(a, 0), numpy.argsort(a, 1, kind="stable") + 1)
    yield "a:topk(3, 2)", topk(a, 3, 1, True)
    yield "a:topk(1, {largest = false})", topk(a, 1, 2, False)
    yield "a:unique({return_inverse = true, return_counts = true})", unique(a)
    yield "a:nonzero()", tuple(indices + 1 for indices in a.nonzero())
    yield "a[a:gt(a[1])], a[a:any(3)]", (a[a > a[0]], a[a.any(2)])
    yield "assigned(a:clone(), a:gt(a[{{-1, 1, -1}}]), a[{1, 1, {1, 1}}])", masked(a)
    right = numpy.searchsorted(numpy.sort(a[0], None), a, "right") + 1
    yield 'a[1]:reshape(-1):sort():searchsorted(a, {side = "right"})', right
    yield "a:max({dim = {1, 3}}), a:all({dim = {1, 2}})", (a.max((0, 2)), a.all((0, 1)))
    yield "a:isclose(a[1], {atol = 1, equal_nan = true})", numpy.isclose(1.0 * a, 1.0 * a[0], atol=1, equal_nan=True)


def cases_of_numbers(a):
    x = a.astype(numpy.float64)
    yield "a:var({dim = {1, 3}, correction = 1}), a:std(-1)", (x.var((0, 2), ddof=1), x.std(-1))
    yield "a:mean({dim = {2, 3}, keepdim = true})", x.mean((1, 2), keepdims=True)
    yield "a:median({dim = {1, 3}}), a:median(-1)", (numpy.median(x, (0, 2)), numpy.median(x, -1))
    yield (
        'a:quantile({0.375, 0.625}, {dim = 2, interpolation = "nearest"})',
        numpy.quantile(a, (0.375, 0.625), 1, method="nearest"),
    )
    if not numpy.isinf(x).any():  # NumPy interpolates an infinity to NaN.
        yield "a:quantile({0, 0.1, 0.7, 1}, 1)", numpy.quantile(x, (0, 0.1, 0.7, 1), 0)
    if a.dtype != numpy.int64:
        yield "a:sum({dim = {1, 3}}), a:prod({dim = {1, 3}}):ne(0)", (x.sum((0, 2)), x.prod((0, 2)) != 0)
        yield (
            "a:softmax(), a:softmax(2), a:logsumexp(-1), a:logsumexp({dim = {1, 3}})",
            (
                softmax(x, -1),
                softmax(x, 1),
                numpy.logaddexp.reduce(x, -1),
                numpy.logaddexp.reduce(x, (0, 2)),
            ),
        )
    for name, function in (("min", numpy.minimum), ("max", numpy.maximum)):
        yield f'a[{{1, {{1, 3}}}}]:clone():scatter({{1, 2, 3, 1, 2}}, a[2], "{name}")', extremes(a, function)


def cases_of_long_rows(a):
    for k in (2, 40):
        yield f"a:topk({k})", topk(a, k, 1, True)
        yield f"a:transpose():topk({k}, {{dim = 1, largest = false}})", topk(a.T, k, 0, False)
    if a.dtype == numpy.float32:
        yield "a:softmax(), a[{{}, {1, 3000}}]:softmax()", (softmax(1.0 * a, 1), softmax(1.0 * a[:, :3000], 1))


def samples(random, shape):
    whole = random.integers(-4, 5, shape)
    special = whole / 4
    for value in (NAN, INF, -INF, -0.0):
        special.flat[random.integers(0, special.size, 2)] = value
    if len(shape) == 2:
        # All but the end of a row is NaN, so that its least elements include an infinity.
        special[1, :-3], special[1, -3:] = NAN, (INF, 1, INF)
    yield from (special.astype(numpy.float32), random.normal(size=shape), (whole + 4).astype(numpy.uint8))
    yield from (special.astype(numpy.float16), numpy.where(whole > 0, 2**62, -(2**61)) + whole, whole > 2)


def main():
    warnings.simplefilter("ignore")
    folder, random, count = sys.argv[1], numpy.random.default_rng(1), 0
    for shape in ((4, 5, 6), (3, 10007)):
        for a in samples(random, shape):
            name = f"{a.dtype}-{a.ndim}"
            numpy.save(f"{folder}/{name}.npy", a)
            cases = [*cases_of_long_rows(a)] if a.ndim == 2 else [*cases_of_any_dtype(a)]
            cases += cases_of_numbers(a) if a.ndim == 3 and a.dtype != bool else []
            for expression, expected in cases:
                results, count = expected if isinstance(expected, tuple) else (expected,), count + 1
                for place, result in enumerate(results, 1):
                    numpy.save(f"{folder}/{count}.{place}.npy", numpy.ascontiguousarray(result))
                print(count, name, len(results), expression)


main()
