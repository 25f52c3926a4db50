/* The part of MPI that we call, declared so that one build serves MPICH, Open MPI and the standard ABI. */
#ifndef LUA_GPU_DRIVER_MPI_MPI_API_H
#define LUA_GPU_DRIVER_MPI_MPI_API_H

#include <stddef.h>
#include <stdint.h>

/* An int to MPICH, and a pointer to the others. Either travels in one register, and an int is the first half
 * of a pointer on the little-endian processors that we run on. So a handle that MPI fills in starts as 0. */
typedef uintptr_t MpiHandle;

/* Room for any library's MPI_Status, which only MPI_Get_count reads. */
typedef struct MpiStatus {
    _Alignas(max_align_t) unsigned char room[64];
} MpiStatus;

/* These are at least any library's MPI_MAX_PROCESSOR_NAME and MPI_MAX_ERROR_STRING. */
enum { MPI_NAME_ROOM = 1024, MPI_ERROR_ROOM = 1024 };

typedef int (*MpiCopyCallback)(MpiHandle, int, void *, void *, void *, int *);
typedef int (*MpiDeleteCallback)(MpiHandle, int, void *, void *);

/* Each gives 0 for success. */
#define MPI_FUNCTIONS(X)                                                                                   \
    X(int, MPI_Initialized, (int *))                                                                       \
    X(int, MPI_Finalized, (int *))                                                                         \
    X(int, MPI_Init_thread, (int *, char ***, int, int *))                                                 \
    X(int, MPI_Finalize, (void))                                                                           \
    X(int, MPI_Abort, (MpiHandle, int))                                                                    \
    X(int, MPI_Error_string, (int, char *, int *))                                                         \
    X(int, MPI_Get_processor_name, (char *, int *))                                                        \
    X(int, MPI_Comm_dup, (MpiHandle, MpiHandle *))                                                         \
    X(int, MPI_Comm_free, (MpiHandle *))                                                                   \
    X(int, MPI_Comm_rank, (MpiHandle, int *))                                                              \
    X(int, MPI_Comm_size, (MpiHandle, int *))                                                              \
    X(int, MPI_Comm_set_errhandler, (MpiHandle, MpiHandle))                                                \
    X(int, MPI_Comm_create_keyval, (MpiCopyCallback, MpiDeleteCallback, int *, void *))                    \
    X(int, MPI_Comm_set_attr, (MpiHandle, int, void *))                                                    \
    X(int, MPI_Isend, (const void *, int, MpiHandle, int, int, MpiHandle, MpiHandle *))                    \
    X(int, MPI_Irecv, (void *, int, MpiHandle, int, int, MpiHandle, MpiHandle *))                          \
    X(int, MPI_Ibcast, (void *, int, MpiHandle, int, MpiHandle, MpiHandle *))                              \
    X(int, MPI_Iallgather, (const void *, int, MpiHandle, void *, int, MpiHandle, MpiHandle, MpiHandle *)) \
    X(int, MPI_Test, (MpiHandle *, int *, MpiStatus *))                                                    \
    X(int, MPI_Cancel, (MpiHandle *))                                                                      \
    X(int, MPI_Get_count, (const MpiStatus *, MpiHandle, int *))

#endif
