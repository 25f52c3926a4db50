/* What specs need and plain Lua lacks. It declares its one Lua function itself, so one build suits both
 * hosts. */
#include <stdio.h>
#include <sys/types.h>
#include <sys/wait.h>
#include <unistd.h>

void lua_pushlightuserdata(void *L, void *pointer);
int continue_in_child(void *L);
int push_scratch(void *L);

/* The parent only waits, and ends as the child did. */
int continue_in_child(void *L) {
    (void)L;
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0)
        return 0;
    int status = 0;
    _exit(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : 125);
}

int push_scratch(void *L) {
    static char scratch[1 << 20];
    lua_pushlightuserdata(L, scratch);
    return 1;
}
