-- Makes a workload of a script in examples/, so that what is timed is the example itself.
local gpu = require("gpu")

local example = {}

---Runs the script once, and notes its launches. Repeating those leaves out its setup in plain Lua, as the peers do.
---@param name string
---@param ... integer Its arguments after the output's path.
---@return fun(): gpu.Array work Gives the picture that the script would save.
function example.load(name, ...)
  local module, steps, picture = {}, {}, nil
  for key, value in pairs(gpu) do
    module[key] = value
  end
  local function step(action, first, second, third)
    steps[#steps + 1] = function()
      action(first, second, third)
    end
  end
  function module.seed(seed)
    step(gpu.seed, seed)
    gpu.seed(seed)
  end
  function module.each(shape, fn)
    step(gpu.each, shape, fn)
    gpu.each(shape, fn)
  end
  function module.generate(shape, fn, options)
    local result = gpu.generate(shape, fn, options)
    step(gpu.generate, shape, fn, { out = result, float = options.float })
    return result
  end
  function module.zeros(shape, dtype)
    local result = gpu.zeros(shape, dtype)
    step(result.fill, result, 0)
    return result
  end
  function module.save(_, array)
    picture = array
  end
  local globals = { arg = { "", ... }, print = function() end }
  for key, value in pairs(_G) do
    globals[key] = globals[key] or value
  end
  function globals.require(path)
    return path == "gpu" and module or require(path)
  end
  gpu.default_dtype(gpu.device().float64 and "float64" or "float32")
  assert(loadfile(("examples/%s.lua"):format(name), "t", globals))()
  return function()
    for _, action in ipairs(steps) do
      action()
    end
    return (assert(picture, "the script saves no picture"))
  end
end

---Contenders draw their own random numbers, so pictures can only agree coarsely.
---@param picture gpu.Array With or without channels. Its sides are multiples of `blocks`.
---@param blocks integer Along each side.
---@return gpu.Array means Of each block and channel.
function example.block_means(picture, blocks)
  local height, width, channels = #picture, picture.shape[2], picture.shape[3] or 1
  return picture
    :astype("float64")
    :reshape({ blocks, height / blocks, blocks, width / blocks, channels })
    :mean(4)
    :mean(2)
end

return example
