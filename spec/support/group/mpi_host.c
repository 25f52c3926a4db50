/* A program that starts and ends MPI itself, and runs the Lua source of its argument in between. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdio.h>

int MPI_Init(int *count, char ***arguments);
int MPI_Finalized(int *is_finalized);
int MPI_Finalize(void);

/* Naming the object makes the linker copy it into the program, as it does for any program of Open MPI's. */
#ifdef OPEN_MPI
extern char ompi_mpi_comm_world[];
int MPI_Barrier(void *comm);
#define COMM_WORLD ompi_mpi_comm_world
#else
int MPI_Barrier(int comm);
#define COMM_WORLD 0x44000000
#endif

int main(int count, char **arguments) {
    MPI_Init(&count, &arguments);
    MPI_Barrier(COMM_WORLD);
    lua_State *L = luaL_newstate();
    luaL_openlibs(L);
    if (luaL_dostring(L, arguments[1])) {
        fprintf(stderr, "%s\n", lua_tostring(L, -1));
        return 1;
    }
    lua_close(L);
    int is_finalized = 0;
    MPI_Finalized(&is_finalized);
    if (!is_finalized && MPI_Finalize() == 0)
        puts("finalized by the host");
    return 0;
}
