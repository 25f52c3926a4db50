/* Converting text to UTF-8. */
#ifndef LUA_GPU_OS_ENCODING_H
#define LUA_GPU_OS_ENCODING_H

#include <stddef.h>

typedef struct Recoder Recoder;

/* Takes a name such as "UTF-16LE". Gives NULL if the system lacks that encoding. */
Recoder *recoder_open(const char *encoding);
/* Converts until the input or the room runs out, or a character is bad, and moves all four past what it did.
 */
void recoder_convert(Recoder *recoder, char **from, size_t *from_size, char **to, size_t *room);
/* Does nothing for NULL. */
void recoder_close(Recoder *recoder);

#endif
