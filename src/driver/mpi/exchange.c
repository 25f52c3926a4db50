#include "driver/mpi/exchange.h"

#include "os/thread.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* MPI counts in ints, so a message goes in pieces. The last is always short, if need be empty, so ranks that
 * disagree about a size disagree about some piece. */
enum { PIECE_BYTES = 1 << 30 };

/* What each rank gives to the collective. A text that does not fit is broadcast afterwards. */
typedef struct Envelope {
    int64_t size; /* or HAS_ENDED */
    char text[120];
} Envelope;

enum { HAS_ENDED = -1 };

typedef struct MpiPiece {
    MpiHandle request;
    int expected; /* the bytes of a receive, or else -1 */
    int peer;
} MpiPiece;

typedef struct MpiMessage {
    char *bytes;
    size_t size;
    int peer;
    bool is_sent;
} MpiMessage;

struct MpiExchange {
    MpiWorld *world;
    MpiExchange *next;
    atomic_bool is_dropped;
    Envelope *envelopes; /* of a collective: each rank's, and then the one that this rank sends */
    MpiPiece *pieces;
    size_t posted, finished; /* of the pieces */
    size_t count;
    MpiMessage messages[];
};

static bool lack_memory(Error *error) {
    return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a message between ranks");
}

/* Gives false. */
static bool fail_for_good(MpiWorld *world, const Error *error) {
    world->has_failed = true;
    error_format(&world->failure, ERROR_GENERAL,
                 "this rank is out of step with the others since an earlier error: %.3000s", error->message);
    return false;
}

static bool check_world(const MpiWorld *world, Error *error) {
    return !world->has_failed || error_set(error, "%s", world->failure.message);
}

MpiExchange *mpi_exchange_new(MpiWorld *world, size_t count, Error *error) {
    if (!check_world(world, error))
        return NULL;
    MpiExchange *self = calloc(1, sizeof *self + count * sizeof *self->messages);
    if (!self) {
        (void)lack_memory(error);
        return NULL;
    }
    self->world = world;
    self->next = world->exchanges;
    return world->exchanges = self;
}

static bool add_message(MpiExchange *self, MpiMessage message, const void *bytes, Error *error) {
    message.bytes = malloc(message.size ? message.size : 1);
    if (!message.bytes)
        return lack_memory(error);
    if (bytes)
        memcpy(message.bytes, bytes, message.size);
    self->messages[self->count++] = message;
    return true;
}

bool mpi_exchange_add(MpiExchange *self, int peer, const void *bytes, size_t size, Error *error) {
    return add_message(self, (MpiMessage){.size = size, .peer = peer, .is_sent = bytes != NULL}, bytes,
                       error);
}

/* No earlier piece may be under way. */
static bool make_pieces(MpiExchange *self, Error *error) {
    size_t count = 1;
    for (size_t i = 0; i < self->count; i++)
        count += self->messages[i].size / PIECE_BYTES + 1;
    free(self->pieces);
    self->posted = self->finished = 0;
    self->pieces = calloc(count, sizeof *self->pieces);
    return self->pieces || lack_memory(error);
}

typedef enum Posting { POST_SEND, POST_RECEIVE, POST_BROADCAST } Posting;

static bool post_message(MpiExchange *self, const MpiMessage *message, Posting how, Error *error) {
    const MpiLibrary *library = &self->world->library;
    const MpiHandle comm = self->world->comm, byte = library->constants.byte;
    for (size_t at = 0; at <= message->size; at += PIECE_BYTES) {
        const int size = (int)(message->size - at < PIECE_BYTES ? message->size - at : PIECE_BYTES),
                  peer = message->peer;
        MpiPiece *piece = &self->pieces[self->posted];
        *piece = (MpiPiece){.expected = how == POST_RECEIVE ? size : -1, .peer = peer};
        char *bytes = message->bytes + at;
        const int status =
            how == POST_SEND      ? library->api.MPI_Isend(bytes, size, byte, peer, 0, comm, &piece->request)
            : how == POST_RECEIVE ? library->api.MPI_Irecv(bytes, size, byte, peer, 0, comm, &piece->request)
                                  : library->api.MPI_Ibcast(bytes, size, byte, peer, comm, &piece->request);
        if (!mpi_library_check(library, status, error))
            return false;
        self->posted++;
    }
    return true;
}

