-- What the specs of precision share.
local gpu = require("gpu")
local host = require("spec.support.host")

local precision = {}

function precision.f32(values)
  return gpu.array(values, "float32")
end

function precision.function_of(body, ...)
  return host.evaluate("local c, d, t = ... return function(x, y)\n" .. body .. "\nend", "case", ...)
end

return precision
