/* What a compiler tells about the kernels of a hand-written source. Plain data: the disk cache keeps it. */
#ifndef LUA_GPU_DRIVER_SIGNATURE_H
#define LUA_GPU_DRIVER_SIGNATURE_H

#include "base/dtype.h"
#include "base/error.h"

#include <stddef.h>

enum { DRIVER_MAX_ARGUMENTS = 256, KERNEL_NAME_SIZE = 256 };

typedef enum ParameterKind {
    PARAMETER_UNKNOWN, /* the compiler would not say */
    PARAMETER_VALUE,
    PARAMETER_POINTER,
    PARAMETER_SHARED, /* a pointer to memory that the launch would have to size */
    PARAMETER_OTHER,  /* a struct, a vector or an image, by value */
} ParameterKind;

typedef struct RealParameter {
    uint8_t kind;
    uint8_t
        dtype; /* of the value, or of the elements or lanes pointed to; DTYPE_NONE if it is none of ours */
    uint16_t size; /* of the argument; 0 if that is not known */
} RealParameter;

typedef struct RealSignature {
    char name[KERNEL_NAME_SIZE];
    uint64_t shared_bytes; /* 0 where the compiler itself enforces the limit */
    bool has_unsized_shared;
    int count; /* may pass DRIVER_MAX_ARGUMENTS, though no more parameters than that are described */
    RealParameter parameters[DRIVER_MAX_ARGUMENTS];
} RealSignature;

typedef struct Signatures {
    RealSignature *items; /* from malloc */
    int count;
} Signatures;

/* Appends one with no parameters. A name that is too long is cut, and then matches no entry point. */
RealSignature *signatures_add(Signatures *signatures, const char *name, size_t length, Error *error);
const RealSignature *signatures_find(const Signatures *signatures, const char *name);
void signatures_free(Signatures *signatures);

/* A compiled binary need not answer what its source did, so the answers travel at its end. Attaching moves
 * `*bytes`, which is from malloc. Detaching takes their size off `*size`. */
bool signatures_attach(const Signatures *signatures, void **bytes, size_t *size);
bool signatures_detach(Signatures *signatures, const void *bytes, size_t *size);

/* Sets `dtype` from OpenCL C's name of the value or of what is pointed to: "uint", "float4". False for any
 * other name. `kind` is set already. */
bool parameter_set_type(RealParameter *parameter, const char *name);

#endif
