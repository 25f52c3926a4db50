---@meta _
-- Types of sparse matrices and gpu.cg, for the Lua language server. Nothing loads this file.

---@class gpu.Core
local core = {}

---@class gpu.Sparse
---@field shape [integer, integer]
---@field dtype gpu.FloatType
---@field device gpu.Device
---@field nonzeros integer
local Sparse = {}

---@param x gpu.Array|gpu.Table a vector or a matrix
---@return gpu.Array
function Sparse:matmul(x) end

function Sparse:free() end

---A matrix with `values[k]` at `rows[k]`, `cols[k]`. Entries of one place add.
---@param shape [integer, integer]
---@param rows gpu.Array|integer[]
---@param cols gpu.Array|integer[]
---@param values gpu.Array|number[]
---@param dtype? gpu.FloatType|{dtype?: gpu.FloatType, device?: gpu.Which}
---@return gpu.Sparse
function core.sparse(shape, rows, cols, values, dtype) end

---@alias gpu.LinearFunction fun(v: gpu.Array): gpu.Array

---@class gpu.SolveOptions
---@field x0? gpu.Array|gpu.Table
---@field tolerance? number relative to the norm of b
---@field max_iterations? integer
---@field precondition? "jacobi"|"amg"|gpu.LinearFunction

---@class gpu.SolveInfo
---@field converged boolean
---@field iterations integer
---@field residual number relative to the norm of b
---@field message string
---@field estimate? gpu.Array the last x, if it is no solution

-- The rest is for the Lua layer, and is not public.

---The parts of a sparse matrix. Those that are optional are added when they are first needed.
---@class gpu.Matrix
---@field height integer
---@field width integer
---@field count integer of entries
---@field dtype gpu.FloatType
---@field starts gpu.Array of each row's entries, from 0
---@field columns gpu.Array from 0
---@field values gpu.Array
---@field pieces? gpu.Array with the next, of long rows on a GPU, as in src/algorithms/sparse/pieces.h
---@field longest_whole? integer
---@field product? gpu.Job of A:matmul
---@field transposed? gpu.Matrix for gradients
---@field annuls_constants? boolean whether each row adds up to 0
---@field bands? gpu.Array with the next two, a second form, as in src/algorithms/sparse/bands.h
---@field band_values? gpu.Array
---@field reach? integer
---@field levels? {[integer]: gpu.Level, inverse: gpu.Matrix} of multigrid, and what solves the coarsest

---@class gpu.Level
---@field matrix? gpu.Matrix absent from the finest
---@field weights gpu.Array of the smoother
---@field restriction gpu.Matrix
---@field prolongation gpu.Matrix

core.sparse_methods = Sparse

---@type fun(value: any): boolean
core.is_sparse = nil

---Raises unless the value is a live sparse matrix.
---@type fun(matrix: any): gpu.Matrix
core.sparse_parts = nil

---Refuses a square matrix that is plainly unfit for gpu.cg, and gives the reciprocals of its diagonal: for a dense one,
---as that dtype. A sparse one is inspected only once, and gets its bands then.
---@type fun(matrix: gpu.Sparse|gpu.Array, dtype: gpu.FloatType): gpu.Array
core.jacobi_weights = nil

---Gives a matrix its levels, unless it has them.
---@type fun(matrix: gpu.Sparse)
core.set_up_multigrid = nil
