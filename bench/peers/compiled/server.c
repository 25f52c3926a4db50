/* Serves the one row whose `run` it is linked with. bench/runner/process.lua describes the exchange, and the
 * command that builds this has printed the version. */
#include <omp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_ARRAYS = 16, LINE = 64, PAGE = 4096, PREAMBLE = 10 };

/* A twin takes only as many pointers as it has arrays. Every calling convention of C ignores the rest. */
void run(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *,
         void *, void *, void *, void *);

typedef struct NpyFile {
    unsigned char header[PAGE];
    size_t header_size, size;
} NpyFile;

static NpyFile files[MAX_ARRAYS];
static void *arrays[MAX_ARRAYS];
static int count;

static void require(int condition, const char *subject) {
    if (!condition) {
        perror(subject);
        exit(1);
    }
}

static FILE *open_array(const char *folder, const char *kind, int number, const char *mode) {
    char path[PAGE];
    snprintf(path, sizeof path, "%s/%s-%d.npy", folder, kind, number);
    return fopen(path, mode);
}

/* It asks for large pages, as lua-gpu and NumPy do. */
static void *allocate(size_t size) {
    char *memory = aligned_alloc(LINE, (size / LINE + 2) * LINE);
    require(memory != NULL, "allocating");
#ifdef MADV_HUGEPAGE
    const size_t before = -(uintptr_t)memory % PAGE;
    if (size > before)
        madvise(memory + before, size - before, MADV_HUGEPAGE);
#endif
    return memory;
}

static void read_all(const char *folder, const char *kind) {
    FILE *stream;
    for (int number = 1; (stream = open_array(folder, kind, number, "rb")); number++, count++) {
        require(count < MAX_ARRAYS, "too many arrays");
        NpyFile *file = &files[count];
        require(fread(file->header, 1, PAGE, stream) >= PREAMBLE, kind);
        file->header_size = PREAMBLE + file->header[8] + 256 * file->header[9];
        fseek(stream, 0, SEEK_END);
        file->size = ftell(stream) - file->header_size;
        fseek(stream, file->header_size, SEEK_SET);
        arrays[count] = allocate(file->size);
        require(fread(arrays[count], 1, file->size, stream) == file->size, kind);
        fclose(stream);
    }
}

static double time_runs(int runs) {
    void **a = arrays;
    const double started = omp_get_wtime();
    while (runs-- > 0)
        run(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13], a[14],
            a[15]);
    return omp_get_wtime() - started;
}

static void load(const char *from, const char *to) {
    read_all(from, "input");
    const int inputs = count;
    read_all(from, "output");
    time_runs(1);
    for (int index = inputs; index < count; index++) {
        FILE *stream = open_array(to, "result", index - inputs + 1, "wb");
        require(stream != NULL, to);
        fwrite(files[index].header, 1, files[index].header_size, stream);
        fwrite(arrays[index], 1, files[index].size, stream);
        require(fclose(stream) == 0, to);
    }
}

int main(void) {
    char line[3 * PAGE], from[PAGE], to[PAGE];
    int runs = 0;
    while (fgets(line, sizeof line, stdin)) {
        if (sscanf(line, "load %*s %*s %*s %4095[^\t] %4095[^\n]", from, to) == 2) {
            load(from, to);
            puts("ready");
        } else if (sscanf(line, "time %d", &runs) == 1) {
            printf("%.9g\n", time_runs(runs));
        } else {
            puts("failed");
        }
        fflush(stdout);
    }
}
