#include "runtime/program/binary.h"

#include "base/text.h"
#include "os/signals.h"
#include "runtime/profile/profile.h"
#include "runtime/program/disk_cache.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_UNUSED_BINARIES = 256, SAVES_PER_PRUNING = 64 };

static Digest hash_text(Digest seed, const char *text) {
    return hash_bytes(seed, text, strlen(text));
}

/* The block counts because a binary holds code for the block that it first ran with. */
static Digest key_of(Runner runner, const DriverSource *source, int block) {
    Digest key = hash_text((Digest){0}, source->text);
    const size_t layout = sizeof(RealSignature);
    key = source->entry ? hash_text(key, source->entry) : hash_bytes(key, &layout, sizeof layout);
    key = hash_text(key, runner.driver->options(runner.context, source->fast));
    key = hash_text(key, runner.info->name);
    key = hash_text(key, runner.info->version);
    return hash_bytes(key, &block, sizeof block);
}

static CacheKey key_on_disk(const Binary *binary) {
    const Driver *driver = binary->runner.driver;
    return (CacheKey){.digest = binary->key,
                      .compiler = driver->compiler_tag ? driver->compiler_tag(binary->runner.context) : 0};
}

static Binary *unlink_match(Device *device, Digest key) {
    for (Binary **link = &device->binaries; *link; link = &(*link)->next) {
        Binary *binary = *link;
        if (digest_equal(binary->key, key)) {
            *link = binary->next;
            return binary;
        }
    }
    return NULL;
}

static void store_on_disk(Device *device, Binary *binary, void *bytes, size_t size) {
    if (device->saves++ % SAVES_PER_PRUNING == 0)
        disk_cache_prune();
    if (bytes && (binary->signatures.count == 0 || signatures_attach(&binary->signatures, &bytes, &size)))
        disk_cache_store(key_on_disk(binary), bytes, size);
    free(bytes);
}

/* What was built in the background, and never asked for, still serves a later process. */
static void abandon_build(Device *device, Binary *binary) {
    Build *build = binary->build;
    if (!build_join(build) || !build->has_succeeded)
        return;
    if (build->saved)
        store_on_disk(device, binary, build->saved, build->saved_size);
    binary->runner.driver->unload(binary->runner.context, build->kernel);
}

static void unload_unused(Device *device, int keep) {
    for (Binary **link = &device->binaries; *link;) {
        Binary *binary = *link;
        if (binary->users > 0 || keep-- > 0 || (binary_is_running(binary) && !device->gate.is_shut)) {
            link = &binary->next;
            continue;
        }
        *link = binary->next;
        if (binary_is_built(binary))
            binary->runner.driver->unload(binary->runner.context, binary->kernel);
        else
            abandon_build(device, binary);
        free(binary->build);
        if (binary->whole)
            binary->whole->users--;
        signatures_free(&binary->signatures);
        free(binary);
    }
}

/* A hand-written source may lose its last user only in the first round. */
void binary_unload_all(Device *device) {
    unload_unused(device, 0);
    unload_unused(device, 0);
}

bool binary_check_compiler(Device *device, Runner runner, Error *error) {
    while (runner.driver->check_compiler && !runner.driver->check_compiler(runner.context, error)) {
        if (!pool_make_way(device, error))
            return false;
    }
    return true;
}

/* A driver may refuse what it once saved. That is a miss, and the next save replaces the entry. */
static bool load_from_disk(const DriverSource *source, Binary *binary) {
    size_t size = 0;
    void *bytes = disk_cache_load(key_on_disk(binary), &size);
    Error ignored;
    bool ok = bytes && (source->entry || signatures_detach(&binary->signatures, bytes, &size)) &&
              binary->runner.driver->build(binary->runner.context, source, bytes, size, &binary->kernel,
                                           &binary->max_block, &ignored);
    free(bytes);
    if (!ok)
        signatures_free(&binary->signatures);
    return ok;
}

