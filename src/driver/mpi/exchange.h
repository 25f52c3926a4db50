/* Messages between ranks. MPI reads and writes only memory that an exchange owns, and that memory stays until
 * MPI has done with it, whatever becomes of the caller. */
#ifndef LUA_GPU_DRIVER_MPI_EXCHANGE_H
#define LUA_GPU_DRIVER_MPI_EXCHANGE_H

#include "driver/mpi/library.h"

typedef struct MpiExchange MpiExchange;

typedef struct MpiWorld {
    MpiLibrary library;
    MpiHandle comm; /* our own duplicate of MPI_COMM_WORLD */
    int rank, size;
    char machine[MPI_NAME_ROOM];
    bool is_crowded;        /* this machine has more ranks than cores */
    MpiExchange *exchanges; /* all that have not been freed */
    /* After a failure this rank is out of step with the others, so every later call repeats it. */
    bool has_failed;
    bool has_parted; /* the failure is that some rank has ended, which all ranks know */
    Error failure;
} MpiWorld;

/* Ends a wait for Ctrl-C. The function is NULL for a host that cannot be interrupted. */
typedef struct MpiInterrupt {
    bool (*is_pending)(void *host);
    void *host;
} MpiInterrupt;

/* Makes an exchange with room for `count` messages. */
MpiExchange *mpi_exchange_new(MpiWorld *world, size_t count, Error *error);
/* Adds a message: a copy of `bytes` to send, or room to receive into if that is NULL. */
bool mpi_exchange_add(MpiExchange *self, int peer, const void *bytes, size_t size, Error *error);
/* Posts them all, without waiting. Those between two ranks match in the order of their posting. */
bool mpi_exchange_start(MpiExchange *self, Error *error);
bool mpi_exchange_wait(MpiExchange *self, MpiInterrupt interrupt, Error *error);

/* Does a whole collective in an exchange that has room for a message from each rank, and none yet. It is the
 * only collective, so ranks meet in it wherever they are in their scripts. */
bool mpi_exchange_gather(MpiExchange *self, const void *bytes, size_t size, MpiInterrupt interrupt,
                         Error *error);

size_t mpi_exchange_count(const MpiExchange *self);
/* The bytes of a message that has been received, or NULL for one that was sent. */
const char *mpi_exchange_received(const MpiExchange *self, size_t index, size_t *size);

/* Lets go of an exchange, finished or not. Any thread may call it, and at any time. */
void mpi_exchange_drop(MpiExchange *self);
/* Frees those that have been dropped and have finished. */
void mpi_exchanges_collect(MpiWorld *world);
/* Tells the ranks that go on that this one has ended, and waits until each has heard it. Gives false if this
 * rank is out of step, so that only an abort can end the job. */
bool mpi_exchanges_end(MpiWorld *world);

#endif
