-- What the workloads share. A workload is a module of one of the folders here, beside its twin in OpenMP C.
local gpu = require("gpu")

---The runner sets `gpu.default_dtype` to the workload's dtype before it calls `data` or `prepare`.
---@class bench.Workload
---@field title string Each `%d` stands for the size.
---@field sizes bench.Sizes
---@field dtypes? string[] Default: only "float32".
---@field tolerance? number Relative to a result's greatest magnitude. Default: 1e-4.
---@field outliers? number The share of a result's elements that rounding may send another way. Default: 0.
---@field data fun(size: integer): gpu.Array[], gpu.Array[] The inputs and the outputs, which every contender is given.
---@field prepare fun(size: integer, ...: gpu.Array): fun() Gets the inputs and then the outputs, and returns the work.

local common = {}

---Numbers in [0, 1) that are exact in float32, and the same on every host and device.
---@param shape integer[]
---@param seed integer
---@return gpu.Array
function common.noise(shape, seed)
  local count = 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  local function at(i)
    local a = (i * 7919 + seed * 104729) % 65521
    return (a * a + i) % 65521 / 65536
  end
  return gpu.generate(count, at):reshape(shape)
end

return common