bool mpi_exchange_start(MpiExchange *self, Error *error) {
    if (!make_pieces(self, error))
        return false;
    for (size_t i = 0; i < self->count; i++) {
        if (!post_message(self, &self->messages[i], self->messages[i].is_sent ? POST_SEND : POST_RECEIVE,
                          error))
            return fail_for_good(self->world, error);
    }
    return true;
}

/* Goes past the pieces that have finished. Testing any request lets MPI work on all. */
static bool advance(MpiExchange *self, Error *error) {
    const MpiLibrary *library = &self->world->library;
    for (; self->finished < self->posted; self->finished++) {
        MpiPiece *piece = &self->pieces[self->finished];
        MpiStatus status;
        int is_done = 0, size = -1;
        if (!mpi_library_check(library, library->api.MPI_Test(&piece->request, &is_done, &status), error))
            return false;
        if (!is_done)
            break;
        if (piece->expected >= 0 &&
            (library->api.MPI_Get_count(&status, library->constants.byte, &size) != 0 ||
             size != piece->expected))
            return error_set(
                error, "rank %d has sent %d bytes where this one expects %d: the ranks have drifted apart",
                piece->peer + 1, size, piece->expected);
    }
    return true;
}

/* MPI's own waits spin, and so take the core from a rank that has work. Ours sleep once a rank is plainly
 * late, though never for more than a small part of the time that has passed. Large messages move only while
 * both ranks are testing, so a wait for those only yields. */
static void pause_after(const MpiWorld *world, Nanoseconds waited, bool may_sleep) {
    enum { SPIN_TIME = 50000, LONGEST_SLEEP = 2000000, LATE_IF_CROWDED = 500000, LATE = 50000000 };
    if (may_sleep && waited > (world->is_crowded ? LATE_IF_CROWDED : LATE))
        thread_sleep(waited / 64 < LONGEST_SLEEP ? waited / 64 : LONGEST_SLEEP);
    else if (world->is_crowded || waited > SPIN_TIME)
        thread_yield();
}

static bool await_pieces(MpiExchange *self, MpiInterrupt interrupt, bool may_sleep, Error *error) {
    enum { PATIENCE = 1000000 };
    for (const Nanoseconds start = clock_now(); advance(self, error);) {
        if (self->finished == self->posted)
            return true;
        const Nanoseconds waited = clock_now() - start;
        if (waited > PATIENCE && interrupt.is_pending && interrupt.is_pending(interrupt.host))
            return error_set_kind(error, ERROR_INTERRUPTED, "interrupted!");
        pause_after(self->world, waited, may_sleep);
    }
    return false;
}

bool mpi_exchange_wait(MpiExchange *self, MpiInterrupt interrupt, Error *error) {
    return check_world(self->world, error) &&
           (await_pieces(self, interrupt, false, error) || fail_for_good(self->world, error));
}

static bool swap_envelopes(MpiExchange *self, const Envelope *own, MpiInterrupt interrupt, Error *error) {
    const MpiWorld *world = self->world;
    const MpiLibrary *library = &world->library;
    const MpiHandle byte = library->constants.byte;
    self->envelopes = calloc((size_t)world->size + 1, sizeof *own);
    if (!self->envelopes || !make_pieces(self, error))
        return lack_memory(error);
    self->envelopes[world->size] = *own;
    self->pieces[0].expected = -1;
    const int status =
        library->api.MPI_Iallgather(&self->envelopes[world->size], sizeof *own, byte, self->envelopes,
                                    sizeof *own, byte, world->comm, &self->pieces[0].request);
    self->posted = status == 0;
    return mpi_library_check(library, status, error) && await_pieces(self, interrupt, true, error);
}

