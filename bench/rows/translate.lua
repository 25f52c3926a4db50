local gpu = require("gpu")
local measure = require("bench.measure")
local opencl = require("bench.opencl")
local report = require("bench.report")
local shade = require("bench.shade")

local function run()
  local source, entry
  ---@type bench.Contender
  local translation = {
    name = "gpu.translate",
    run = function()
      source, entry = gpu.translate(shade, { target = "opencl", args = { "float32" } })
    end,
    check = function()
      opencl.kernel(source, entry) -- The cache row checks what this function's kernel computes.
    end,
  }
  measure.race({ translation }, 101)
  report.times({ translation })
  report.target("under 1 ms", report.duration(translation.median), translation.median < 1e-3)
end

---@type bench.Row
return { title = "a 30-line function, from bytecode to OpenCL C", run = run }
