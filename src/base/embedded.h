/* The files of kernels/, which tools/embed.lua turns into C at build time. */
#ifndef LUA_GPU_BASE_EMBEDDED_H
#define LUA_GPU_BASE_EMBEDDED_H

/* The text of kernels/<name>, or NULL if there is no such file. */
const char *embedded_text(const char *name);

#endif
