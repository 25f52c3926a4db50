-- The running totals of an array of any length, from the running totals within blocks.
--
--   lua examples/prefix_sum.lua [COUNT]
local gpu = require("gpu")

local BLOCK = 256

local function add(x, y)
  return x + y
end

local scan_blocks = gpu.kernel(function(values, sums, totals)
  local i = gpu.global_id()
  local sum = gpu.block_scan(values[i] or 0, add)
  if i <= #sums then
    sums[i] = sum
  end
  if gpu.thread_id() == BLOCK then
    totals[gpu.block_id()] = sum
  end
end)

local add_earlier_blocks = gpu.kernel(function(sums, earlier)
  local i = gpu.global_id()
  if i <= #sums then
    sums[i] = sums[i] + (earlier[gpu.block_id() - 1] or 0)
  end
end)

---Blocks cannot wait for each other, so their totals are summed by further launches, in the same way.
---@param values gpu.Array
---@return gpu.Array
local function prefix_sum(values)
  local sizes = { grid = math.ceil(#values / BLOCK), block = BLOCK }
  local sums, totals = gpu.empty(#values, values.dtype), gpu.empty(sizes.grid, values.dtype)
  scan_blocks:launch(sizes, values, sums, totals)
  if sizes.grid > 1 then
    add_earlier_blocks:launch(sizes, sums, prefix_sum(totals))
  end
  return sums
end

local count = math.floor(assert(tonumber(arg[1] or 5000000), "the count must be a number"))
local values = gpu.generate(count, function()
  return math.random(-50, 100)
end, { dtype = "int32" })

local sums, total = prefix_sum(values):totable(), 0
for i, value in ipairs(values:totable()) do
  total = total + value
  assert(sums[i] == total, "a sum differs from plain Lua's")
end
print(("The running totals of %d numbers agree with plain Lua, on %s"):format(count, gpu.device().name))

local seconds = gpu.bench(function()
  prefix_sum(values)
end).median
print(("%.3f ms, %.1f GB/s"):format(1000 * seconds, 8 * count / seconds / 1e9))
