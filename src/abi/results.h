/* How the arrays that a kernel writes make up the values that its function returns. For `return {r, g, b}`
 * there is one part, an array with a last dimension of 3. For `return {at = v, hit = true}` there is a
 * record, and after it a part for each field. */
#ifndef LUA_GPU_ABI_RESULTS_H
#define LUA_GPU_ABI_RESULTS_H

#include "base/dtype.h"
#include "base/text.h"

typedef enum PartKind {
    PART_ARRAY,   /* the next of the kernel's results */
    PART_RECORD,  /* its fields follow, each ahead of those within it */
    PART_STRING,  /* a field that is the same in every record */
    PART_CAPTURE, /* likewise: a function */
    PART_CLASS,   /* likewise: a table that is, or holds, the record's metatable */
} PartKind;

typedef struct ResultPart {
    PartKind kind;
    String field; /* its key in its record; without bytes, the key is the integer */
    int64_t key;
    int field_count;
    int capture; /* also a record's metatable, or -1 if it has none */
    int ctype;   /* the id of the C type that a record is, or 0 for a table */
    String string;
    int rank; /* of the lists that become an array's last dimensions */
    int64_t shape[MAX_RANK];
} ResultPart;

/* It is empty where the function returns only numbers and booleans. */
typedef LIST(ResultPart) ResultParts;

#endif
