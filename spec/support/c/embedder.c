/* A program that embeds Lua. Each of its threads opens a state, runs a script and closes the state, again and
 * again. The script gets the numbers of its thread and its cycle.
 *
 *   embedder THREADS CYCLES SCRIPT */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_THREADS = 16 };

typedef struct Worker {
    pthread_t thread;
    int number, cycles, has_failed;
    const char *script;
} Worker;

static void *work(void *data) {
    Worker *worker = data;
    for (int cycle = 1; cycle <= worker->cycles && !worker->has_failed; cycle++) {
        lua_State *L = luaL_newstate();
        luaL_openlibs(L);
        worker->has_failed = luaL_loadfile(L, worker->script);
        if (!worker->has_failed) {
            lua_pushinteger(L, worker->number);
            lua_pushinteger(L, cycle);
            worker->has_failed = lua_pcall(L, 2, 0, 0);
        }
        if (worker->has_failed)
            (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
        lua_close(L);
    }
    return NULL;
}

int main(int count, char **arguments) {
    Worker workers[MAX_THREADS];
    const int threads = count == 4 ? atoi(arguments[1]) : 0;
    if (threads < 1 || threads > MAX_THREADS)
        return 2;
    for (int i = 0; i < threads; i++) {
        workers[i] = (Worker){.number = i + 1, .cycles = atoi(arguments[2]), .script = arguments[3]};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            return 2;
    }
    int status = 0;
    for (int i = 0; i < threads; i++)
        status |= pthread_join(workers[i].thread, NULL) != 0 || workers[i].has_failed;
    return status;
}
