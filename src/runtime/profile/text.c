/* A profile as a table for people. Numbers are printed as integers, so the locale has no say. */
#include "runtime/profile/profile.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_KERNELS_SHOWN = 30, MAX_CAUSES_SHOWN = 10, FEW_BYTES = 64, MANY_CALLS = 8 };

typedef struct ReportCell {
    char text[96];
} ReportCell;

/* Prints three digits, in the largest of the units that leaves it at least 1. Each is 1,000 of the one
 * before. */
static ReportCell scaled(double value, const char *const *units) {
    int unit = 0;
    for (; value >= 999.5 && units[unit + 1]; unit++)
        value /= 1000;
    const int digits = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    const int64_t scale = digits == 0 ? 1 : digits == 1 ? 10 : 100;
    const int64_t whole = (int64_t)(value * (double)scale + 0.5);
    ReportCell cell;
    if (digits == 0)
        (void)snprintf(cell.text, sizeof cell.text, "%" PRId64 "%s", whole, units[unit]);
    else
        (void)snprintf(cell.text, sizeof cell.text, "%" PRId64 ".%0*" PRId64 "%s", whole / scale, digits,
                       whole % scale, units[unit]);
    return cell;
}

TimeText profile_time_text(Nanoseconds time) {
    static const char *const units[] = {" us", " ms", " s", NULL};
    TimeText result = {"0"};
    if (time > 0)
        (void)snprintf(result.text, sizeof result.text, "%.23s", scaled((double)time / 1000, units).text);
    return result;
}

static ReportCell bytes_text(uint64_t bytes) {
    static const char *const units[] = {" kB", " MB", " GB", " TB", NULL};
    ReportCell cell = {""};
    if (bytes >= 1000)
        return scaled((double)bytes / 1000, units);
    if (bytes > 0)
        (void)snprintf(cell.text, sizeof cell.text, "%" PRIu64 " B", bytes);
    return cell;
}

static ReportCell rate_text(const ProfileRow *row) {
    static const char *const units[] = {"", NULL};
    return scaled(profile_row_rate(row), units);
}

static ReportCell printable(const char *text) {
    ReportCell cell;
    if (snprintf(cell.text, sizeof cell.text, "%s", text) >= (int)sizeof cell.text) {
        size_t end = sizeof cell.text - sizeof "...";
        while (end > 0 && ((unsigned char)cell.text[end] & 0xC0) == 0x80)
            end--;
        memcpy(cell.text + end, "...", sizeof "...");
    }
    profile_make_printable(cell.text);
    return cell;
}

static ReportCell place_text(const ProfileRow *row) {
    char place[sizeof(ReportCell)];
    (void)snprintf(place, sizeof place, row->line > 0 ? "%.80s:%d" : "%.80s", row->file, row->line);
    return printable(place);
}

static int percent(Nanoseconds part, Nanoseconds whole) {
    return whole > 0 ? (int)(100 * (double)part / (double)whole + 0.5) : 0;
}

typedef struct ReportText {
    char *text;
    size_t size;
    bool has_failed; /* for want of memory */
} ReportText;

