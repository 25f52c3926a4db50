/* What a profile keeps of its records: exact totals, a bounded number of rows, and the start of the trace. */
#include "runtime/profile/profile.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

void profile_make_printable(char *text) {
    for (char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ' || *at == '\x7F')
            *at = '?';
    }
}

const char *figure_name(Figure figure) {
    static const char *const names[FIGURE_COUNT] = {"translate", "compile", "upload", "kernel",
                                                    "download",  "halos",   "gather", "exchange"};
    return names[figure];
}

static Figure figure_of(Activity activity) {
    switch (activity) {
    case ACTIVITY_TRANSLATE: return FIGURE_TRANSLATE;
    case ACTIVITY_BUILD:
    case ACTIVITY_SAVE:
    case ACTIVITY_FIRST_LAUNCH: return FIGURE_COMPILE;
    case ACTIVITY_READ_TABLE:
    case ACTIVITY_UPLOAD: return FIGURE_UPLOAD;
    case ACTIVITY_KERNEL: return FIGURE_KERNEL;
    case ACTIVITY_HALOS: return FIGURE_HALOS;
    case ACTIVITY_GATHER: return FIGURE_GATHER;
    case ACTIVITY_EXCHANGE: return FIGURE_EXCHANGE;
    default: return FIGURE_DOWNLOAD;
    }
}

/* A row of translations keeps this much room for its note, which grows by a sentence for each new reason. */
enum { REASON_SIZE = 320, REASONS_SIZE = 12 * REASON_SIZE };

const char profile_first_call[] = "it had not been called in this way before";
const char profile_library_call[] =
    "one of lua-gpu's own operations had no kernel for these dtypes and sizes";
const char profile_spare_kernel[] =
    "gpu.prepare expects its numbers to change their kinds, or its lists to empty";

/* What tells rows apart. No text is NULL, and an empty name stands for the file and line. */
typedef struct Heading {
    Figure figure;
    const char *name, *device, *file;
    int line;
    const char *note;
} Heading;

static Heading heading_of(const ProfileRecord *record) {
    const ProgramLabel *label = &record->label;
    Heading heading = {.figure = figure_of(record->activity),
                       .name = "",
                       .device = "",
                       .file = record->caller->file,
                       .line = record->caller->line,
                       .note = ""};
    if (heading.figure == FIGURE_GATHER && label->name)
        heading.name = label->name;
    if (heading.figure != FIGURE_KERNEL)
        return heading;
    heading.device = record->device ? record->device->info.id : "host";
    heading.note = label->note ? label->note : "";
    if (label->name) {
        heading.name = label->name;
    } else if (label->file && label->line <= 0 && strcmp(label->file, "?") != 0) {
        heading.name = label->file; /* of a `math` function, this is its name */
    }
    if (label->file && label->line > 0 && !record->caller->is_library) {
        heading.file = label->file;
        heading.line = label->line;
    }
    return heading;
}

static Digest key_of(const Heading *heading) {
    Digest key = {(uint64_t)heading->figure, (uint64_t)heading->line};
    key = hash_bytes(key, heading->name, strlen(heading->name));
    key = hash_bytes(key, heading->device, strlen(heading->device));
    key = hash_bytes(key, heading->note, strlen(heading->note));
    return hash_bytes(key, heading->file, strlen(heading->file));
}

static ProfileRow *find_row(const Profile *profile, Digest key) {
    ProfileRow *row = profile->buckets[key.low % PROFILE_BUCKETS];
    while (row && !digest_equal(row->key, key))
        row = row->next;
    return row;
}

/* Gives a list with room for one more item, or NULL. */
static void *make_room(void *items, int count, int *capacity, size_t item_size) {
    if (count < *capacity)
        return items;
    void *larger = realloc(items, (size_t)(2 * count + 16) * item_size);
    if (larger)
        *capacity = 2 * count + 16;
    return larger;
}

static ProfileRow *make_row(const Heading *heading) {
    enum { LINE_SIZE = 16 };
    const size_t file_size = strlen(heading->file) + 1, device_size = strlen(heading->device) + 1;
    const size_t name_size = strlen(heading->name) + file_size + LINE_SIZE;
    const size_t note_size = strlen(heading->note) + 1;
    ProfileRow *row = calloc(1, sizeof *row + file_size + device_size + name_size + note_size +
                                    (heading->figure == FIGURE_TRANSLATE ? REASONS_SIZE : 0));
    if (!row)
        return NULL;
    row->figure = heading->figure;
    row->line = heading->line;
    row->file = memcpy(row->texts, heading->file, file_size);
    row->device = memcpy(row->texts + file_size, heading->device, device_size);
    char *name = row->texts + file_size + device_size;
    if (*heading->name || heading->line <= 0)
        (void)snprintf(name, name_size, "%s", *heading->name ? heading->name : heading->file);
    else
        (void)snprintf(name, name_size, "%s:%d", heading->file, heading->line);
    row->name = name;
    row->note = memcpy(name + name_size, heading->note, note_size);
    return row;
}

