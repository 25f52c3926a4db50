/* core.mpi, which lua/gpu/group/mpi.lua makes a transport of. */
#include "bind/api/parts.h"
#include "driver/mpi/world.h"
#include "driver/native/native.h"
#include "os/machine.h"
#include "os/process.h"

#include <limits.h>
#include <stdio.h>

#define PENDING_CLASS "gpu.PendingMessages"

typedef struct PendingMessages {
    MpiExchange *exchange; /* NULL once its messages have been taken */
} PendingMessages;

static MpiWorld *check_world(lua_State *L) {
    Error error;
    MpiWorld *world = mpi_world_get(&error);
    if (!world)
        state_raise(L, &error);
    return world;
}

static MpiInterrupt interrupt_of(lua_State *L) {
    const InterruptSource *source = &state_get(L)->devices.interrupts;
    return (MpiInterrupt){.is_pending = source->is_pending, .host = source->host};
}

static int drop_pending(lua_State *L) {
    PendingMessages *pending = luaL_checkudata(L, 1, PENDING_CLASS);
    mpi_exchange_drop(pending->exchange);
    pending->exchange = NULL;
    return 0;
}

static PendingMessages *push_pending(lua_State *L, MpiWorld *world, size_t count) {
    PendingMessages *pending = compat_new_userdata(L, sizeof *pending);
    pending->exchange = NULL;
    state_set_finalizer(L, PENDING_CLASS, drop_pending);
    mpi_exchanges_collect(world);
    Error error;
    pending->exchange = mpi_exchange_new(world, count, &error);
    if (!pending->exchange)
        state_raise(L, &error);
    return pending;
}

/* Pushes the list of what has been received, and frees the exchange. */
static int take_messages(lua_State *L, MpiWorld *world, PendingMessages *pending) {
    lua_newtable(L);
    int taken = 0;
    for (size_t i = 0, size = 0; i < mpi_exchange_count(pending->exchange); i++) {
        const char *bytes = mpi_exchange_received(pending->exchange, i, &size);
        if (bytes) {
            lua_pushlstring(L, bytes, size);
            lua_rawseti(L, -2, ++taken);
        }
    }
    mpi_exchange_drop(pending->exchange);
    pending->exchange = NULL;
    mpi_exchanges_collect(world);
    return 1;
}

static const char *check_bytes(lua_State *L, int index, size_t *size) {
    if (lua_type(L, index) != LUA_TSTRING)
        check_fail(L, "a message must be a string, got %s", check_describe(L, index).text);
    return lua_tolstring(L, index, size);
}

static int open_world(lua_State *L) {
    const MpiWorld *world = check_world(L);
    lua_pushinteger(L, world->rank + 1);
    lua_pushinteger(L, world->size);
    lua_pushstring(L, world->machine);
    return 3;
}

static int allgather(lua_State *L) {
    size_t size = 0;
    const char *bytes = check_bytes(L, 1, &size);
    MpiWorld *world = check_world(L);
    PendingMessages *pending = push_pending(L, world, (size_t)world->size);
    Error error;
    if (!mpi_exchange_gather(pending->exchange, bytes, size, interrupt_of(L), &error))
        state_raise(L, &error);
    return take_messages(L, world, pending);
}

static int check_messages(lua_State *L, int index) {
    const int count = lua_istable(L, index) ? check_list_length(L, index, INT_MAX / 2) : -1;
    if (count < 0)
        check_fail(L, "expected a list of messages, got %s", check_describe(L, index).text);
    return count;
}

/* Pops the pair of a rank and either a string or a number of bytes. */
static void add_message(lua_State *L, const MpiWorld *world, MpiExchange *exchange, bool is_sent) {
    if (!lua_istable(L, -1))
        check_fail(L, "a message is a list that starts with a rank, got %s", check_describe(L, -1).text);
    lua_rawgeti(L, -1, 1);
    lua_rawgeti(L, -2, 2);
    const int64_t rank = check_integer(L, -2, "a rank");
    if (rank < 1 || rank > world->size)
        check_fail(L, "a rank must be from 1 to %d, got %s", world->size, check_describe(L, -2).text);
    size_t size = is_sent ? 0 : check_size(L, -1, "a number of bytes");
    const char *bytes = is_sent ? check_bytes(L, -1, &size) : NULL;
    Error error;
    if (!mpi_exchange_add(exchange, (int)rank - 1, bytes, size, &error))
        state_raise(L, &error);
    lua_pop(L, 3);
}

