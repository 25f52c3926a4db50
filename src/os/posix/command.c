#include "os/system.h"

#ifndef _WIN32

#include "os/command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

enum { POLL_MILLISECONDS = 50 };

static bool is_executable(int length, Executable *found) {
    struct stat status;
    if (length >= PATH_SIZE || stat(found->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        access(found->path, X_OK) != 0)
        return false;
    found->bytes = status.st_size;
    found->changed_at = status.st_mtime;
    return true;
}

bool command_find(const char *name, Executable *found) {
    if (strchr(name, '/'))
        return is_executable(snprintf(found->path, PATH_SIZE, "%s", name), found);
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/usr/bin:/bin"; *(folders += strspn(folders, ":"));) {
        const int length = (int)strcspn(folders, ":");
        if (is_executable(snprintf(found->path, PATH_SIZE, "%.*s/%s", length, folders, name), found))
            return true;
        folders += length;
    }
    return false;
}

/* A relative path might start with a dash, and be taken for an option. */
void command_name_file(const char *scratch, const char *name, char *argument, size_t size) {
    (void)snprintf(argument, size, "%s%s/%s", scratch[0] == '/' ? "" : "./", scratch, name);
}

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* What the host preloads is for the host. The other two make a compiler write a file where they say. */
static bool is_inherited(const char *variable) {
    return !starts_with(variable, "TMPDIR=") && !starts_with(variable, "LD_PRELOAD=") &&
           !starts_with(variable, "DEPENDENCIES_OUTPUT=") && !starts_with(variable, "SUNPRO_DEPENDENCIES=");
}

static char **make_environment(char *scratch_variable) {
    size_t count = 0, kept = 0;
    while (environ && environ[count])
        count++;
    char **variables = calloc(count + 2, sizeof *variables);
    for (size_t i = 0; variables && i < count; i++) {
        if (is_inherited(environ[i]))
            variables[kept++] = environ[i];
    }
    if (variables)
        variables[kept] = scratch_variable;
    return variables;
}

/* The child starts with no signal blocked or ignored. Its own process group keeps a terminal's Ctrl-C from
 * it, which is the host's to act on. Gives an error's number, or 0. */
static int spawn(const Command *command, int output, pid_t *child) {
    char scratch[PATH_SIZE + sizeof "TMPDIR="];
    (void)snprintf(scratch, sizeof scratch, "TMPDIR=%s", command->scratch);
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    (void)sigemptyset(&none);
    (void)sigfillset(&all);
    (void)posix_spawn_file_actions_init(&files);
    (void)posix_spawnattr_init(&attributes);
    (void)posix_spawnattr_setsigmask(&attributes, &none);
    (void)posix_spawnattr_setsigdefault(&attributes, &all);
    (void)posix_spawnattr_setflags(&attributes,
                                   POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);
    char **variables = make_environment(scratch);
    const bool is_ready =
        variables && posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO) == 0 &&
        posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO) == 0 &&
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) == 0;
    const int failure = is_ready ? posix_spawn(child, command->arguments[0], &files, &attributes,
                                               (char *const *)command->arguments, variables)
                                 : ENOMEM;
    free((void *)variables);
    (void)posix_spawnattr_destroy(&attributes);
    (void)posix_spawn_file_actions_destroy(&files);
    return failure;
}

static bool has_ended(pid_t child) {
    siginfo_t end = {0};
    return waitid(P_PID, (id_t)child, &end, WEXITED | WNOHANG | WNOWAIT) != 0 || end.si_pid != 0;
}

/* The pipe may outlive the child, in a server that it has started or in a process that the host has forked.
 */
static void read_output(const Command *command, int input, pid_t child) {
    size_t used = 0;
    for (char rest[4096];;) {
        const int ready = poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, POLL_MILLISECONDS);
        if (ready <= 0 && has_ended(child) &&
            poll(&(struct pollfd){.fd = input, .events = POLLIN}, 1, 0) <= 0)
            break;
        if (ready <= 0)
            continue;
        const size_t room = command->output_size - 1 - used;
        const ssize_t count =
            room > 0 ? read(input, command->output + used, room) : read(input, rest, sizeof rest);
        if (count == 0 || (count < 0 && errno != EINTR))
            break;
        used += room > 0 && count > 0 ? (size_t)count : 0;
    }
    command->output[used] = '\0';
}

/* A host that collects all its children may get ours first. What the program has made must then tell. */
static bool check_end(pid_t child, Error *error) {
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        return error_set(error, "it was ended by a signal (%s)", strsignal(WTERMSIG(status)));
    return WEXITSTATUS(status) == 0 || error_set(error, "its exit status is %d", WEXITSTATUS(status));
}

static bool open_pipe(int ends[2]) {
#ifdef __APPLE__
    return pipe(ends) == 0 && fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
           fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
#else
    return pipe2(ends, O_CLOEXEC) == 0;
#endif
}

bool command_run(const Command *command, Error *error) {
    int ends[2];
    pid_t child = 0;
    command->output[0] = '\0';
    if (!open_pipe(ends))
        return file_fail(error);
    const int failure = spawn(command, ends[1], &child);
    (void)close(ends[1]);
    if (failure == 0)
        read_output(command, ends[0], child);
    (void)close(ends[0]);
    errno = failure;
    return failure == 0 ? check_end(child, error) : file_fail(error);
}

#endif
