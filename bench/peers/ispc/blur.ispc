#include "common.isph"

#define STRIP 64

// Each channel of each pixel is a column.
#define LINE (3 * N)

static inline uint16 across(IN(uint8, image), int at) {
    const uint16 middle = image[at];
    return (uint16)image[at - 3] + middle + middle + (uint16)image[at + 3];
}

task void part(IN(uint8, image), OUT(uint8, out)) {
    for (uniform int i = FIRST(STRIP) + 1; i <= END(N - 2, STRIP); i++) {
        foreach (at = i * LINE + 3 ... i * LINE + LINE - 3) {
            const uint16 middle = across(image, at);
            const uint16 weighted = across(image, at - LINE) + middle + middle + across(image, at + LINE);
            out[at] = (uint8)((weighted + (uint16)8) >> (uint16)4);
        }
    }
}

export void run(IN(uint8, image), OUT(uint8, out)) {
    launch[TASKS(N - 2, STRIP)] part(image, out);
}
