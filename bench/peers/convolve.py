"""SciPy's side of bench/rows/convolve.lua."""

import numpy
import scipy.ndimage


def prepare(image_path, weights_path):
    image, weights = numpy.load(image_path), numpy.load(weights_path)
    return {"convolve": lambda: scipy.ndimage.convolve(image, weights, mode="constant")}
