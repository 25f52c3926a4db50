local gpu = require("gpu")
local measure = require("bench.measure")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local SIZE = setting.size({ small = 32, medium = 1024 })

-- Both hosts are held to Lua 5.4's loop: LuaJIT's compiled one reads its tables in a way that no C module can.
local INTERPRETER = system.try("command -v lua5.4") and "lua5.4" or "luajit -joff"

---@param name string
---@param loop string
---@return bench.Contender
local function plain_loop(name, loop)
  return {
    name = ("a loop that %s, on %s"):format(name, INTERPRETER),
    run = function()
      return tonumber(system.run(INTERPRETER .. " bench/scripts/table_loop.lua %s %s", loop, SIZE))
    end,
  }
end

---@param ours bench.Contender
---@param loop bench.Contender
local function compare(ours, loop)
  measure.race({ ours, loop })
  report.times({ ours, loop })
  local ratio = ours.median / loop.median
  report.timed_target(ours.name .. " in at most twice the time of the loop", ("%.2f"):format(ratio), ratio <= 2)
end

---@type bench.Row
return function()
  report.heading("tables", ("a table of %d x %d numbers, to the device and back"):format(SIZE, SIZE))
  local matrix = {}
  for i = 1, SIZE do
    matrix[i] = {}
    for j = 1, SIZE do
      matrix[i][j] = i + j / SIZE
    end
  end

  ---@param copy number[][]
  local function check(copy)
    for i = 1, SIZE do
      for j = 1, SIZE do
        assert(copy[i][j] == matrix[i][j], "an element changed on its way")
      end
    end
  end

  local array, copy = gpu.empty(0), nil
  compare({
    name = "gpu.array",
    run = function()
      array:free()
      array = gpu.array(matrix, "float32")
      gpu.sync()
    end,
    check = function()
      check(array:totable())
    end,
  }, plain_loop("sums it", "sum"))

  compare({
    name = "array:totable",
    run = function()
      copy = nil
      collectgarbage()
      local started = gpu.clock()
      copy = array:totable()
      return gpu.clock() - started
    end,
    check = function()
      check(assert(copy))
    end,
  }, plain_loop("copies it", "copy"))
end
