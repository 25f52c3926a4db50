/* This folder moves bytes between the processes of one MPI job. library.c finds the MPI that is installed,
 * exchange.c sends and receives, and world.c starts and ends this process's part in the job. Ranks count from
 * 0 here, and from 1 in messages. */
#ifndef LUA_GPU_DRIVER_MPI_LIBRARY_H
#define LUA_GPU_DRIVER_MPI_LIBRARY_H

#include "driver/mpi/mpi_api.h"
#include "os/file.h"
#include "os/library.h"

typedef struct MpiFunctions {
    MPI_FUNCTIONS(LIBRARY_MEMBER)
} MpiFunctions;

/* What mpi.h would define, which differs with the ABI. */
typedef struct MpiConstants {
    MpiHandle comm_world, comm_self, byte, errors_return;
    int thread_serialized;
} MpiConstants;

typedef struct MpiLibrary {
    MpiFunctions api;
    MpiConstants constants;
    char name[PATH_SIZE];
} MpiLibrary;

/* Opens the host's own MPI, or that of LUA_GPU_MPI, or the one that suits the launcher. */
bool mpi_library_open(MpiLibrary *library, Error *error);
/* Fails if the library sees a world of one although the launcher has started more. */
bool mpi_library_check_size(const MpiLibrary *library, int size, Error *error);
/* Fails with the library's words, unless the status is 0. */
bool mpi_library_check(const MpiLibrary *library, int status, Error *error);

#endif
