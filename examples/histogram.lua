-- Counts how often each byte occurs. A block counts in shared memory, where atomics are cheap, and adds its counts to
-- the whole once.
--
--   lua examples/histogram.lua [COUNT]
local gpu = require("gpu")

local BINS, BLOCK, PER_THREAD = 256, 128, 64

local count_bytes = gpu.kernel(function(bytes, counts)
  local ours = gpu.shared(BINS, "int32")
  local share = BLOCK * PER_THREAD
  local last = gpu.block_id() * share
  for i = last - share + gpu.thread_id(), math.min(last, #bytes), BLOCK do
    gpu.atomic_add(ours, bytes[i] + 1, 1)
  end
  gpu.barrier()
  for bin = gpu.thread_id(), BINS, BLOCK do
    gpu.atomic_add(counts, bin, ours[bin])
  end
end)

---@param bytes gpu.Array
---@return gpu.Array counts That of the byte 0 comes first.
local function histogram(bytes)
  local counts = gpu.zeros(BINS, "int32")
  count_bytes:launch({ grid = math.ceil(#bytes / (BLOCK * PER_THREAD)), block = BLOCK }, bytes, counts)
  return counts
end

local count = math.floor(assert(tonumber(arg[1] or 5000000), "the count must be a number"))
local bytes = gpu.generate(count, function()
  return math.random(0, 127) + math.random(0, 128)
end, { dtype = "uint8" })

local expected = {}
for _, byte in ipairs(bytes:totable()) do
  expected[byte + 1] = (expected[byte + 1] or 0) + 1
end
for bin, found in ipairs(histogram(bytes):totable()) do
  assert(found == (expected[bin] or 0), "a count differs from plain Lua's")
end
print(("The histogram of %d bytes agrees with plain Lua, on %s"):format(count, gpu.device().name))

local seconds = gpu.bench(function()
  histogram(bytes)
end).median
print(("%.3f ms, %.1f GB/s"):format(1000 * seconds, count / seconds / 1e9))
