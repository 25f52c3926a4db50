-- lua-gpu itself, which runs each workload's own form.
local catalogue = require("bench.runner.catalogue")
local core = require("gpu.core")
local gpu = require("gpu")
local setting = require("bench.setting")
local system = require("bench.system")

---@param value any The last argument of a launch.
---@return boolean
local function is_options(value)
  return type(value) == "table" and value[1] == nil and getmetatable(value) == nil
end

---A workload takes no options, as ordinary code does not, so they are added to every launch from here.
---@param launch function
---@param extra table
---@return function
local function with_options(launch, extra)
  return function(...)
    local arguments, options = { ... }, {}
    local given = is_options(arguments[#arguments]) and table.remove(arguments) or {}
    for _, source in ipairs({ given, extra }) do
      for name, value in pairs(source) do
        options[name] = value
      end
    end
    arguments[#arguments + 1] = options
    return launch(system.unpack(arguments))
  end
end

---@param id string
---@param size integer
---@param inputs gpu.Array[]
---@param outputs gpu.Array[]
---@return bench.Work
local function prepare(id, size, inputs, outputs)
  local workload = catalogue.workload(id)
  local run = workload.prepare(size, system.unpack(system.joined(inputs, outputs)))
  local function results()
    local made = { run() }
    return workload.returns and made or outputs
  end
  return { run = run, results = results }
end

---@param variant? "unchecked"
---@return bench.Server
return function(variant)
  local extra = { unchecked = variant == "unchecked" or nil, fast = setting.is_fast or nil }
  if next(extra) then
    for _, name in ipairs({ "run_on_gpu", "map", "generate", "each", "kernel" }) do
      gpu[name] = with_options(gpu[name], extra)
    end
    core.array_methods.map = with_options(core.array_methods.map, extra)
  end
  return { version = system.version, wait = gpu.sync, prepare = prepare }
end
