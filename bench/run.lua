-- Runs the benchmarks on this host: all of them, or the rows named as arguments. See docs/performance.md.
-- A wrong result is an error. A missed target is reported, since it may be the machine's doing.
local gpu = require("gpu")
local opencl = require("bench.opencl")
local report = require("bench.report")

---@class bench.Row
---@field title string
---@field run fun()

local ROWS =
  { "mandelbrot", "nbody", "blackscholes", "saxpy", "heat", "steps", "launch", "translate", "cache", "tables" }

local known = " " .. table.concat(ROWS, " ") .. " "
for _, name in ipairs(arg) do
  if not known:find(" " .. name .. " ", 1, true) then
    io.stderr:write(("There is no row '%s'. The rows are:%s\n"):format(name, known))
    os.exit(2)
  end
end

local device, jit = gpu.device(), package.loaded.jit
opencl.open(device.name)
print(("== %s on %s"):format(jit and jit.version or _VERSION, device.name))
print("Median time, its range, and its ratio to the first line's.")

for _, name in ipairs(#arg > 0 and arg or ROWS) do
  ---@type bench.Row
  local row = require("bench.rows." .. name)
  report.heading(name, row.title)
  row.run()
  collectgarbage()
  device:trim()
end

local missed = #report.missed > 0 and "; missed in " .. table.concat(report.missed, ", ") or ""
print(("\n%d of %d targets met%s\n"):format(report.targets - #report.missed, report.targets, missed))
