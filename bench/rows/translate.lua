local devices = require("bench.devices")
local gpu = require("gpu")
local measure = require("bench.measure")
local native = require("bench.native")
local report = require("bench.report")
local setting = require("bench.setting")
local shade = require("bench.shade")

---@type bench.Row
return function()
  report.heading("translate", "a 30-line function, from bytecode to " .. setting.language)
  local options = { target = devices.open_baseline().backend, args = { "float32" }, float = "float32" }
  local source, entry
  ---@type bench.Contender
  local translation = {
    name = "gpu.translate",
    run = function()
      source, entry = gpu.translate(shade, options)
    end,
    check = function()
      native.kernel(source, entry) -- The cache row checks what this function's kernel computes.
    end,
  }
  measure.race({ translation }, 101)
  report.times({ translation })
  report.timed_target("under 1 ms", report.duration(translation.median), translation.median < 1e-3)
end