static bool compile(Device *device, const DriverSource *source, Binary *binary, Error *error) {
    const Runner runner = binary->runner;
    while (
        !runner.driver->build(runner.context, source, NULL, 0, &binary->kernel, &binary->max_block, error)) {
        signatures_free(&binary->signatures);
        if (!pool_make_way(device, error))
            return false;
    }
    return true;
}

static void note_compiled(Device *device, Binary *binary) {
    device->stats.compiles++;
    device->has_warm_compiler = true;
    binary->is_unsaved = true;
}

/* A caller that will not wait for its own kernel waits for one that is much smaller. Saving makes some
 * drivers generate its code. */
static void warm_up_compiler(Device *device, Runner runner) {
    const DriverSource source = {.text = runner.driver->empty_source, .entry = "lua_empty"};
    DriverKernel *kernel = NULL;
    Error ignored;
    if (!runner.driver->build(runner.context, &source, NULL, 0, &kernel, &(int){0}, &ignored))
        return;
    free(runner.driver->save(runner.context, kernel, &(size_t){0}));
    runner.driver->unload(runner.context, kernel);
    device->has_warm_compiler = true;
    process_renew_exit_handler();
}

static bool may_build_later(Device *device, Runner runner, Urgency urgency) {
    const BuildThreads threads = runner.driver->build_threads;
    if (urgency == BUILD_NOW || threads == BUILDS_ON_CALLER ||
        (threads == BUILDS_IN_TURN_ONCE_WARM && urgency != BUILD_IN_BACKGROUND))
        return false;
    if (threads != BUILDS_ANYWHERE && !device->has_warm_compiler && urgency == BUILD_IN_BACKGROUND)
        warm_up_compiler(device, runner);
    return threads == BUILDS_ANYWHERE || device->has_warm_compiler;
}

static bool load_or_build(Device *device, const DriverSource *source, Urgency urgency, Binary *binary,
                          Error *error) {
    const Runner runner = binary->runner;
    if (!disk_dump_source(binary->key, source->text, runner.driver->source_extension, error) ||
        !binary_check_compiler(device, runner, error))
        return false;
    if (load_from_disk(source, binary)) {
        device->stats.disk_hits++;
        return true;
    }
    if (may_build_later(device, runner, urgency)) {
        binary->max_block = device->info.max_block;
        binary->build = build_new(runner, source);
        return binary->build || error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
    }
    if (!compile(device, source, binary, error))
        return false;
    note_compiled(device, binary);
    return true;
}

void binary_start(Device *device, Binary *binary) {
    build_start(binary->build);
    if (binary_is_building(binary))
        device->running_builds++;
}

void binary_start_behind(Device *device, Binary *binary, const Rehearsal *rehearsal) {
    if (!binary_is_built(binary) && !binary_is_building(binary))
        build_start_behind(binary->build, &device->gate, rehearsal, disk_cache_prepare(&(CachePath){0}));
}

/* Only this thread may make way for a build that lacked memory, so it also makes the second try. */
static bool finish_build(Device *device, Binary *binary, Error *error) {
    Build *build = binary->build;
    if (binary_is_building(binary) && !build->gate)
        device->running_builds--;
    if (build_join(build)) {
        if (build->has_succeeded) {
            binary->kernel = build->kernel;
            binary->max_block = build->max_block;
            return true;
        }
        *error = build->error;
        if (!pool_make_way(device, error))
            return false;
    }
    signals_remember();
    const bool ok = compile(device, &build->source, binary, error);
    signals_restore();
    return ok;
}

/* A profile is charged the time that the host has lost, so builds that overlap count once. */
bool binary_wait(Device *device, Binary *binary, Error *error) {
    if (binary_is_built(binary))
        return true;
    const ProfileMark mark = profile_mark(device->profiler);
    const bool ok = finish_build(device, binary, error);
    profile_host_work(&mark, ACTIVITY_BUILD, NULL);
    if (!ok)
        return false;
    Build *build = binary->build;
    binary->build = NULL;
    note_compiled(device, binary);
    if (build->saved) {
        store_on_disk(device, binary, build->saved, build->saved_size);
        binary->is_unsaved = false;
    }
    if (build->gate)
        process_renew_exit_handler();
    free(build);
    binary_save(device, binary);
    return true;
}

