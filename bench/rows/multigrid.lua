local gpu = require("gpu")
local poisson = require("bench.poisson")
local report = require("bench.report")
local setting = require("bench.setting")

local SIDE = setting.size({ small = 16, medium = 1024 })
local MOST_WITH_MULTIGRID = 25

---@param side integer
---@param A gpu.Sparse
---@return integer iterations
local function solve_with_multigrid(side, A)
  local b, seconds, info = gpu.ones({ side, side }, "float64"), {}, nil
  for run = 1, 2 do
    local started = gpu.clock()
    info = select(2, gpu.cg(A, b, { precondition = "amg", tolerance = 1e-8 }))
    assert(info.converged, info.message)
    seconds[run] = report.duration(gpu.clock() - started)
  end
  local name = ("multigrid on %d x %d: %d iterations"):format(side, side, info.iterations)
  print(("  %-50s %10s  (the first solve: %s)"):format(name, seconds[2], seconds[1]))
  return info.iterations
end

---@type bench.Row
return function()
  report.heading(
    "multigrid",
    ("whole solves of Poisson's equation by gpu.cg, up to %d x %d in float64"):format(SIDE, SIDE)
  )
  if not setting.device.float64 then
    print("  NOT RUN: the device has no float64")
    return
  end
  local most, side = 0, math.min(64, SIDE)
  while side <= SIDE do
    local matrix = poisson(side)
    most, side = math.max(most, solve_with_multigrid(side, matrix)), side * 2
    matrix:free()
  end
  local wanted = ("at most %d iterations to 1e-8 with multigrid"):format(MOST_WITH_MULTIGRID)
  report.target(wanted, tostring(most), most <= MOST_WITH_MULTIGRID)
end
