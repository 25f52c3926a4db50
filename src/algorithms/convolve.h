/* Convolution as in scipy.ndimage: the weights are flipped, and the one at size / 2, from 0, is the centre.
 */
#ifndef LUA_GPU_ALGORITHMS_CONVOLVE_H
#define LUA_GPU_ALGORITHMS_CONVOLVE_H

#include "exec/array.h"

/* This must match kernels/library/convolve.cl. */
typedef enum Border { BORDER_ZERO, BORDER_CLAMP, BORDER_WRAP, BORDER_COUNT } Border;

/* The weights have one or two dimensions, and the source as many or one more, its channels. Neither is empty.
 */

/* Whether the source can be read where it lies. A contiguous one can. */
bool convolve_reads_directly(const Array *source, const Array *weights);
/* The result is contiguous, with the source's shape and the weights' dtype, which is a float or int64. */
bool convolve_launch(Array *result, const Array *source, const Array *weights, Border border,
                     bool prefers_cpu, Error *error);

#endif
