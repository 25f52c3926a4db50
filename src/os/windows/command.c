#include "os/system.h"

#ifdef _WIN32

#include "os/command.h"

#include "os/environment.h"
#include "os/windows/wide.h"

#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum { POLL_MILLISECONDS = 50, PIPE_BYTES = 1 << 16 };

static bool has_extension(const char *name) {
    const size_t length = strlen(name);
    return length > 4 && _stricmp(name + length - 4, ".exe") == 0;
}

/* The path becomes absolute, since the program will start in another folder. */
static bool is_executable(const char *folder, const char *name, Executable *found) {
    WidePath wide;
    WIN32_FILE_ATTRIBUTE_DATA status;
    if (snprintf(found->path, PATH_SIZE, "%s%s%s%s", folder, *folder ? "\\" : "", name,
                 has_extension(name) ? "" : ".exe") >= PATH_SIZE ||
        !wide_path(found->path, &wide) || !GetFileAttributesExW(wide.text, GetFileExInfoStandard, &status) ||
        (status.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY))
        return false;
    found->bytes = (int64_t)((uint64_t)status.nFileSizeHigh << 32 | status.nFileSizeLow);
    found->changed_at = wide_time(status.ftLastWriteTime);
    return wide_to_text(wide.text, found->path, PATH_SIZE);
}

bool command_find(const char *name, Executable *found) {
    if (wide_is_path(name))
        return is_executable("", name, found);
    char folder[PATH_SIZE];
    for (const char *list = environment_get("PATH"); wide_next_folder(&list, folder);) {
        if (is_executable(folder, name, found))
            return true;
    }
    return false;
}

/* gcc reads its arguments in the system's code page, in which the folder may have no name. So a program
 * starts in that folder. */
void command_name_file(const char *scratch, const char *name, char *argument, size_t size) {
    (void)scratch;
    (void)snprintf(argument, size, "%s", name);
}

/* A program's C library splits the line again. There, backslashes are only special in front of a quote. */
static char *add_quoted(char *to, const char *argument) {
    *to++ = '"';
    for (size_t slashes = 0;; argument++) {
        if (*argument == '"' || *argument == '\0') {
            const size_t escapes = slashes + (*argument == '"');
            to = (char *)memset(to, '\\', escapes) + escapes;
        }
        if (*argument == '\0')
            break;
        slashes = *argument == '\\' ? slashes + 1 : 0;
        *to++ = *argument;
    }
    *to++ = '"';
    return to;
}

static wchar_t *make_command_line(const char *const *arguments) {
    size_t size = 1;
    for (size_t i = 0; arguments[i]; i++)
        size += 2 * strlen(arguments[i]) + sizeof "\"\"";
    char *text = malloc(size), *end = text;
    wchar_t *line = malloc(size * sizeof *line);
    for (size_t i = 0; text && arguments[i]; i++) {
        end = add_quoted(end, arguments[i]);
        *end++ = arguments[i + 1] ? ' ' : '\0';
    }
    const bool ok = text && line && wide_from_text(text, line, size);
    free(text);
    if (ok)
        return line;
    free(line);
    return NULL;
}

static bool is_named(const wchar_t *variable, const wchar_t *name) {
    return _wcsnicmp(variable, name, wcslen(name)) == 0;
}

/* The last two make a compiler write a file where they say. */
static bool is_inherited(const wchar_t *variable) {
    return !is_named(variable, L"PATH=") && !is_named(variable, L"TMP=") && !is_named(variable, L"TEMP=") &&
           !is_named(variable, L"TMPDIR=") && !is_named(variable, L"DEPENDENCIES_OUTPUT=") &&
           !is_named(variable, L"SUNPRO_DEPENDENCIES=");
}

static wchar_t *add_text(wchar_t *to, const wchar_t *text) {
    return wcscpy(to, text) + wcslen(text);
}

/* The program's folder leads PATH, since the parts of gcc that lie elsewhere find their DLLs there. The
 * temporary folder has its short name where it has one, which any code page can spell. */
static wchar_t *make_environment(WidePath program, WidePath scratch) {
    wchar_t *inherited = GetEnvironmentStringsW();
    if (!inherited)
        return NULL;
    const wchar_t *variable = inherited, *folders = L"";
    while (*variable)
        variable += wcslen(variable) + 1;
    wchar_t *block = malloc((size_t)(variable - inherited) * sizeof *block + 4 * sizeof(WidePath)),
            *end = block;
    for (variable = inherited; block && *variable; variable += wcslen(variable) + 1) {
        if (is_inherited(variable))
            end = add_text(end, variable) + 1;
        else if (is_named(variable, L"PATH="))
            folders = variable + wcslen(L"PATH=");
    }
    if (block) {
        *wide_last_part(program.text) = L'\0';
        (void)GetShortPathNameW(scratch.text, scratch.text, PATH_SIZE);
        end = add_text(add_text(add_text(add_text(end, L"PATH="), program.text), L";"), folders) + 1;
        end = add_text(add_text(end, L"TEMP="), scratch.text) + 1;
        end = add_text(add_text(end, L"TMP="), scratch.text) + 1;
        *end = L'\0';
    }
    (void)FreeEnvironmentStringsW(inherited);
    return block;
}

