-- Operations on arrays that are mostly written over others. This file gives those that are methods, by name.
local core = require("gpu.core")
local masks = require("gpu.arrays.masks")

local methods = {}

for _, part in ipairs({
  masks.methods,
  (require("gpu.arrays.close")),
  (require("gpu.arrays.quantiles")),
  (require("gpu.arrays.rearrange")),
  (require("gpu.arrays.search")),
  (require("gpu.arrays.softmax")),
}) do
  for name, method in pairs(part) do
    methods[name] = method
  end
end

-- Indexing, which is in C, hands masks on to these.
core.hooks.select_masked, core.hooks.assign_masked = masks.select, masks.assign

return methods
