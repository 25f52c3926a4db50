---@meta _
-- Dense linear algebra, for the Lua language server. Nothing loads this file.

---@class gpu.Linalg
local linalg = {}

---The x for which `a:matmul(x)` is b. A singular matrix is an error.
---@param a gpu.Array|gpu.Table a square matrix, or a stack of them
---@param b gpu.Array|gpu.Table one vector, or matrices whose columns are right-hand sides
---@return gpu.Array
function linalg.solve(a, b) end

---The shortest x that brings `a:matmul(x)` nearest to b.
---@param a gpu.Array|gpu.Table
---@param b gpu.Array|gpu.Table
---@param options? {rcond?: number} Singular values up to this part of the greatest count as 0.
---@return gpu.Array x
---@return gpu.Array residuals the sum of squared errors for each right-hand side
---@return integer|gpu.Array rank an array for a stack
---@return gpu.Array s the singular values
function linalg.lstsq(a, b, options) end

---The lower triangle L for which L times its transpose is a symmetric, positive definite matrix.
---@param a gpu.Array|gpu.Table
---@param options? {upper?: boolean}
---@return gpu.Array
function linalg.cholesky(a, options) end

---Orthonormal columns and an upper triangle, whose product is the matrix. The mode "r" gives only the second.
---@param a gpu.Array|gpu.Table
---@param options? {mode?: "reduced"|"complete"|"r"}
---@return gpu.Array q, gpu.Array r
function linalg.qr(a, options) end

---The singular value decomposition, by default in its reduced form. With `compute_uv = false` it gives only s.
---@param a gpu.Array|gpu.Table
---@param options? {full_matrices?: boolean, compute_uv?: boolean}
---@return gpu.Array u, gpu.Array s, gpu.Array vh
function linalg.svd(a, options) end

---The eigenvalues of a symmetric matrix, from the least, and an eigenvector in each column.
---@param a gpu.Array|gpu.Table
---@param options? {eigvals_only?: boolean}
---@return gpu.Array values, gpu.Array vectors
function linalg.eigh(a, options) end

-- The rest is for lua/gpu/linalg/, and is not public.

---@class gpu.Core
local core = {}

---src/driver/dense/dense.h says what each routine takes.
---@class gpu.DenseTask
---@field routine string
---@field m integer
---@field n integer
---@field k? integer
---@field option? boolean

---Raises if the task is too large for a library.
---@type fun(task: gpu.DenseTask)
core.check_dense = nil

---Whether LUA_GPU_SOLVER names a library for the device, or else one is wanted and can be loaded.
---@type fun(task: gpu.DenseTask, device: gpu.Device, is_wanted: boolean): boolean
core.has_dense = nil

---Works in place on contiguous stacks that fill their memory, and waits. It gives the first matrix that has failed, if
---any, and LAPACK's `info` for it.
---@type fun(task: gpu.DenseTask, ...: gpu.Array?): (matrix: integer?, info: integer?)
core.run_dense = nil