static bool open_envelopes(MpiExchange *self, const void *own, MpiInterrupt interrupt, Error *error) {
    const size_t room = sizeof self->envelopes->text;
    for (int rank = 0; rank < self->world->size; rank++) {
        const MpiMessage message = {.size = (size_t)self->envelopes[rank].size, .peer = rank};
        const void *known = rank == self->world->rank ? own
                            : message.size <= room    ? self->envelopes[rank].text
                                                      : NULL;
        if (!add_message(self, message, known, error))
            return false;
    }
    if (!make_pieces(self, error))
        return false;
    for (size_t i = 0; i < self->count; i++) {
        if (self->messages[i].size > room && !post_message(self, &self->messages[i], POST_BROADCAST, error))
            return false;
    }
    return await_pieces(self, interrupt, false, error);
}

bool mpi_exchange_gather(MpiExchange *self, const void *bytes, size_t size, MpiInterrupt interrupt,
                         Error *error) {
    MpiWorld *world = self->world;
    Envelope own = {.size = (int64_t)size};
    if (size <= sizeof own.text)
        memcpy(own.text, bytes, size);
    if (!swap_envelopes(self, &own, interrupt, error))
        return fail_for_good(world, error);
    for (int rank = 0; rank < world->size; rank++) {
        if (self->envelopes[rank].size == HAS_ENDED) {
            world->has_failed = world->has_parted = true;
            error_format(&world->failure, ERROR_GENERAL,
                         "rank %d has ended, but this one goes on: the ranks have drifted apart. "
                         "Every rank must make each call that reads, saves or computes an array",
                         rank + 1);
            return check_world(world, error);
        }
    }
    return open_envelopes(self, bytes, interrupt, error) || fail_for_good(world, error);
}

size_t mpi_exchange_count(const MpiExchange *self) {
    return self->count;
}

const char *mpi_exchange_received(const MpiExchange *self, size_t index, size_t *size) {
    *size = self->messages[index].size;
    return self->messages[index].is_sent ? NULL : self->messages[index].bytes;
}

void mpi_exchange_drop(MpiExchange *self) {
    if (self)
        self->is_dropped = true;
}

static void free_exchange(MpiExchange *self) {
    for (size_t i = 0; i < self->count; i++)
        free(self->messages[i].bytes);
    free(self->envelopes);
    free(self->pieces);
    free(self);
}

void mpi_exchanges_collect(MpiWorld *world) {
    for (MpiExchange **link = &world->exchanges; *link;) {
        MpiExchange *self = *link;
        const bool is_dropped = self->is_dropped;
        Error error;
        if (is_dropped && !world->has_failed && !advance(self, &error))
            (void)fail_for_good(world, &error);
        if (is_dropped && self->finished == self->posted) {
            *link = self->next;
            free_exchange(self);
        } else {
            link = &self->next;
        }
    }
}

/* MPI complains of a request that is left when it is finalized. */
static void withdraw_requests(const MpiWorld *world) {
    const MpiFunctions *api = &world->library.api;
    for (MpiExchange *self = world->exchanges; self; self = self->next) {
        for (size_t i = self->finished; i < self->posted; i++) {
            MpiStatus status;
            if (self->pieces[i].expected >= 0)
                (void)api->MPI_Cancel(&self->pieces[i].request);
            (void)api->MPI_Test(&self->pieces[i].request, &(int){0}, &status);
        }
    }
}

bool mpi_exchanges_end(MpiWorld *world) {
    if (!world->has_parted) {
        Error error;
        MpiExchange *self = mpi_exchange_new(world, 0, &error);
        if (!self || !swap_envelopes(self, &(Envelope){.size = HAS_ENDED}, (MpiInterrupt){0}, &error))
            return world->has_failed ? false : fail_for_good(world, &error);
    }
    withdraw_requests(world);
    world->has_failed = world->has_parted = true;
    error_format(&world->failure, ERROR_GENERAL, "MPI has been finalized");
    return true;
}
