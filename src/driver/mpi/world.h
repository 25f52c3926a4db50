/* This process's part in an MPI job, which lasts until the process exits. */
#ifndef LUA_GPU_DRIVER_MPI_WORLD_H
#define LUA_GPU_DRIVER_MPI_WORLD_H

#include "driver/mpi/exchange.h"

/* The first call is a collective, and starts MPI unless the host has. Only the thread that made it gets the
 * world again. */
MpiWorld *mpi_world_get(Error *error);

#endif
