-- Algae drift, spread and grow in a bay. From one picture of where they end up, gpu.grad finds the current, the
-- diffusion and the rate of growth, through all the steps of the simulation.
--
--   lua examples/fit.lua [ITERATIONS [SIZE [STEPS]]]
local gpu = require("gpu")

local iterations = math.floor(assert(tonumber(arg[1] or 30), "the iterations must be a number"))
local size = math.floor(assert(tonumber(arg[2] or 64), "the size must be a number"))
local steps = math.floor(assert(tonumber(arg[3] or 500), "the steps must be a number"))
local NAMES = { "east", "south", "diffusion", "growth" }

gpu.default_dtype("float32")

local patch = gpu.generate({ size, size }, function(i, j)
  return 0.3 * math.exp(-60 * ((i / size - 0.35) ^ 2 + (j / size - 0.3) ^ 2))
end)

---@param bay table<string, number>
---@return gpu.Array algae
local function simulate(bay)
  local u = patch
  for _ = 1, steps do
    u = gpu.run_on_gpu(u, function(v, i, j)
      local north, south = u[math.max(i - 1, 1)][j], u[math.min(i + 1, size)][j]
      local west, east = u[i][j - 1] or v, u[i][j + 1] or v
      local drift = (bay.east * (west - east) + bay.south * (north - south)) * size / 2
      local spread = bay.diffusion * (north + south + west + east - 4 * v) * size ^ 2
      return v + (drift + spread + bay.growth * v * (1 - v)) / steps
    end)
  end
  return u
end

local function show(label, bay)
  local line = "%-32s current %.4f east and %.4f south, diffusion %.5f, growth %.3f"
  print(line:format(label, bay.east, bay.south, bay.diffusion, bay.growth))
end

local truth = { east = 0.3, south = 0.2, diffusion = 0.004, growth = 2.5 }
local picture = simulate(truth)
local misfit_and_slopes = gpu.grad(function(bay)
  return ((simulate(bay) - picture) ^ 2):mean()
end)

-- This is Rprop on the logarithms, which needs no rate of learning for parameters of such different sizes. Each moves
-- downhill by a stride that grows while its slope keeps its sign, and halves when that changes.
local guess, strides = { east = 0.1, south = 0.1, diffusion = 0.01, growth = 1 }, {}
local started = gpu.clock()
for iteration = 1, iterations do
  local misfit, slopes = misfit_and_slopes(guess)
  if iteration == 1 or iteration % math.ceil(iterations / 10) == 0 then
    show(("Iteration %3d: misfit %.2e,"):format(iteration, misfit), guess)
  end
  for _, name in ipairs(NAMES) do
    local stride = strides[name] or 0.2
    strides[name] = stride * slopes[name] < 0 and math.max(-0.3, math.min(1.2 * stride, 0.3)) or -stride / 2
    guess[name] = guess[name] * math.exp(strides[name])
  end
end
show("Fitted:", guess)
show("True:", truth)
local summary = "%d gradients through %d steps on %d x %d in %.1f s, on %s"
print(summary:format(iterations, steps, size, size, gpu.clock() - started, gpu.device().name))
