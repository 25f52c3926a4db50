/* The types that users declare for parameters: "float32", "float32[][]", "const int32[]". */
#ifndef LUA_GPU_BASE_TYPE_NAME_H
#define LUA_GPU_BASE_TYPE_NAME_H

#include "base/dtype.h"

typedef struct TypeName {
    DType dtype;
    int rank; /* 0 for a single value; at most MAX_RANK */
    bool is_const;
} TypeName;

/* Reads the type at the start of `text`, and gives what follows it and any spaces: "x" for "float32 x", ""
 * for a type alone. NULL if the text does not start with a type. */
const char *type_name_parse(const char *text, TypeName *type);

typedef struct TypeNameText {
    char text[16 + 2 * MAX_RANK];
} TypeNameText;

TypeNameText type_name_text(TypeName type);

#endif
