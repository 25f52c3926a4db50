/* As much of JSON as the header of a .safetensors file needs. The caller knows what comes next, and asks for
 * it, so no tree is built. */
#ifndef LUA_GPU_FORMATS_SAFETENSORS_JSON_H
#define LUA_GPU_FORMATS_SAFETENSORS_JSON_H

#include "formats/format.h"

/* The text ends with a zero. Strings are decoded in place. */
typedef struct JsonParser {
    char *text, *at;
    Error *error;
} JsonParser;

bool json_expected(const JsonParser *parser, const char *what);
/* Passes blanks, and then `word` if that is next. */
bool json_take(JsonParser *parser, const char *word);

bool json_string(JsonParser *parser, String *string);
/* An integer from 0 up. One that is too large for any file stops growing. */
bool json_size(JsonParser *parser, int64_t *size);
/* Passes any value. */
bool json_skip(JsonParser *parser);

/* These call a function for each value of an object or a list, which must pass that value. */
bool json_object(JsonParser *parser, bool (*member)(JsonParser *parser, String key, void *context),
                 void *context);
bool json_list(JsonParser *parser, bool (*item)(JsonParser *parser, void *context), void *context);

/* The caller looks for write errors. */
void json_write_string(FILE *file, String string);

#endif
