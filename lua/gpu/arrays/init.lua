-- Operations on arrays that are written over others. This file gives the methods of arrays, and the functions of the
-- module, by name.
local methods = {}

for _, part in ipairs({
  (require("gpu.arrays.softmax")),
}) do
  for name, method in pairs(part) do
    methods[name] = method
  end
end

return { methods = methods, functions = {} }
