-- The devices that "all" stands for.
local core = require("gpu.core")

---One GPU may show under several back ends, so those of the best are taken.
---@return gpu.Device[] devices which are the GPUs, or else the best other device if there is any
return function()
  local list, all = {}, core.devices()
  for _, device in ipairs(all) do
    list[#list + 1] = device.kind == "gpu" and device.backend == all[1].backend and device or nil
  end
  return list[1] and list or { all[1] }
end
