/* Sweeping away the scratch folders of folder.h. */
#include "os/system.h"

#include "os/folder.h"

#include <string.h>
#include <time.h>

enum { LONGEST_SCRATCH_SECONDS = 24 * 60 * 60 };

static bool is_scratch(const char *name) {
    return strncmp(name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) == 0 &&
           strlen(name) == strlen(SCRATCH_PREFIX "XXXXXX");
}

void folder_remove_old_scratch(const char *parent) {
    Folder *folder = folder_open(parent);
    if (!folder)
        return;
    char path[PATH_SIZE];
    for (FolderEntry entry; folder_next(folder, is_scratch, &entry);) {
        if (time(NULL) - entry.changed_at > LONGEST_SCRATCH_SECONDS &&
            snprintf(path, sizeof path, "%s/%s", parent, entry.name) < PATH_SIZE)
            folder_remove_scratch(path);
    }
    folder_close(folder);
}
