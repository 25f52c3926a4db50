-- The device that the benchmarks run on, and how large their work is.
local gpu = require("gpu")
local system = require("bench.system")

local setting = {}

setting.device = gpu.device()

---Work that only shows whether results are right. Its times mean nothing.
setting.is_small = os.getenv("BENCH_SIZE") == "small"

setting.is_fast = system.words("FAST") ~= nil

setting.is_cpu = setting.device.kind == "cpu"

---The native device has no language of its own, so its baselines run on an OpenCL driver for the same cores.
---@return gpu.Device?
local function find_baseline_device()
  if setting.device.backend ~= "native" then
    return setting.device
  end
  for _, device in ipairs(gpu.devices()) do
    if device.backend == "opencl" and device.kind == "cpu" then
      return device
    end
  end
end

setting.baseline_device = find_baseline_device()

setting.language = setting.device.backend == "cuda" and "CUDA" or "OpenCL C"

-- A row holds up to a dozen arrays of 256 MiB.
local ROOM_FOR_LARGE = 6e9

---@class bench.Sizes
---@field small integer
---@field medium integer For a CPU, or a GPU with little memory.
---@field large? integer Enough to fill a large GPU and overflow its cache.

---@param sizes bench.Sizes
---@return integer
function setting.size(sizes)
  if setting.is_small then
    return sizes.small
  end
  return not setting.is_cpu and setting.device.memory >= ROOM_FOR_LARGE and sizes.large or sizes.medium
end

---A row's hand-written kernels, in the device's language.
---@param row string
---@return string
function setting.source(row)
  return system.read(("bench/kernels/%s.%s"):format(row, setting.device.backend == "cuda" and "cu" or "cl"))
end

return setting
