/* A machine may have several MPIs, and each talks only to its own launcher. Under another's, it quietly makes
 * each process a world of its own. So the launcher's variables choose the library. */
#include "driver/mpi/library.h"

#include "base/text.h"
#include "os/command.h"
#include "os/environment.h"

#include <stdlib.h>
#include <string.h>

#ifdef __APPLE__
#define LIBRARY_FILE(name, version) "lib" name "." version ".dylib"
#else
#define LIBRARY_FILE(name, version) "lib" name ".so." version
#endif

#define OPEN_MPI_FILES LIBRARY_FILE("mpi", "40")
#define MPICH_FILES \
    BY_SYSTEM(LIBRARY_FILE("mpi", "12"), "impi.dll"), BY_SYSTEM(LIBRARY_FILE("mpich", "12"), "msmpi.dll")
#define STANDARD_FILES LIBRARY_FILE("mpi_abi", "1")

static const char *const for_open_mpi[] = {OPEN_MPI_FILES, STANDARD_FILES, NULL};
static const char *const for_pmi[] = {MPICH_FILES, STANDARD_FILES, NULL};
static const char *const for_pmix[] = {OPEN_MPI_FILES, MPICH_FILES, STANDARD_FILES, NULL};
static const char *const for_any[] = {MPICH_FILES, OPEN_MPI_FILES, STANDARD_FILES, NULL};

typedef struct MpiLauncher {
    const char *variable;
    bool is_rank; /* whether that holds this process's rank, and not the number of ranks */
    const char *const *files;
} MpiLauncher;

/* Slurm's comes last, since mpiexec starts its own servers with srun. SLURM_NTASKS would not do, because the
 * one process of a batch script has it too. */
static const MpiLauncher launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", false, for_open_mpi},
    {"PMI_SIZE", false, for_pmi},
    {"PMIX_RANK", true, for_pmix},
    {"PMI_RANK", true, for_pmi},
    {"PMI_ID", true, for_pmi},
    {"SLURM_STEP_NUM_TASKS", false, for_any},
};

static const MpiLauncher *find_launcher(void) {
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++) {
        if (environment_get(launchers[i].variable))
            return &launchers[i];
    }
    return NULL;
}

/* An MPI that is installed under a prefix of its own may have put only its programs on a path. */
static void *open_beside_launcher(const char *const *files, char name[PATH_SIZE]) {
    Executable launcher;
    const char *slash = command_find("mpiexec", &launcher) ? strrchr(launcher.path, '/') : NULL;
    void *handle = NULL;
    for (const char *const *file = files; slash && *file && !handle; file++) {
        const int folder = (int)(slash - launcher.path);
        if (snprintf(name, PATH_SIZE, "%.*s/../lib/%s", folder, launcher.path, *file) < PATH_SIZE)
            handle = library_open_global(name, &(Error){0});
    }
    return handle;
}

static void *open_installed(char name[PATH_SIZE], Error *error) {
    const MpiLauncher *launcher = find_launcher();
    const char *const *files = launcher ? launcher->files : for_any;
    void *handle = open_beside_launcher(files, name);
    char reasons[2048] = "";
    for (const char *const *file = files; *file && !handle; file++) {
        (void)snprintf(name, PATH_SIZE, "%s", *file);
        handle = library_open_global(*file, error);
        if (!handle)
            string_append(reasons, sizeof reasons, "\n  %.400s", error->message);
    }
    if (!handle)
        error_format(error, ERROR_GENERAL,
                     "no MPI library was found%s%s: install MPICH or Open MPI, or name the library in "
                     "LUA_GPU_MPI. Tried:%s",
                     launcher ? " for the launcher that has set " : "", launcher ? launcher->variable : "",
                     reasons);
    return handle;
}

/* A program that is linked with Open MPI has its own copies of the predefined objects, and only those count.
 * So the program is asked first. Some solvers bring a stub of MPI, which lacks the function asked for here.
 */
