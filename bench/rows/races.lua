-- What the check for races costs: each kernel as it is, beside itself with `races = "allow"`.
local gpu = require("gpu")
local measure = require("bench.measure")
local report = require("bench.report")
local setting = require("bench.setting")

local SIDE = setting.size({ small = 32, medium = 2048, large = 4096 })
local COUNT = SIDE * SIDE
local BLOCK = 256

---@param title string
---@param launch fun(options: table) Negates, or otherwise keeps, the magnitude of every cell of `cells`.
---@param cells gpu.Array
local function race(title, launch, cells)
  local magnitude = cells:abs():sum()
  local contenders = {}
  for index, options in ipairs({ { races = "allow" }, {} }) do
    contenders[index] = {
      name = title .. (options.races and ", allowed" or ", checked"),
      run = function()
        launch(options)
        gpu.sync()
      end,
      check = function()
        assert(math.abs(cells:abs():sum() / magnitude - 1) < 1e-5, title .. " is wrong")
      end,
    }
  end
  measure.race(contenders)
  report.times(contenders)
end

---@param cells gpu.Array
---@param order gpu.Array
---@return fun(options: table)
local function negate_through(cells, order)
  return function(options)
    gpu.each(COUNT, function(i)
      local k = order[i]
      cells[k] = -cells[k]
    end, options)
  end
end

---@type bench.Row
return function()
  report.heading("races", ("kernels that update %d float32 in place"):format(COUNT))
  local grid = gpu.ones({ SIDE, SIDE }, "float32")
  race("a red-black sweep", function(options)
    gpu.each({ SIDE - 2, SIDE - 2 }, function(row, column)
      local i, j = row + 1, column + 1
      if (i + j) % 2 == 0 then
        grid[i][j] = (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]) / 4
      end
    end, options)
  end, grid)

  local cells = gpu.rand(COUNT, "float32")
  local in_order, shuffled = gpu.range(1, COUNT):astype("int32"), cells:argsort():astype("int32")
  race("a list of indices in order", negate_through(cells, in_order), cells)
  race("a shuffled list", negate_through(cells, shuffled), cells)
  race("a shuffled list, in blocks", function(options)
    gpu
      .kernel(function()
        local k = shuffled[gpu.global_id()]
        cells[k] = -cells[k]
      end, options)
      :launch({ grid = COUNT / BLOCK, block = BLOCK })
  end, cells)
end
