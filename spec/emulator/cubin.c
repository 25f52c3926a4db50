/* The little that is read from a CUBIN. It may lie at any alignment, so its parts are copied out. */
#include "emulator.h"
#include "toolkit.h"

#include <elf.h>
#include <string.h>

/* A record of the section .nv.info. Only the sized format is followed by as many bytes as its head says. */
typedef struct InfoHead {
    uint8_t format, attribute;
    uint16_t size;
} InfoHead;

enum { SIZED_FORMAT = 4, REGISTER_COUNT = 0x2F };

bool is_cubin(const void *image) {
    return strncmp(image, ELFMAG, SELFMAG) == 0;
}

const char *cubin_ptx(const void *image) {
    uint32_t offset;
    memcpy(&offset, (const char *)image + PTX_OFFSET_AT, sizeof offset);
    return offset ? (const char *)image + offset : NULL;
}

static Elf64_Shdr section_at(const char *image, const Elf64_Ehdr *header, size_t index) {
    Elf64_Shdr section;
    memcpy(&section, image + header->e_shoff + index * header->e_shentsize, sizeof section);
    return section;
}

/* Empty if there is none. */
static Elf64_Shdr section_named(const char *image, const char *name) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    const char *names = image + section_at(image, &header, header.e_shstrndx).sh_offset;
    for (size_t i = 0; i < header.e_shnum; i++) {
        const Elf64_Shdr section = section_at(image, &header, i);
        if (strcmp(names + section.sh_name, name) == 0)
            return section;
    }
    return (Elf64_Shdr){0};
}

int cubin_registers(const void *image, const char *kernel) {
    const char *bytes = image;
    const Elf64_Shdr info = section_named(bytes, ".nv.info");
    const char *symbols = bytes + section_named(bytes, ".symtab").sh_offset;
    const char *names = bytes + section_named(bytes, ".strtab").sh_offset;
    InfoHead head;
    for (size_t at = info.sh_offset; at < info.sh_offset + info.sh_size;) {
        memcpy(&head, bytes + at, sizeof head);
        at += sizeof head;
        if (head.format != SIZED_FORMAT)
            continue;
        if (head.attribute == REGISTER_COUNT) {
            uint32_t symbol_and_count[2];
            Elf64_Sym symbol;
            memcpy(symbol_and_count, bytes + at, sizeof symbol_and_count);
            memcpy(&symbol, symbols + symbol_and_count[0] * sizeof symbol, sizeof symbol);
            if (strcmp(names + symbol.st_name, kernel) == 0)
                return (int)symbol_and_count[1];
        }
        at += head.size;
    }
    return 0;
}
