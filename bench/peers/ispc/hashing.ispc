#include "common.isph"

task void part(IN(uint32, keys), OUT(uint32, out)) {
    foreach (j = FIRST(RUN) ... END(N, RUN)) {
        uint32 a = keys[j];
#pragma unroll
        for (uniform int pass = 0; pass < ROUNDS; pass++) {
            a = a + 0x7ED55D16u + (a << 12);
            a = a ^ 0xC761C23Cu ^ (a >> 19);
            a = a + 0x165667B1u + (a << 5);
            a = (a + 0xD3A2646Cu) ^ (a << 9);
            a = a + 0xFD7046C5u + (a << 3);
            a = a ^ 0xB55A4F09u ^ (a >> 16);
        }
        out[j] = a;
    }
}

export void run(IN(uint32, keys), OUT(uint32, out)) {
    launch[TASKS(N, RUN)] part(keys, out);
}
