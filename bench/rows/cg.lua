local gpu = require("gpu")
local measure = require("bench.measure")
local python = require("bench.python")
local report = require("bench.report")
local setting = require("bench.setting")

local SIDE = setting.size({ small = 16, medium = 1024 })
local ITERATIONS = setting.size({ small = 5, medium = 100 })
local MOST_WITH_MULTIGRID = 25

---The five-point matrix of a square grid that is held at zero around its edge.
---@param side integer
---@return gpu.Sparse
local function poisson(side)
  local rows, columns, values = {}, {}, {}
  local function add(row, column, value)
    rows[#rows + 1], columns[#columns + 1], values[#values + 1] = row, column, value
  end
  for at = 1, side * side do
    add(at, at, 4)
    if at % side ~= 0 then
      add(at, at + 1, -1)
      add(at + 1, at, -1)
    end
    if at > side then
      add(at, at - side, -1)
      add(at - side, at, -1)
    end
  end
  return gpu.sparse({ side * side, side * side }, rows, columns, values, "float64")
end

---@param A gpu.Sparse
---@param b gpu.Array
---@param peer bench.Peer?
local function compare(A, b, peer)
  local info
  local contenders = {
    {
      name = ("gpu.cg, %d iterations"):format(ITERATIONS),
      run = function()
        info = select(2, gpu.cg(A, b, { tolerance = 0, max_iterations = ITERATIONS }))
      end,
      check = function()
        assert(info.iterations == ITERATIONS, info.message)
      end,
    },
  }
  contenders[2] = peer
    and peer.contender("scipy.sparse.linalg.cg", "cg", function(sum)
      assert(math.abs(info.estimate:sum() / sum - 1) < 1e-3, "SciPy has come to another estimate")
    end)
  measure.race(contenders)
  report.times(contenders)
  if peer then
    local speed = contenders[2].median / contenders[1].median
    report.timed_target("twice SciPy's speed for each iteration", ("%.2f"):format(speed), speed >= 2)
  end
end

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
  report.heading("cg", ("conjugate gradients on Poisson's equation, %d x %d in float64"):format(SIDE, SIDE))
  if not setting.device.float64 then
    print("  NOT RUN: the device has no float64")
    return
  end
  local A, b = poisson(SIDE), gpu.ones({ SIDE, SIDE }, "float64")
  local version = python.version("scipy")
  if version then
    print("  SciPy " .. version)
    python.with_peer("cg", { SIDE, ITERATIONS }, function(peer)
      compare(A, b, peer)
    end)
  else
    compare(A, b)
  end
  local most, side = 0, math.min(64, SIDE)
  while side <= SIDE do
    local matrix = side == SIDE and A or poisson(side)
    most, side = math.max(most, solve_with_multigrid(side, matrix)), side * 2
    matrix:free()
  end
  local wanted = ("at most %d iterations to 1e-8 with multigrid"):format(MOST_WITH_MULTIGRID)
  report.target(wanted, tostring(most), most <= MOST_WITH_MULTIGRID)
end
