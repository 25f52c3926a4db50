#include "os/system.h"

#ifndef _WIN32

#include "os/encoding.h"

#include <iconv.h>
#include <stdint.h>

Recoder *recoder_open(const char *encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    return (intptr_t)converter == -1 ? NULL : (Recoder *)converter;
}

void recoder_convert(Recoder *recoder, char **from, size_t *from_size, char **to, size_t *room) {
    (void)iconv((iconv_t)recoder, from, from_size, to, room);
}

void recoder_close(Recoder *recoder) {
    if (recoder)
        (void)iconv_close((iconv_t)recoder);
}

#endif
