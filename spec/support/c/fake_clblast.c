/* A CLBlast that builds no kernels: it multiplies on the host, as the real header declares. Like some of the
 * real one's kernels, it scales the old result even by 0. FAKE_CLBLAST_STATUS makes every product fail. */
#define CL_TARGET_OPENCL_VERSION 120
#include <clblast_c.h>
#include <stdlib.h>

typedef struct Matrix {
    cl_mem memory;
    size_t offset, leading, rows, columns;
    int is_column_major;
    void *elements;
} Matrix;

static size_t place_of(const Matrix *matrix, size_t row, size_t column) {
    return matrix->is_column_major ? column * matrix->leading + row : row * matrix->leading + column;
}

static size_t extent_of(const Matrix *matrix) {
    return place_of(matrix, matrix->rows - 1, matrix->columns - 1) + 1;
}

static int fetch(Matrix *matrix, size_t size, cl_command_queue queue) {
    matrix->elements = malloc(extent_of(matrix) * size);
    return matrix->leading >= (matrix->is_column_major ? matrix->rows : matrix->columns) &&
           clEnqueueReadBuffer(queue, matrix->memory, CL_TRUE, matrix->offset * size,
                               extent_of(matrix) * size, matrix->elements, 0, NULL, NULL) == CL_SUCCESS;
}

#define AT(type, matrix, row, column) ((type *)(matrix).elements)[place_of(&(matrix), row, column)]

#define DEFINE_GEMM(name, type)                                                                              \
    CLBlastStatusCode name(CLBlastLayout layout, CLBlastTranspose a_transpose, CLBlastTranspose b_transpose, \
                           size_t m, size_t n, size_t k, type alpha, cl_mem a_buffer, size_t a_offset,       \
                           size_t a_ld, cl_mem b_buffer, size_t b_offset, size_t b_ld, type beta,            \
                           cl_mem c_buffer, size_t c_offset, size_t c_ld, cl_command_queue *queue,           \
                           cl_event *event) {                                                                \
        const char *forced = getenv("FAKE_CLBLAST_STATUS");                                                  \
        if (forced)                                                                                          \
            return atoi(forced);                                                                             \
        const int by_columns = layout == CLBlastLayoutColMajor;                                              \
        Matrix a = {                                                                                         \
            a_buffer, a_offset, a_ld, m, k, by_columns != (a_transpose != CLBlastTransposeNo), NULL};        \
        Matrix b = {                                                                                         \
            b_buffer, b_offset, b_ld, k, n, by_columns != (b_transpose != CLBlastTransposeNo), NULL};        \
        Matrix c = {c_buffer, c_offset, c_ld, m, n, by_columns, NULL};                                       \
        int ok = fetch(&a, sizeof(type), *queue) && fetch(&b, sizeof(type), *queue) &&                       \
                 fetch(&c, sizeof(type), *queue);                                                            \
        for (size_t at = 0; ok && at < m * n; at++) {                                                        \
            type sum = 0;                                                                                    \
            for (size_t step = 0; step < k; step++)                                                          \
                sum += AT(type, a, at / n, step) * AT(type, b, step, at % n);                                \
            AT(type, c, at / n, at % n) = alpha * sum + beta * AT(type, c, at / n, at % n);                  \
        }                                                                                                    \
        ok = ok &&                                                                                           \
             clEnqueueWriteBuffer(*queue, c_buffer, CL_TRUE, c_offset * sizeof(type),                        \
                                  extent_of(&c) * sizeof(type), c.elements, 0, NULL, event) == CL_SUCCESS;   \
        free(a.elements);                                                                                    \
        free(b.elements);                                                                                    \
        free(c.elements);                                                                                    \
        return ok ? CLBlastSuccess : CLBlastInvalidValue;                                                    \
    }

DEFINE_GEMM(CLBlastSgemm, float)
DEFINE_GEMM(CLBlastDgemm, double)

CLBlastStatusCode CLBlastClearCache(void) {
    return CLBlastSuccess;
}
