/* Finding and running other programs. No shell is involved, so an argument is only ever text. */
#ifndef LUA_GPU_OS_COMMAND_H
#define LUA_GPU_OS_COMMAND_H

#include "os/file.h"

typedef struct Executable {
    char path[PATH_SIZE];
    int64_t bytes, changed_at; /* of the file that it leads to, which tell one version from another */
} Executable;

/* Takes a path if the name has a slash, and otherwise looks in the folders of PATH. On Windows, ".exe"
 * may be left out, and no other kind of file will do: a batch file would be read by a shell. */
bool command_find(const char *name, Executable *found);

typedef struct Command {
    const char *const *arguments; /* the program's path comes first, and NULL last */
    const char *scratch;          /* the folder for its temporary files */
    char *output;                 /* gets the start of what it prints, as a string */
    size_t output_size;
} Command;

/* Gives the argument by which such a program finds a file in its scratch folder. */
void command_name_file(const char *scratch, const char *name, char *argument, size_t size);

/* Waits for the program, and fails unless it ends with a status of 0. It must stand between signals_remember
 * and signals_restore. Several threads may call it at once. */
bool command_run(const Command *command, Error *error);

#endif
