"""SciPy's side of bench/rows/fft.lua."""

import numpy
import scipy.fft


def prepare(folder):
    re, im, our_re, our_im = (numpy.load(f"{folder}/{name}.npy") for name in ("re", "im", "our_re", "our_im"))
    signal = re + 1j * im
    if not im.any():
        signal = re

    def transform(workers):
        # One element, since the sum of a complex array is no answer.
        return lambda: scipy.fft.fftn(signal, workers=workers).flat[0].real

    def our_error():
        exact = scipy.fft.fftn(signal.astype(numpy.complex128))
        return numpy.linalg.norm(our_re + 1j * our_im - exact) / numpy.linalg.norm(exact)

    return {"one": transform(1), "all": transform(-1), "error": our_error}
