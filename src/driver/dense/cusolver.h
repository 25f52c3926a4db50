/* cuSOLVER, in our context and on our stream. Like a driver, this is mechanism only. */
#ifndef LUA_GPU_DRIVER_DENSE_CUSOLVER_H
#define LUA_GPU_DRIVER_DENSE_CUSOLVER_H

#include "driver/dense/cusolver_api.h"
#include "driver/dense/dense.h"
#include "driver/driver.h"

typedef struct Cusolver {
    CusolverApi api;
    void *handle; /* NULL unless it is open */
} Cusolver;

/* Reads LUA_GPU_CUSOLVER. */
bool cusolver_open(Cusolver *self, DriverContext *context, Error *error);
/* This does nothing unless it is open. */
void cusolver_close(Cusolver *self, DriverContext *context);

typedef struct CusolverMemory {
    DriverMemory *operands[DENSE_OPERANDS];
    DriverMemory *work, *infos; /* the second has an int for each matrix */
    int work_count;             /* of elements */
} CusolverMemory;

/* Sets `work_count`, for the operands. A failure leaves them as they are. */
bool cusolver_plan(const Cusolver *self, DriverContext *context, const DenseTask *task,
                   CusolverMemory *memory, Error *error);
/* This runs in order with the driver's other work, as one piece for its timers. It may wait. */
bool cusolver_run(const Cusolver *self, DriverContext *context, const DenseTask *task,
                  const CusolverMemory *memory, Error *error);

#endif
