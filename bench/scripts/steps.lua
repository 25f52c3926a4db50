-- Runs the heat equation for long, in a process of its own so that the peak of memory is its alone.
-- Prints seconds, peak bytes, kernels built, and array bytes transferred.
--
--   bench/scripts/steps.lua SIZE STEPS
local diffuse = require("bench.diffuse")
local gpu = require("gpu")

local SIZE, STEPS = math.floor(assert(tonumber(arg[1]))), math.floor(assert(tonumber(arg[2])))
local RATE, HEAT, MIDDLE = 0.2, 1000, math.floor(SIZE / 2)

local u = gpu.zeros({ SIZE, SIZE }, "float32")
u[MIDDLE][MIDDLE] = HEAT
gpu.sync()

local before, started = gpu.stats(), gpu.clock()
u = diffuse(u, RATE, STEPS)
gpu.sync()
local after, seconds = gpu.stats(), gpu.clock() - started

-- Far from the border, heat from a point spreads as a Gaussian.
for _, deviations in ipairs({ 0, 0.7, 2.2 }) do
  local distance = math.floor(deviations * math.sqrt(2 * RATE * STEPS))
  local expected = HEAT / (4 * math.pi * RATE * STEPS) * math.exp(-distance ^ 2 / (4 * RATE * STEPS))
  assert(math.abs(u[MIDDLE][MIDDLE + distance] / expected - 1) < 0.01, "the heat has not spread as it should")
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
