-- Prints the error of float32 sums, ours and NumPy's, over the sum of the magnitudes and in units of 2^-24.
-- The truth is the sum in doubles, and each figure is the worst of several lengths.
local gpu = require("gpu")
local system = require("bench.system")

local LENGTHS = { 1000, 4097, 100000, 1000003, 4000000, 2 ^ 24 }

---@type {name: string, make: fun(length: integer): gpu.Array}[]
local KINDS = {
  {
    name = "uniform from 0 to 1",
    make = function(length)
      return gpu.rand(length, "float32")
    end,
  },
  {
    name = "all 0.1",
    make = function(length)
      return gpu.full(length, 0.1, "float32")
    end,
  },
  {
    name = "1000, with noise",
    make = function(length)
      return gpu.randn(length, "float32") + 1000
    end,
  },
  {
    name = "log-normal",
    make = function(length)
      return (3 * gpu.randn(length, "float32")):exp()
    end,
  },
}

---@param expression string What follows `numpy.`, in which `path` is the further argument.
---@param path? string
---@return string
local function numpy(expression, path)
  local script = ("import numpy, sys; path = sys.argv[1]; print(numpy.%s)"):format(expression)
  return system.run("tools/python -c %s %s", script, path or ""):match("%S+")
end

gpu.seed(1)
print(("%s; NumPy %s"):format(gpu.device().name, numpy("__version__")))
print("| numbers | lua-gpu | NumPy |\n| --- | --- | --- |")
system.with_folder(function(folder)
  local path = folder .. "/numbers.npy"
  for _, kind in ipairs(KINDS) do
    local ours, theirs = 0, 0
    for _, length in ipairs(LENGTHS) do
      local numbers = kind.make(length)
      gpu.save(path, numbers)
      local wide = numbers:astype("float64")
      local truth, unit = wide:sum(), wide:abs():sum() * 2 ^ -24
      ours = math.max(ours, math.abs(numbers:sum() - truth) / unit)
      theirs = math.max(theirs, math.abs(numpy("load(path).sum().item()", path) - truth) / unit)
    end
    print(("| %s | %.2f | %.2f |"):format(kind.name, ours, theirs))
  end
end)