/* The child gets no handle but these. It has a console of its own without a window, so nothing flashes up
 * over a game, and the Ctrl-C of the host's console stays the host's to act on. Gives an error's code, or 0.
 */
static DWORD start(const Command *command, HANDLE input, HANDLE output, HANDLE *child) {
    WidePath program, scratch;
    if (!wide_path(command->arguments[0], &program) || !wide_path(command->scratch, &scratch))
        return GetLastError();
    HANDLE handles[] = {input, output};
    SIZE_T size = 0;
    (void)InitializeProcThreadAttributeList(NULL, 1, 0, &size);
    STARTUPINFOEXW startup = {.StartupInfo = {.cb = sizeof startup,
                                              .dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK,
                                              .hStdInput = input,
                                              .hStdOutput = output,
                                              .hStdError = output},
                              .lpAttributeList = malloc(size)};
    wchar_t *line = make_command_line(command->arguments), *variables = make_environment(program, scratch);
    DWORD failure = ERROR_NOT_ENOUGH_MEMORY;
    if (line && variables && startup.lpAttributeList &&
        InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size)) {
        PROCESS_INFORMATION process = {0};
        const bool ok =
            UpdateProcThreadAttribute(startup.lpAttributeList, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                      (void *)handles, sizeof handles, NULL, NULL) &&
            CreateProcessW(program.text, line, NULL, NULL, TRUE,
                           CREATE_NO_WINDOW | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
                           variables, scratch.text, &startup.StartupInfo, &process);
        failure = ok ? 0 : GetLastError();
        if (ok)
            (void)CloseHandle(process.hThread);
        *child = process.hProcess;
        DeleteProcThreadAttributeList(startup.lpAttributeList);
    }
    free(startup.lpAttributeList);
    free(variables);
    free(line);
    return failure;
}

/* The pipe may outlive the child, in a server that it has started or in a process that the host has. So
 * nothing waits for the pipe's end. */
static void read_output(const Command *command, HANDLE input, HANDLE child) {
    size_t used = 0;
    char rest[4096];
    for (bool has_ended = false; !has_ended;) {
        has_ended = WaitForSingleObject(child, POLL_MILLISECONDS) != WAIT_TIMEOUT;
        for (DWORD count = 0; PeekNamedPipe(input, NULL, 0, NULL, &count, NULL) && count > 0;) {
            const size_t room = command->output_size - 1 - used;
            if (!ReadFile(input, room > 0 ? command->output + used : rest,
                          (DWORD)(room > 0 ? room : sizeof rest), &count, NULL))
                break;
            used += room > 0 ? count : 0;
        }
    }
    command->output[used] = '\0';
}

/* A status with its top bit set is the system's, for a crash or a missing DLL. */
static bool check_end(HANDLE child, Error *error) {
    DWORD status = 0;
    if (!GetExitCodeProcess(child, &status))
        return wide_fail(GetLastError(), error);
    return status == 0 ||
           error_set(error, status >> 31 ? "it was ended with the status 0x%lX" : "its exit status is %lu",
                     status);
}

bool command_run(const Command *command, Error *error) {
    SECURITY_ATTRIBUTES inheritable = {.nLength = sizeof inheritable, .bInheritHandle = TRUE};
    HANDLE ours = NULL, theirs = NULL, child = NULL;
    command->output[0] = '\0';
    if (!CreatePipe(&ours, &theirs, NULL, PIPE_BYTES))
        return wide_fail(GetLastError(), error);
    HANDLE nothing = CreateFileW(L"NUL", GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE, &inheritable,
                                 OPEN_EXISTING, 0, NULL);
    const bool is_ready = nothing != INVALID_HANDLE_VALUE &&
                          SetHandleInformation(theirs, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    const DWORD failure = is_ready ? start(command, nothing, theirs, &child) : GetLastError();
    if (nothing != INVALID_HANDLE_VALUE)
        (void)CloseHandle(nothing);
    (void)CloseHandle(theirs);
    if (failure == 0)
        read_output(command, ours, child);
    (void)CloseHandle(ours);
    if (failure != 0)
        return wide_fail(failure, error);
    const bool ok = check_end(child, error);
    (void)CloseHandle(child);
    return ok;
}

#endif