/* Nothing is posted unless all is right. Receives go first, so that MPI need not keep what arrives for them.
 */
static int start(lua_State *L) {
    const int sends = check_messages(L, 1), receives = check_messages(L, 2);
    MpiWorld *world = check_world(L);
    MpiExchange *exchange = push_pending(L, world, (size_t)sends + (size_t)receives)->exchange;
    for (int i = 1; i <= receives + sends; i++) {
        lua_rawgeti(L, i <= receives ? 2 : 1, i <= receives ? i : i - receives);
        add_message(L, world, exchange, i > receives);
    }
    Error error;
    if (!mpi_exchange_start(exchange, &error))
        state_raise(L, &error);
    return 1;
}

static int finish(lua_State *L) {
    PendingMessages *pending = luaL_checkudata(L, 1, PENDING_CLASS);
    MpiWorld *world = check_world(L);
    if (!pending->exchange)
        check_fail(L, "these messages have been finished already");
    Error error;
    if (!mpi_exchange_wait(pending->exchange, interrupt_of(L), &error))
        state_raise(L, &error);
    return take_messages(L, world, pending);
}

static int allowed_cores(lua_State *L) {
    enum { MOST_CORES = 8192 };
    bool is_allowed[MOST_CORES];
    const int count = machine_allowed_cores(is_allowed, MOST_CORES);
    lua_newtable(L);
    for (int core = 0, listed = 0; core < count; core++) {
        if (is_allowed[core]) {
            lua_pushinteger(L, core);
            lua_rawseti(L, -2, ++listed);
        }
    }
    lua_pushinteger(L, machine_cores());
    return 2;
}

static int share_cores(lua_State *L) {
    const double share = luaL_checknumber(L, 1);
    const DeviceList *list = state_devices(L, state_get(L));
    check_world(L)->is_crowded = share < 1;
    for (int i = 0; i < list->count; i++) {
        Device *device = list->devices[i];
        if (device->info.backend == BACKEND_NATIVE)
            native_limit_threads(&device->info, device->context, (int)fmax(1, fmin(share, INT_MAX)));
    }
    return 0;
}

/* Both hosts keep the generator's state in a userdata, which is the function's first upvalue. */
static int random_state(lua_State *L) {
    if (!lua_iscfunction(L, 1) || !lua_getupvalue(L, 1, 1) || lua_type(L, -1) != LUA_TUSERDATA)
        return 0;
    lua_pushlstring(L, lua_touserdata(L, -1), compat_rawlen(L, -1));
    return 1;
}

#define PUT_BY_CLASS "gpu.ErrorPutBy"

/* An error that waits for the ranks to meet, which they may never do again. */
typedef struct ErrorPutBy {
    ExitWatch watch;
    bool is_watched;
    unsigned forks;
    char message[];
} ErrorPutBy;

static void report_put_by(void *data, bool is_own_thread) {
    ErrorPutBy *error = data;
    if (!is_own_thread || error->forks != process_fork_count())
        return;
    error->is_watched = false;
    (void)fprintf(stderr, "lua-gpu: uncollected error: %s\n", error->message);
    process_fail_at_exit();
}

static int withdraw(lua_State *L) {
    ErrorPutBy *error = luaL_checkudata(L, 1, PUT_BY_CLASS);
    if (error->is_watched)
        process_unwatch(&error->watch);
    error->is_watched = false;
    return 0;
}

static int drop_put_by(lua_State *L) {
    ErrorPutBy *error = luaL_checkudata(L, 1, PUT_BY_CLASS);
    if (error->is_watched) {
        process_unwatch(&error->watch);
        report_put_by(error, true);
    }
    return 0;
}

static int put_by(lua_State *L) {
    size_t size = 0;
    const char *message = check_bytes(L, 1, &size);
    ErrorPutBy *error = compat_new_userdata(L, sizeof *error + size + 1);
    *error = (ErrorPutBy){.forks = process_fork_count()};
    memcpy(error->message, message, size + 1);
    state_set_finalizer(L, PUT_BY_CLASS, drop_put_by);
    process_watch(&error->watch, report_put_by, error);
    error->is_watched = true;
    return 1;
}

void mpi_open(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"open", open_world},
        {"allgather", allgather},
        {"start", start},
        {"finish", finish},
        {"allowed_cores", allowed_cores},
        {"share_cores", share_cores},
        {"random_state", random_state},
        {"put_by", put_by},
        {"withdraw", withdraw},
        {NULL, NULL},
    };
    parts_add_private(L, "mpi", functions);
}
