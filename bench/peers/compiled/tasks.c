/* The three functions through which ISPC's `launch` reaches the cores, on OpenMP. A function launches once.
 */
#include <stdint.h>
#include <stdlib.h>

typedef void Task(void *data, int thread, int threads, int task, int tasks, int x, int y, int z, int width,
                  int height, int depth);

void *ISPCAlloc(void **handle, int64_t size, int32_t alignment) {
    return *handle = aligned_alloc(alignment, (size / alignment + 1) * alignment);
}

void ISPCLaunch(void **handle, Task *task, void *data, int count, int height, int depth) {
#pragma omp parallel for schedule(dynamic)
    for (int index = 0; index < count; index++)
        task(data, 0, 1, index, count, index, 0, 0, count, height, depth);
}

void ISPCSync(void *handle) {
    free(handle);
}
