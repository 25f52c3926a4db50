/* A DLL's own exit handlers run when the system has already ended all other threads, wherever those were. A
 * wait for a driver would then never end. So our handler goes on the list of the program's C library, which
 * runs before that. */
#include "os/system.h"

#ifdef _WIN32

#include "os/lifetime.h"

#include "os/library.h"
#include "os/windows/wide.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <wchar.h>

typedef void (*ExitHandler)(void);

static SRWLOCK lock = SRWLOCK_INIT;
static _Atomic ExitHandler exit_handler, loss_handler;
static void (*status_handler)(int status);
static atomic_bool has_failed;

void lifetime_lock(void) {
    AcquireSRWLockExclusive(&lock);
}

void lifetime_unlock(void) {
    ReleaseSRWLockExclusive(&lock);
}

uintptr_t lifetime_thread(void) {
    return GetCurrentThreadId();
}

static bool bind_loaded(const wchar_t *library, const char *name, void *function) {
    HMODULE module = GetModuleHandleW(library);
    return module && library_bind(module, (const char *const[]){name, NULL}, function, &(Error){0});
}

static bool has_lost_threads(void) {
    BOOLEAN (*is_shutting_down)(void) = NULL;
    return bind_loaded(L"ntdll.dll", "RtlDllShutdownInProgress", (void *)&is_shutting_down) &&
           is_shutting_down();
}

/* This library was loaded after its host, so it is told of the end before the host's destructors run. */
static void note_end(void) {
    if (!has_lost_threads())
        return;
    InitializeSRWLock(&lock);
    loss_handler();
}

bool lifetime_on_lost_threads(void (*handler)(void)) {
    loss_handler = handler;
    return atexit(note_end) == 0;
}

/* A C library that is not the program's runs its list too late. The status is not told. */
static void finish(void) {
    if (has_lost_threads())
        return;
    if (exit_handler)
        exit_handler();
    void (*const last_handler)(int) = status_handler;
    status_handler = NULL;
    if (last_handler)
        last_handler(0);
    (void)fflush(NULL);
    if (has_failed)
        _Exit(EXIT_FAILURE);
}

/* The program may use any of these. The last is that of LOVE 11. */
static void add_handler(void) {
    static const struct {
        const wchar_t *library;
        const char *function;
    } runtimes[] = {{L"ucrtbase.dll", "_crt_atexit"}, {L"msvcrt.dll", "atexit"}, {L"msvcr120.dll", "atexit"}};
    static atomic_bool is_added;
    if (atomic_exchange(&is_added, true))
        return;
    library_pin_self();
    for (size_t i = 0; i < sizeof runtimes / sizeof *runtimes; i++) {
        int (*add)(ExitHandler) = NULL;
        if (bind_loaded(runtimes[i].library, runtimes[i].function, (void *)&add))
            (void)add(finish);
    }
}

/* Once is enough: a driver's destructors are on its own list, which runs after the program's. */
bool lifetime_at_exit(void (*handler)(void)) {
    exit_handler = handler;
    add_handler();
    return true;
}

void lifetime_at_exit_with_status(void (*handler)(int status)) {
    status_handler = handler;
    add_handler();
}

void lifetime_fail_at_exit(void) {
    has_failed = true;
    add_handler();
}

static BOOL CALLBACK find_name(INIT_ONCE *once, void *name, void **unused) {
    (void)once, (void)unused;
    WidePath path = {0};
    (void)GetModuleFileNameW(NULL, path.text, PATH_SIZE);
    wchar_t *last = _wcslwr(wide_last_part(path.text)), *dot = wcsrchr(last, L'.');
    if (dot)
        *dot = L'\0';
    if (!wide_to_text(last, name, MAX_PATH))
        *(char *)name = '\0';
    return TRUE;
}

const char *lifetime_program_name(void) {
    static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
    static char name[MAX_PATH];
    (void)InitOnceExecuteOnce(&once, find_name, name, NULL);
    return name;
}

#endif
