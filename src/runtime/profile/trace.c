/* A profile's slices in the Chrome trace format, which is JSON. The host and each device are a thread. */
#include "os/file.h"
#include "runtime/profile/profile.h"

#include <inttypes.h>

/* Measures the first character, and gives 0 if it is malformed, overlong, a surrogate or beyond U+10FFFF. */
static size_t utf8_length(const unsigned char *text) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (*text < 0x80)
        return 1;
    const size_t length = *text < 0xC0 || *text >= 0xF8 ? 0 : *text < 0xE0 ? 2 : *text < 0xF0 ? 3 : 4;
    uint32_t code = *text & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    return code < least[length] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF) ? 0 : length;
}

static void write_string(FILE *out, const char *text) {
    (void)fputc('"', out);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const size_t length = utf8_length(at);
        if (length == 0)
            (void)fputs("\\ufffd", out);
        else if (*at == '"' || *at == '\\')
            (void)fprintf(out, "\\%c", *at);
        else if (*at < ' ')
            (void)fprintf(out, "\\u%04x", (unsigned)*at);
        else
            (void)fwrite(at, 1, length, out);
        at += length > 0 ? length : 1;
    }
    (void)fputc('"', out);
}

/* Writes microseconds, with a point whatever the locale. */
static void write_time(FILE *out, const char *key, Nanoseconds time) {
    (void)fprintf(out, ",\"%s\":%" PRId64 ".%03d", key, time / 1000, (int)(time % 1000));
}

/* Leaves the event open. */
static void begin_event(FILE *out, char phase, int track, const char *name) {
    (void)fprintf(out, ",\n{\"ph\":\"%c\",\"pid\":1,\"tid\":%d,\"name\":", phase, track + 1);
    write_string(out, name);
}

static const char *slice_name(const ProfileSlice *slice) {
    switch (slice->activity) {
    case ACTIVITY_KERNEL: return slice->row->name;
    case ACTIVITY_FIRST_LAUNCH: return "first launch";
    case ACTIVITY_SAVE: return "save to cache";
    case ACTIVITY_READ_TABLE: return "read table";
    case ACTIVITY_MAKE_TABLE: return "make table";
    default: return figure_name(slice->row->figure);
    }
}

static void write_slice(FILE *out, const ProfileSlice *slice) {
    begin_event(out, 'X', slice->track, slice_name(slice));
    write_time(out, "ts", slice->start);
    write_time(out, "dur", slice->duration);
    (void)fprintf(out, ",\"cat\":\"%s\",\"args\":{\"file\":", figure_name(slice->row->figure));
    write_string(out, slice->row->file);
    (void)fprintf(out, ",\"line\":%d", slice->row->line);
    if (slice->track > 0)
        (void)fprintf(out, ",\"bytes\":%" PRIu64, slice->bytes);
    (void)fputs("}}", out);
}

static bool write_trace(FILE *out, const void *context, Error *error) {
    (void)error;
    const Profile *profile = context;
    (void)fputs("{\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"tid\":1,\"name\":\"process_name\","
                "\"args\":{\"name\":\"lua-gpu\"}}",
                out);
    for (int track = 0; track <= profile->track_count; track++) {
        begin_event(out, 'M', track, "thread_name");
        (void)fprintf(out, ",\"args\":{\"name\":\"%s\"}}", track > 0 ? profile->tracks[track - 1] : "host");
    }
    begin_event(out, 'X', 0, profile->slices_left_out > 0 ? "profile (the trace is cut)" : "profile");
    write_time(out, "ts", 0);
    write_time(out, "dur", profile->wall);
    (void)fprintf(out, ",\"cat\":\"wall\",\"args\":{\"events_left_out\":%" PRIu64 "}}",
                  profile->slices_left_out);
    for (int i = 0; i < profile->slice_count; i++)
        write_slice(out, &profile->slices[i]);
    (void)fputs("\n]}\n", out);
    return true;
}

bool profile_save(const Profile *profile, const char *path, Error *error) {
    Error cause;
    return file_replace(path, write_trace, profile, &cause) ||
           error_set(error, "cannot save the trace as '%.2000s': %s", path, cause.message);
}
