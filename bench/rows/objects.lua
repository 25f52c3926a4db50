-- What objects cost: each kernel with a vector class, beside itself with plain numbers.
local gpu = require("gpu")
local measure = require("bench.measure")
local objects = require("bench.objects")
local report = require("bench.report")
local setting = require("bench.setting")

local BODIES = setting.size({ small = 256, medium = 8192, large = 131072 })
local SIDE = setting.size({ small = 32, medium = 768, large = 4096 })
local SPHERES = 32

---@param k integer
---@return bench.Vector
local function scattered(k)
  return objects.vector(2 * math.sin(k * 1.7), 2 * math.sin(k * 2.9 + 1), 2 * math.sin(k * 4.3 + 2))
end

---@param name string
---@param shape gpu.Shape
---@param forms table<string, function>
local function race(name, shape, forms)
  local contenders, results = {}, {}
  for index, form in ipairs({ "numbers", "objects", forms.records and "records" }) do
    local title = name .. " with " .. form
    contenders[index] = {
      name = title,
      run = function()
        local result = gpu.generate(shape, forms[form], { float = "float32", name = title })
        ---@cast result +gpu.Records
        results[index] = gpu.is_array(result) and result or result.fields.x
        gpu.sync()
      end,
      check = function()
        assert((results[1] - results[index]):abs():mean() <= 1e-3 * results[1]:abs():mean(), title .. " differs")
      end,
    }
  end
  measure.race(contenders)
  report.times(contenders)
  local ratio = math.max(contenders[2].median, contenders[#contenders].median) / contenders[1].median
  report.timed_target(name .. " within 5% of plain numbers", ("%.2f times the time"):format(ratio), ratio <= 1.05)
end

---@type bench.Row
return function()
  report.heading("objects", ("%d bodies, and %d x %d rays among %d spheres"):format(BODIES, SIDE, SIDE, SPHERES))
  local bodies, spheres = {}, {}
  for k = 1, BODIES do
    bodies[k] = { at = scattered(k), mass = (1 + k % 7) / BODIES }
  end
  for k = 1, SPHERES do
    spheres[k] = { centre = scattered(k), radius = 0.35 + k % 4 / 10 }
  end
  race("n-body", BODIES, objects.nbody(gpu.records(bodies, "float32")))
  race("ray tracer", { SIDE, SIDE }, objects.ray_tracer(spheres, SIDE))
end
