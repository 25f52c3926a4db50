/* The part of machine.h that asks the processor itself. */
#include "os/system.h"

#include "os/machine.h"

#include <stdio.h>
#include <string.h>

#ifdef __x86_64__
#include <cpuid.h>
#endif

void machine_processor_name(char *name, size_t size) {
    unsigned words[13] = {0};
#ifdef __x86_64__
    if (__get_cpuid_max(0x80000000, NULL) >= 0x80000004) {
        for (unsigned leaf = 0; leaf < 3; leaf++)
            __cpuid(0x80000002 + leaf, words[4 * leaf], words[4 * leaf + 1], words[4 * leaf + 2],
                    words[4 * leaf + 3]);
    }
#endif
    const char *text = (const char *)words;
    text += strspn(text, " ");
    int length = (int)strlen(text);
    while (length > 0 && text[length - 1] == ' ')
        length--;
    (void)snprintf(name, size, "%.*s%s", length, text, length > 0 ? "" : "CPU");
}