static ProfileRow *add_row(Profile *profile, const Heading *heading, Digest key) {
    ProfileRow **rows = (ProfileRow **)make_room((void *)profile->rows, profile->row_count,
                                                 &profile->row_capacity, sizeof(ProfileRow *));
    if (!rows)
        return NULL;
    profile->rows = rows;
    ProfileRow *row = make_row(heading);
    if (!row)
        return NULL;
    row->key = key;
    row->next = profile->buckets[key.low % PROFILE_BUCKETS];
    return profile->buckets[key.low % PROFILE_BUCKETS] = rows[profile->row_count++] = row;
}

/* Gives NULL for lack of memory. */
static ProfileRow *row_for(Profile *profile, Heading heading) {
    Digest key = key_of(&heading);
    ProfileRow *row = find_row(profile, key);
    if (!row && profile->row_count >= PROFILE_MAX_ROWS) {
        heading = (Heading){.figure = heading.figure,
                            .name = "(others)",
                            .device = "",
                            .file = "(others)",
                            .line = 0,
                            .note = ""};
        key = key_of(&heading);
        row = find_row(profile, key);
    }
    return row ? row : add_row(profile, &heading, key);
}

/* Gives -1 for lack of memory. */
static int track_for(Profile *profile, const Device *device) {
    if (!device)
        return 0;
    for (int i = 0; i < profile->track_count; i++) {
        if (strcmp(profile->tracks[i], device->info.id) == 0)
            return 1 + i;
    }
    TrackName *tracks = realloc(profile->tracks, (size_t)(profile->track_count + 1) * sizeof *tracks);
    if (!tracks)
        return -1;
    profile->tracks = tracks;
    memcpy(tracks[profile->track_count], device->info.id, sizeof *tracks);
    return ++profile->track_count;
}

static bool add_slice(Profile *profile, const ProfileRow *row, const ProfileRecord *record) {
    if (profile->slice_count == PROFILE_MAX_SLICES)
        return false;
    const int track = track_for(profile, record->device);
    ProfileSlice *slices = track < 0 ? NULL
                                     : make_room(profile->slices, profile->slice_count,
                                                 &profile->slice_capacity, sizeof *slices);
    if (!slices)
        return false;
    const Nanoseconds start = record->start > profile->start ? record->start - profile->start : 0;
    profile->slices = slices;
    slices[profile->slice_count++] = (ProfileSlice){.row = row,
                                                    .start = start,
                                                    .duration = record->duration,
                                                    .bytes = record->bytes,
                                                    .activity = record->activity,
                                                    .track = track};
    return true;
}

static void note_reason(ProfileRow *row, const char *reason) {
    static const char more[] = "There were further reasons.";
    const bool is_again =
        reason != profile_first_call && reason != profile_library_call && reason != profile_spare_kernel;
    char *note = row->texts + (row->note - row->texts), sentence[REASON_SIZE];
    (void)snprintf(sentence, sizeof sentence, "A function was translated %sbecause %s.",
                   is_again ? "again " : "", reason);
    profile_make_printable(sentence);
    const char *added = strlen(note) + REASON_SIZE + sizeof more < REASONS_SIZE ? sentence : more;
    if (!strstr(note, sentence) && !strstr(note, added))
        string_append(note, REASONS_SIZE, "%s%s", *note ? " " : "", added);
    row->has_translated_again |= is_again;
}

void profile_add(Profile *profile, const ProfileRecord *record) {
    const Heading heading = heading_of(record);
    profile->figures[heading.figure] += record->charged;
    ProfileRow *row = row_for(profile, heading);
    if (profile->keeps_trace && !(row && add_slice(profile, row, record)))
        profile->slices_left_out++;
    profile->lacks_rows = profile->lacks_rows || !row;
    if (!row)
        return;
    row->calls += record->calls;
    row->bytes += record->bytes;
    row->time += record->charged;
    if (record->activity == ACTIVITY_READ_TABLE && record->label.name && !*row->table)
        (void)snprintf(row->table, sizeof row->table, "%s", record->label.name);
    if (record->activity == ACTIVITY_TRANSLATE && record->label.name)
        note_reason(row, record->label.name);
}

double profile_row_rate(const ProfileRow *row) {
    return row->time > 0 ? (double)row->bytes / (double)row->time : 0;
}

static int compare_rows(const void *first, const void *second) {
    const ProfileRow *a = *(ProfileRow *const *)first, *b = *(ProfileRow *const *)second;
    return a->time == b->time ? strcmp(a->name, b->name) : a->time > b->time ? -1 : 1;
}

void profile_sort(Profile *profile) {
    if (profile->row_count > 1)
        qsort((void *)profile->rows, (size_t)profile->row_count, sizeof(ProfileRow *), compare_rows);
}

void profile_free(Profile *profile) {
    for (int i = 0; i < profile->row_count; i++)
        free(profile->rows[i]);
    free((void *)profile->rows);
    free(profile->slices);
    free(profile->tracks);
    free(profile->text);
    *profile = (Profile){0};
}
