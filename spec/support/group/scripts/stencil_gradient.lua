-- The way back through a stencil moves only halos, as the way there does.
local checks = require("spec.support.group.scripts.checks")
local gpu = require("gpu")

local N, STEPS = 3001, 3

local function energy(u, c)
  for _ = 1, STEPS do
    local old = u
    u = gpu.generate(N, function(i)
      return old[i] + c * ((old[i - 1] or 0) + (old[i + 1] or 0))
    end)
  end
  return u:sum()
end

local before = gpu.stats().bytes_sent
local value, by_u, by_c = gpu.grad(energy)(gpu.ones(N, "float64"), 0.5)
local neighbours = (checks.rank > 1 and 1 or 0) + (checks.rank < checks.size and 1 or 0)
checks.same(2 * STEPS * neighbours * 8, gpu.stats().bytes_sent - before)

-- The stencil is symmetric, so the gradient of the sum is the stencil of ones, and both follow from a loop.
local u, slope, expected, expected_slope = {}, {}, 0, 0
for i = 1, N do
  u[i], slope[i] = 1, 0
end
for _ = 1, STEPS do
  local old, old_slope = u, slope
  u, slope = {}, {}
  for i = 1, N do
    local beside = (old[i - 1] or 0) + (old[i + 1] or 0)
    u[i] = old[i] + 0.5 * beside
    slope[i] = old_slope[i] + beside + 0.5 * ((old_slope[i - 1] or 0) + (old_slope[i + 1] or 0))
  end
end
for i = 1, N do
  expected, expected_slope = expected + u[i], expected_slope + slope[i]
end
checks.same({ expected, expected_slope, u }, { value, by_c, by_u:totable() })

checks.finish()