PRINTF_LIKE(2, 3) static void add(ReportText *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = realloc(out->text, out->size + length + 1);
    if (!text) {
        out->has_failed = true;
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf(text + out->size, length + 1, format, arguments);
    va_end(arguments);
    out->text = text;
    out->size += length;
}

static void print_figures(ReportText *out, const Profile *profile) {
    for (int figure = 0; figure < FIGURE_COUNT; figure++) {
        const Nanoseconds time = profile->figures[figure];
        if (figure < FIGURE_HALOS || time > 0)
            add(out, "%-9s %9s %4d%%\n", figure_name((Figure)figure), profile_time_text(time).text,
                percent(time, profile->wall));
    }
    add(out, "%-9s %9s", "wall", profile_time_text(profile->wall).text);
}

/* The user's text comes last, where its width does not matter. */
static void print_kernel(ReportText *out, const ProfileRow *row) {
    const ReportCell name = printable(row->name), place = place_text(row);
    add(out, "\n%9s %9" PRIu64 " %9s %9s  %-9s %s", profile_time_text(row->time).text, row->calls,
        profile_time_text(row->time / (Nanoseconds)row->calls).text, rate_text(row).text, row->device,
        name.text);
    if (strcmp(name.text, place.text) != 0)
        add(out, " (%s)", place.text);
}

static void print_cause(ReportText *out, const ProfileRow *row) {
    add(out, "\n%9s %9" PRIu64 " %9s  %-9s %s", profile_time_text(row->time).text, row->calls,
        bytes_text(row->bytes).text, figure_name(row->figure), place_text(row).text);
    if (row->figure == FIGURE_GATHER)
        add(out, " (%s)", printable(row->name).text);
}

typedef enum ReportPart { PART_KERNELS, PART_CAUSES, PART_EXCHANGES } ReportPart;

static ReportPart part_of(const ProfileRow *row) {
    return row->figure == FIGURE_KERNEL ? PART_KERNELS
           : row->figure < FIGURE_HALOS ? PART_CAUSES
                                        : PART_EXCHANGES;
}

/* Exchanges have a table of their own, since a gather that is quick today is what ends a script's scaling. */
static void print_rows(ReportText *out, const Profile *profile, ReportPart part) {
    static const char *const heads[] = {"     time     calls      each      GB/s  device    kernel",
                                        "     time     calls     bytes  cost      line",
                                        "     time     calls     bytes  exchange  line"};
    const int most = part == PART_CAUSES ? MAX_CAUSES_SHOWN : MAX_KERNELS_SHOWN;
    int count = 0;
    for (int i = 0; i < profile->row_count; i++) {
        const ProfileRow *row = profile->rows[i];
        if (part_of(row) != part || ++count > most)
            continue;
        if (count == 1)
            add(out, "\n\n%s", heads[part]);
        (part == PART_KERNELS ? print_kernel : print_cause)(out, row);
    }
    if (count > most)
        add(out, "\n      and %d more", count - most);
}

static void print_notes(ReportText *out, const Profile *profile) {
    for (int i = 0, count = 0; i < profile->row_count && count < MAX_KERNELS_SHOWN; i++) {
        const ProfileRow *row = profile->rows[i];
        count += row->figure == FIGURE_KERNEL || row->has_translated_again;
        if (row->figure == FIGURE_KERNEL ? *row->note : row->has_translated_again)
            add(out, "\n\n%s: %s", printable(row->name).text, row->note);
    }
}

static const ProfileRow *dearest_row(const Profile *profile, Figure first, Figure second) {
    for (int i = 0; i < profile->row_count; i++) {
        if (profile->rows[i]->figure == first || profile->rows[i]->figure == second)
            return profile->rows[i];
    }
    return NULL;
}

static const ProfileRow *translations_at(const Profile *profile, const ProfileRow *place) {
    for (int i = 0; i < profile->row_count; i++) {
        const ProfileRow *row = profile->rows[i];
        if (row->figure == FIGURE_TRANSLATE && row->line == place->line &&
            strcmp(row->file, place->file) == 0)
            return row;
    }
    return NULL;
}

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void explain_compiling(ReportText *out, const Profile *profile, const ProfileRow *row) {
    const ProfileRow *translations = translations_at(profile, row);
    if (translations && translations->calls > 1)
        add(out, "translates %" PRIu64 " kernels.", translations->calls);
    else if (row->calls > 1)
        add(out, "builds %" PRIu64 " kernels.", row->calls);
    else
        add(out, "runs a kernel for the first time.");
    add(out, "\n%s",
        translations && translations->has_translated_again
            ? "The note on that line says what changed."
            : "Later calls skip that; gpu.bench leaves it out.");
}

static void explain_transfers(ReportText *out, const ProfileRow *row) {
    add(out, "makes %" PRIu64 " %s%s", row->calls, figure_name(row->figure), plural(row->calls));
    if (row->bytes > 0)
        add(out, ", %s in all", bytes_text(row->bytes).text);
    if (*row->table)
        add(out, ".\nThe captured table '%s' is uploaded at each call; capture a gpu.array instead.",
            printable(row->table).text);
    else if (row->calls >= MANY_CALLS && row->bytes <= FEW_BYTES * row->calls)
        add(out, ".\nEach element that the host reads or writes is a transfer; move whole arrays, with "
                 "a:totable() or a:assign(t).");
    else
        add(out, ".\nData that is kept in arrays stays on the device.");
}

/* Two figures dominate if together they exceed all the others. */
static void print_verdict(ReportText *out, const Profile *profile, Figure first, Figure second) {
    const Nanoseconds part = profile->figures[first] + profile->figures[second];
    Nanoseconds all = 0;
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
        all += profile->figures[figure];
    const ProfileRow *row = dearest_row(profile, first, second);
    if (!row || part <= all - part)
        return;
    add(out, "\n\n%s, with %d%% of the wall time. Above all, %s ",
        first == FIGURE_UPLOAD ? "Transfers dominate" : "Compiling dominates", percent(part, profile->wall),
        place_text(row).text);
    if (first == FIGURE_UPLOAD)
        explain_transfers(out, row);
    else
        explain_compiling(out, profile, row);
}

const char *profile_text(Profile *profile) {
    if (profile->text)
        return profile->text;
    ReportText report = {0}, *out = &report;
    print_figures(out, profile);
    print_rows(out, profile, PART_KERNELS);
    print_rows(out, profile, PART_CAUSES);
    print_rows(out, profile, PART_EXCHANGES);
    print_notes(out, profile);
    print_verdict(out, profile, FIGURE_TRANSLATE, FIGURE_COMPILE);
    print_verdict(out, profile, FIGURE_UPLOAD, FIGURE_DOWNLOAD);
    if (profile->slices_left_out > 0)
        add(out, "\n\nThe trace is cut: it leaves out %" PRIu64 " events, which the figures include.",
            profile->slices_left_out);
    if (report.has_failed)
        free(report.text);
    else
        profile->text = report.text;
    return profile->text;
}
