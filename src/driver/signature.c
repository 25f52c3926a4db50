#include "driver/signature.h"

#include <stdlib.h>
#include <string.h>

RealSignature *signatures_add(Signatures *signatures, const char *name, size_t length, Error *error) {
    RealSignature *items = realloc(signatures->items, ((size_t)signatures->count + 1) * sizeof *items);
    if (!items) {
        error_format(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
        return NULL;
    }
    signatures->items = items;
    RealSignature *signature = memset(&items[signatures->count++], 0, sizeof *signature);
    memcpy(signature->name, name, length < KERNEL_NAME_SIZE ? length : KERNEL_NAME_SIZE - 1);
    return signature;
}

const RealSignature *signatures_find(const Signatures *signatures, const char *name) {
    for (int i = 0; i < signatures->count; i++) {
        if (strcmp(signatures->items[i].name, name) == 0)
            return &signatures->items[i];
    }
    return NULL;
}

void signatures_free(Signatures *signatures) {
    free(signatures->items);
    *signatures = (Signatures){0};
}

bool signatures_attach(const Signatures *signatures, void **bytes, size_t *size) {
    const size_t added = (size_t)signatures->count * sizeof(RealSignature);
    char *longer = realloc(*bytes, *size + added + sizeof signatures->count);
    if (!longer)
        return false;
    memcpy(longer + *size, signatures->items, added);
    memcpy(longer + *size + added, &signatures->count, sizeof signatures->count);
    *bytes = longer;
    *size += added + sizeof signatures->count;
    return true;
}

bool signatures_detach(Signatures *signatures, const void *bytes, size_t *size) {
    int count = 0;
    if (*size < sizeof count)
        return false;
    *size -= sizeof count;
    memcpy(&count, (const char *)bytes + *size, sizeof count);
    if (count < 1 || (size_t)count > *size / sizeof(RealSignature))
        return false;
    const size_t added = (size_t)count * sizeof(RealSignature);
    *size -= added;
    signatures->items = malloc(added);
    if (!signatures->items)
        return false;
    memcpy(signatures->items, (const char *)bytes + *size, added);
    signatures->count = count;
    return true;
}

static bool is_lane_count(const char *text) {
    return strcmp(text, "16") == 0 || (text[0] && strchr("2348", text[0]) && !text[1]);
}

/* No dtype is an unsigned 64-bit integer, so `int64` stands for its bits. */
bool parameter_set_type(RealParameter *parameter, const char *name) {
    static const struct {
        const char *name;
        DType dtype;
    } TYPES[] = {
        {"float", DTYPE_FLOAT32}, {"double", DTYPE_FLOAT64}, {"char", DTYPE_INT8}, {"uchar", DTYPE_UINT8},
        {"short", DTYPE_INT16},   {"ushort", DTYPE_UINT16},  {"int", DTYPE_INT32}, {"uint", DTYPE_UINT32},
        {"long", DTYPE_INT64},    {"ulong", DTYPE_INT64},    {"bool", DTYPE_BOOL}, {"half", DTYPE_NONE},
        {"void", DTYPE_NONE},     {"struct", DTYPE_NONE},
    };
    for (size_t i = 0; i < sizeof TYPES / sizeof *TYPES; i++) {
        const size_t length = strlen(TYPES[i].name);
        if (strncmp(name, TYPES[i].name, length) != 0 || (name[length] && !is_lane_count(name + length)))
            continue;
        parameter->dtype = (uint8_t)TYPES[i].dtype;
        if (parameter->kind == PARAMETER_VALUE && (name[length] || TYPES[i].dtype == DTYPE_NONE))
            parameter->kind = PARAMETER_OTHER;
        return true;
    }
    return false;
}
