/* Tells from the loader's list of vendors whether OpenCL could have a GPU. Starting a CPU's driver to ask it
 * would load a whole compiler, which takes longer than a short script does. */
#include "driver/opencl/opencl.h"
#include "os/folder.h"

#include <stdlib.h>
#include <string.h>

typedef struct VendorCount {
    int for_cpus, others;
} VendorCount;

/* The file names a library. Intel's for GPUs is libigdrcl. */
static void count_vendor(void *context, const char *path) {
    VendorCount *count = context;
    char library[256] = "";
    int64_t size = 0;
    FILE *file = file_open_regular(path, &size, &(Error){0});
    if (file) {
        library[fread(library, 1, sizeof library - 1, file)] = '\0';
        (void)fclose(file);
    }
    ++*(strstr(library, "libpocl.") || strstr(library, "libintelocl.") ? &count->for_cpus : &count->others);
}

/* Whatever is not plainly a list of CPU drivers is left to the loader. With these variables it may find more.
 */
bool opencl_may_have_gpu(void) {
    static const char *const variables[] = {"OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", "OPENCL_LAYERS",
                                            "POCL_DEVICES"};
    /* The loader of Windows has its list in the registry. */
    if (BY_SYSTEM(false, true))
        return true;
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        if (getenv(variables[i]))
            return true;
    }
    const char *folder = getenv("OCL_ICD_VENDORS");
    char pattern[PATH_SIZE];
    (void)snprintf(pattern, sizeof pattern, "%s/*.icd", folder && *folder ? folder : "/etc/OpenCL/vendors");
    VendorCount count = {0};
    folder_visit_matches(pattern, count_vendor, &count);
    return count.for_cpus == 0 || count.others > 0;
}