static Binary *use(Device *device, Binary *binary) {
    binary->next = device->binaries;
    device->binaries = binary;
    binary->users++;
    return binary;
}

bool binary_obtain(Device *device, Runner runner, const DriverSource *source, int block, Urgency urgency,
                   Binary **result, Error *error) {
    Digest key = key_of(runner, source, block);
    Binary *binary = unlink_match(device, key);
    if (!binary) {
        unload_unused(device, MAX_UNUSED_BINARIES);
        binary = calloc(1, sizeof *binary);
        if (!binary)
            return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
        binary->key = key;
        binary->runner = runner;
        CachePath folder;
        DriverSource built = *source;
        built.cache_folder = runner.driver->compiler_tag && disk_cache_prepare(&folder) ? folder.text : NULL;
        built.signatures = source->entry ? NULL : &binary->signatures;
        const ProfileMark mark = profile_mark(device->profiler);
        signals_remember();
        const bool ok = load_or_build(device, &built, urgency, binary, error);
        signals_restore();
        if (binary_is_built(binary))
            profile_host_work(&mark, ACTIVITY_BUILD, NULL);
        if (!ok) {
            free(binary);
            return false;
        }
    }
    *result = use(device, binary);
    if (urgency != BUILD_NOW || binary_wait(device, binary, error))
        return true;
    binary->users--;
    return false;
}

static bool refuse_entry(const Device *device, const Signatures *signatures, const char *entry,
                         Error *error) {
    char names[1024] = "";
    for (int i = 0; i < signatures->count; i++) {
        string_append(names, sizeof names, "%s%s", i ? ", " : "", signatures->items[i].name);
    }
    const char *rule = device->driver->naming_rule;
    return error_set(error, "the %s source has no kernel named '%s'; it has %s%s%s",
                     language_name(device->info.target.language), entry, *names ? names : "none",
                     rule ? ". " : "", rule ? rule : "");
}

static bool find_entry(Device *device, Binary *whole, const char *entry, Binary **result, Error *error) {
    const Digest key = hash_text(whole->key, entry);
    Binary *binary = unlink_match(device, key);
    if (!binary) {
        const RealSignature *signature = signatures_find(&whole->signatures, entry);
        if (!signature)
            return refuse_entry(device, &whole->signatures, entry, error);
        binary = malloc(sizeof *binary);
        if (!binary)
            return error_set_kind(error, ERROR_NO_MEMORY, "not enough host memory for a kernel");
        *binary = (Binary){.key = key, .runner = whole->runner, .whole = whole, .signature = signature};
        if (!whole->runner.driver->find(whole->runner.context, whole->kernel, entry, &binary->kernel,
                                        &binary->max_block, error)) {
            free(binary);
            return false;
        }
        whole->users++;
    }
    *result = use(device, binary);
    return true;
}

bool binary_obtain_entry(Device *device, Runner runner, const char *text, const char *entry, Binary **result,
                         Error *error) {
    Binary *whole = NULL;
    if (!binary_obtain(device, runner, &(DriverSource){.text = text}, 0, BUILD_NOW, &whole, error))
        return false;
    const bool ok = find_entry(device, whole, entry, result, error);
    whole->users--;
    return ok;
}

void binary_save(Device *device, Binary *binary) {
    if (binary->whole)
        binary = binary->whole;
    if (!binary->is_unsaved)
        return;
    binary->is_unsaved = false;
    /* Asking for a binary can cost a third of a build, so first see that it has somewhere to go. */
    if (!disk_cache_prepare(&(CachePath){0}))
        return;
    const ProfileMark mark = profile_mark(device->profiler);
    size_t size = 0;
    void *bytes = binary->runner.driver->save(binary->runner.context, binary->kernel, &size);
    store_on_disk(device, binary, bytes, size);
    profile_host_work(&mark, ACTIVITY_SAVE, NULL);
}
