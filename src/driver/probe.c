#include "driver/probe.h"

#include "base/embedded.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The blank lines end whatever the source's last line began. */
Probe probe_begin(const char *source, const char *file) {
    Probe probe = {calloc(1, 1)};
    probe_add(&probe, "%s\n\n%s", source, embedded_text(file));
    return probe;
}

void probe_add(Probe *probe, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int added = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *longer = probe->text && added >= 0 ? realloc(probe->text, probe->length + (size_t)added + 1) : NULL;
    if (!longer) {
        free(probe->text);
        probe->text = NULL;
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf(longer + probe->length, (size_t)added + 1, format, arguments);
    va_end(arguments);
    *probe = (Probe){.text = longer, .length = probe->length + (size_t)added};
}
