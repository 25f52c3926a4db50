#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for open_memstream */
#endif

#include "driver/probe.h"

#include "base/embedded.h"

#include <stdlib.h>

/* The blank lines end whatever the source's last line began. */
bool probe_begin(Probe *probe, const char *source, const char *file) {
    probe->text = NULL;
    probe->stream = open_memstream(&probe->text, &probe->size);
    if (probe->stream)
        (void)fprintf(probe->stream, "%s\n\n%s", source, embedded_text(file));
    return probe->stream != NULL;
}

char *probe_end(Probe *probe) {
    const bool is_whole = !ferror(probe->stream);
    if (fclose(probe->stream) == 0 && is_whole)
        return probe->text;
    free(probe->text);
    return NULL;
}
