-- The matrix product, in tiles. A block makes one tile of the result, and each of its threads one element. Every
-- element that the block reads from the device's memory serves a whole row or column of threads.
local gpu = require("gpu")

local TILE = 16

local function multiply(a, b, c)
  local left, right = gpu.shared({ TILE, TILE }, a.dtype), gpu.shared({ TILE, TILE }, b.dtype)
  local x, y = gpu.thread_id(1), gpu.thread_id(2)
  local column, row = gpu.global_id(1), gpu.global_id(2)
  local sum = 0.0
  for before = 0, #b - 1, TILE do
    -- A tile that hangs over the edge is filled up with zeros.
    left[y][x] = a[row] and a[row][before + x] or 0
    right[y][x] = b[before + y] and b[before + y][column] or 0
    gpu.barrier()
    for k = 1, TILE do
      sum = sum + left[y][k] * right[k][x]
    end
    gpu.barrier()
  end
  if row <= #c and column <= #c[row] then
    c[row][column] = sum
  end
end

---@param a gpu.Array
---@param b gpu.Array
---@param options? gpu.KernelOptions
---@return gpu.Array
return function(a, b, options)
  local rows, columns = #a, b.shape[2]
  assert(a.shape[2] == #b, "the first matrix must have a column for each row of the second")
  local c = gpu.empty({ rows, columns }, a.dtype)
  local grid = { math.ceil(columns / TILE), math.ceil(rows / TILE) }
  gpu.kernel(multiply, options):launch({ grid = grid, block = { TILE, TILE } }, a, b, c)
  return c
end
