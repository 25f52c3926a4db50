#include "os/system.h"

#ifdef _WIN32

#include "os/library.h"

#include "os/environment.h"
#include "os/folder.h"
#include "os/windows/wide.h"

#include <stdatomic.h>
#include <string.h>
#include <wchar.h>

/* Without these flags, a library's own libraries would be looked for in the current folder too. The mode
 * keeps the system from showing a dialog about a bad file. */
static HMODULE load(const wchar_t *name, bool is_path) {
    DWORD mode = 0;
    (void)SetThreadErrorMode(SEM_FAILCRITICALERRORS | SEM_NOOPENFILEERRORBOX, &mode);
    HMODULE library = LoadLibraryExW(
        name, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (is_path ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0));
    const DWORD cause = GetLastError();
    (void)SetThreadErrorMode(mode, NULL);
    SetLastError(cause);
    return library;
}

static HMODULE load_path(const char *path, Error *error) {
    WidePath wide;
    HMODULE library = wide_path(path, &wide) ? load(wide.text, true) : NULL;
    if (library)
        return library;
    const DWORD code = GetLastError();
    Error cause;
    if (code != ERROR_MOD_NOT_FOUND)
        (void)wide_fail(code, &cause);
    else if (file_exists(path))
        error_format(&cause, ERROR_GENERAL, "a DLL that it needs is not beside it");
    else
        (void)wide_fail(ERROR_FILE_NOT_FOUND, &cause);
    error_format(error, ERROR_GENERAL, "%.2000s: %.1000s", path, cause.message);
    return NULL;
}

static HMODULE module_at(const void *address, DWORD flags) {
    HMODULE module = NULL;
    (void)GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, address, &module);
    return module;
}

static bool find_file(HMODULE module, WidePath *path) {
    const DWORD length = GetModuleFileNameW(module, path->text, PATH_SIZE);
    return length > 0 && length < PATH_SIZE;
}

static void cut_last_part(WidePath *path) {
    wchar_t *last = wide_last_part(path->text);
    *(last > path->text ? last - 1 : last) = L'\0';
}

static bool find_folder(HMODULE module, char *folder, size_t size) {
    WidePath path;
    if (!find_file(module, &path))
        return false;
    cut_last_part(&path);
    return wide_to_text(path.text, folder, size);
}

/* It leaves the error as it is unless there is such a file. */
static HMODULE load_from(const char *folder, const char *name, Error *error) {
    char path[PATH_SIZE];
    return snprintf(path, sizeof path, "%s\\%s", folder, name) < PATH_SIZE && file_exists(path)
               ? load_path(path, error)
               : NULL;
}

void *library_open_file(const char *name, Error *error) {
    if (wide_is_path(name))
        return load_path(name, error);
    wchar_t wide[MAX_PATH];
    HMODULE library = wide_from_text(name, wide, MAX_PATH) ? load(wide, false) : NULL;
    if (library)
        return library;
    error_format(error, ERROR_GENERAL, "%.500s: it is not beside the program or the module, or in PATH",
                 name);
    char folder[PATH_SIZE];
    if (find_folder(module_at(library_link_flags, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT), folder,
                    PATH_SIZE))
        library = load_from(folder, name, error);
    /* The first attempt does not tell a missing library from one that cannot be loaded. */
    if (!library && find_folder(NULL, folder, PATH_SIZE))
        library = load_from(folder, name, error);
    for (const char *list = environment_get("PATH"); !library && wide_next_folder(&list, folder);)
        library = load_from(folder, name, error);
    return library;
}

void *library_open_global(const char *name, Error *error) {
    return library_open_file(name, error);
}

void *library_find_loaded(const char *name) {
    wchar_t wide[MAX_PATH];
    return !name || wide_from_text(name, wide, MAX_PATH) ? GetModuleHandleW(name ? wide : NULL) : NULL;
}

void *library_symbol(void *library, const char *name) {
    const FARPROC function = GetProcAddress(library, name);
    void *address = NULL;
    memcpy((void *)&address, (const void *)&function, sizeof address);
    return address;
}

bool library_folder(void *library, const char *symbol, char *folder, size_t size) {
    const void *address = library_symbol(library, symbol);
    return address &&
           find_folder(module_at(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT), folder, size);
}

/* A DLL cannot leave a function to be found later, so it is linked with the C library. Without the last flag,
 * gcc would start a plug-in that needs temporary files. */
const char library_link_flags[] = "-shared -static-libgcc -s -fno-lto";

#define PARKED_EXTENSION ".loaded"

/* A DLL cannot be deleted while it is loaded, but it can be moved. So it leaves its scratch folder for a file
 * of the folder's name, while the system goes on giving its first path. */
static bool name_parked(WidePath *path) {
    cut_last_part(path);
    const size_t length = wcslen(path->text);
    return wide_from_text(PARKED_EXTENSION, path->text + length, PATH_SIZE - length);
}

static bool is_parked(const char *name) {
    const size_t length = strlen(SCRATCH_PREFIX "XXXXXX");
    return strncmp(name, SCRATCH_PREFIX, strlen(SCRATCH_PREFIX)) == 0 && strlen(name) > length &&
           strcmp(name + length, PARKED_EXTENSION) == 0;
}

/* A process that exits without closing its state leaves its files. Those that are in use refuse to go. */
static void remove_parked(WidePath parked) {
    char path[PATH_SIZE];
    cut_last_part(&parked);
    Folder *folder = wide_to_text(parked.text, path, sizeof path) ? folder_open(path) : NULL;
    if (!folder)
        return;
    for (FolderEntry entry; folder_next(folder, is_parked, &entry);)
        (void)folder_remove(folder, entry.name);
    folder_close(folder);
}

void *library_open_built(const char *path, Error *error) {
    static atomic_bool has_swept;
    HMODULE library = load_path(path, error);
    WidePath first, parked;
    if (library && find_file(library, &first) && find_file(library, &parked) && name_parked(&parked)) {
        if (!atomic_exchange(&has_swept, true))
            remove_parked(parked);
        (void)MoveFileExW(first.text, parked.text, 0);
    }
    return library;
}

void library_close_built(void *library) {
    WidePath parked;
    const bool has_name = find_file(library, &parked) && name_parked(&parked);
    (void)FreeLibrary(library);
    if (has_name)
        (void)DeleteFileW(parked.text);
}

void library_pin_self(void) {
    (void)module_at(library_link_flags, GET_MODULE_HANDLE_EX_FLAG_PIN);
}

#endif
