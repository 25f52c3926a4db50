#ifndef LUA_GPU_COMPILER_FRONT_RESULTS_H
#define LUA_GPU_COMPILER_FRONT_RESULTS_H

#include "compiler/front/translator.h"

/* Settles the join, whose block has been left, and stores its values at the element's indices. */
void store_results(Translator *translator, const Join *returns, Node *const *element,
                   Translation *translation);

#endif
