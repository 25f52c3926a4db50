/* What the NVRTC shim and the driver agree on. */
#ifndef EMULATOR_TOOLKIT_H
#define EMULATOR_TOOLKIT_H

/* The shim appends the PTX to a CUBIN, and keeps its offset in these four bytes of the ELF header's padding.
 */
enum { PTX_OFFSET_AT = 12 };

/* The PTX version of a CUDA release: 88, for 8.8, from 12090. CUDA 12.6 brought no new one. */
static inline int ptx_version_of(int release) {
    const int major = release / 1000, minor = release % 1000 / 10;
    return 10 * (major - 4) + (major == 12 && minor >= 6 ? minor - 1 : minor);
}

#endif
