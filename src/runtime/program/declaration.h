/* Holding the types that a user declared for a hand-written kernel against those that it really has. */
#ifndef LUA_GPU_RUNTIME_PROGRAM_DECLARATION_H
#define LUA_GPU_RUNTIME_PROGRAM_DECLARATION_H

#include "base/type_name.h"
#include "runtime/program/program.h"

/* This also refuses a kernel that no launch on this device could run. */
bool declaration_check(const Program *program, const TypeName *types, int count, Error *error);

/* The dtype that a value really has, which may differ from the declared one in sign; or DTYPE_NONE. */
DType declaration_real_dtype(const Program *program, int position);

#endif