static void *find_hosts(char name[PATH_SIZE]) {
    void *handle = library_find_loaded(NULL);
    (void)snprintf(name, PATH_SIZE, "the host's MPI");
    if (handle && library_symbol(handle, "MPI_Iallgather"))
        return handle;
    for (const char *const *file = for_any; *file; file++) {
        handle = library_find_loaded(*file);
        if (handle)
            return handle;
    }
    return NULL;
}

static void *open_library(char name[PATH_SIZE], Error *error) {
    void *handle = find_hosts(name);
    const char *chosen = environment_get("LUA_GPU_MPI");
    if (handle || !chosen)
        return handle ? handle : open_installed(name, error);
    Error reason;
    (void)snprintf(name, PATH_SIZE, "%s", chosen);
    handle = library_open_global(chosen, &reason);
    if (!handle)
        error_format(error, ERROR_GENERAL, "cannot open the library that LUA_GPU_MPI names: %.2000s",
                     reason.message);
    return handle;
}

/* MPICH 5 has this function under its own ABI too, and then gives a version of -1. */
static bool has_standard_abi(void *handle) {
    int (*get_version)(int *, int *) = NULL;
    int major = 0, minor = 0;
    return library_bind(handle, (const char *const[]){"MPI_Abi_get_version", NULL}, (void *)&get_version,
                        &(Error){0}) &&
           get_version(&major, &minor) == 0 && major > 0;
}

static MpiConstants find_constants(void *handle) {
    if (has_standard_abi(handle))
        return (MpiConstants){.comm_world = 0x101,
                              .comm_self = 0x102,
                              .byte = 0x247,
                              .errors_return = 0x143,
                              .thread_serialized = 2048};
    if (library_symbol(handle, "ompi_mpi_comm_world"))
        return (MpiConstants){.comm_world = (MpiHandle)library_symbol(handle, "ompi_mpi_comm_world"),
                              .comm_self = (MpiHandle)library_symbol(handle, "ompi_mpi_comm_self"),
                              .byte = (MpiHandle)library_symbol(handle, "ompi_mpi_byte"),
                              .errors_return = (MpiHandle)library_symbol(handle, "ompi_mpi_errors_return"),
                              .thread_serialized = 2};
    return (MpiConstants){.comm_world = 0x44000000,
                          .comm_self = 0x44000001,
                          .byte = 0x4c00010d,
                          .errors_return = 0x54000001,
                          .thread_serialized = 2};
}

bool mpi_library_open(MpiLibrary *library, Error *error) {
    void *handle = open_library(library->name, error);
    Error reason;
    if (!handle)
        return false;
    if (!library_bind(handle, LIBRARY_NAMES(MPI_FUNCTIONS), &library->api, &reason))
        return error_set(error, "%.1000s is not a library of MPI 3 or later: %.200s", library->name,
                         reason.message);
    library->constants = find_constants(handle);
    return true;
}

bool mpi_library_check_size(const MpiLibrary *library, int size, Error *error) {
    const MpiLauncher *launcher = find_launcher();
    const char *value = launcher ? environment_get(launcher->variable) : NULL;
    if (size > 1 || !value || strtol(value, NULL, 10) <= (launcher->is_rank ? 0 : 1))
        return true;
    return error_set(
        error,
        "the launcher has started several ranks (%s is %.20s), but %.1000s sees only one, so it is not "
        "that launcher's MPI: name the right library in LUA_GPU_MPI, or give srun the --mpi that it needs",
        launcher->variable, value, library->name);
}

bool mpi_library_check(const MpiLibrary *library, int status, Error *error) {
    if (status == 0)
        return true;
    char text[MPI_ERROR_ROOM] = "";
    (void)library->api.MPI_Error_string(status, text, &(int){0});
    return error_set(error, "MPI has failed with status %d: %s", status, text);
}
