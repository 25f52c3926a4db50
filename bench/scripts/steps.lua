-- Runs the heat equation for long, in a process of its own so that the peak of memory is its alone.
-- Prints seconds, peak bytes, kernels built, and array bytes transferred.
local diffuse = require("bench.diffuse")
local gpu = require("gpu")

local RATE, STEPS, HEAT = 0.2, 5000, 1000

local u = gpu.zeros({ 2048, 2048 }, "float32")
u[1024][1024] = HEAT
gpu.sync()

local before, started = gpu.stats(), gpu.clock()
u = diffuse(u, RATE, STEPS)
gpu.sync()
local after, seconds = gpu.stats(), gpu.clock() - started

-- Far from the border, heat from a point spreads as a Gaussian.
for _, distance in ipairs({ 0, 30, 100 }) do
  local expected = HEAT / (4 * math.pi * RATE * STEPS) * math.exp(-distance ^ 2 / (4 * RATE * STEPS))
  assert(math.abs(u[1024][1024 + distance] / expected - 1) < 0.01, "the heat has not spread as it should")
end

---@param field string
---@return number
local function growth(field)
  return after[field] - before[field]
end

print(
  seconds,
  after.bytes_peak,
  growth("compiles") + growth("disk_hits"),
  growth("bytes_uploaded") + growth("bytes_downloaded")
)
