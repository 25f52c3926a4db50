#ifndef LUA_GPU_COMPILER_OPT_HALVES_H
#define LUA_GPU_COMPILER_OPT_HALVES_H

#include "compiler/ir/ir.h"

/* Makes arrays of uint16 out of those of float16 and bfloat16, with a conversion at each access. It changes
 * the module's arrays, so no earlier function may be used afterwards. NULL if the kernel has no halves. */
Function *lower_halves(Function *function);

#endif
