-- Multiplies two matrices with the cooperative kernel in kernels/matmul.lua, and checks the result in plain Lua.
--
--   lua examples/matmul.lua [ROWS [INNER [COLUMNS]]]
package.path = (arg[0]:match(".*/") or "") .. "../?.lua;" .. package.path
local gpu = require("gpu")
local matmul = require("examples.kernels.matmul")

local rows = math.floor(assert(tonumber(arg[1] or 500), "the rows must be a number"))
local inner = math.floor(assert(tonumber(arg[2] or rows), "the inner size must be a number"))
local columns = math.floor(assert(tonumber(arg[3] or rows), "the columns must be a number"))

local a, b = gpu.rand({ rows, inner }, "float32"), gpu.rand({ inner, columns }, "float32")

local left, right, product = a:totable(), b:transpose():totable(), matmul(a, b):totable()
for i = 1, rows do
  for j = 1, columns do
    local row, column, sum = left[i], right[j], 0
    for k = 1, inner do
      sum = sum + row[k] * column[k]
    end
    assert(math.abs(product[i][j] - sum) <= 1e-4 * sum, "an element differs from plain Lua's")
  end
end
print(("%d x %d times %d x %d agrees with plain Lua, on %s"):format(rows, inner, inner, columns, gpu.device().name))

local seconds = gpu.bench(function()
  matmul(a, b)
end).median
print(("%.3f ms, %.1f GFLOP/s"):format(1000 * seconds, 2 * rows * inner * columns / seconds / 1e9))
