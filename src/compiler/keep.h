/* Copies what outlives a translation out of the compiler's scratch memory. */
#ifndef LUA_GPU_COMPILER_KEEP_H
#define LUA_GPU_COMPILER_KEEP_H

#include "compiler/compile.h"

/* `name` may be NULL. It fails as the translation's own arena does. */
void keep_compiled(Compiled *compiled, const Source *source, const Translation *translation,
                   const Races *races, const char *name);
/* Follows that. */
void keep_adjoint(Compiled *compiled, const Adjoint *adjoint);
void keep_footprint(Compiled *compiled, const Footprint *footprint);

#endif
