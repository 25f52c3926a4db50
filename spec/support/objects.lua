-- Random objects of gpu.math, and a comparison that does not rely on that module's own arithmetic.
local gm = require("gpu.math")
local host = require("spec.support.host")

local objects = {}

local function numbers(random, count)
  local list = {}
  for index = 1, count do
    list[index] = 4 * random:fraction() - 2
  end
  return host.unpack(list)
end

function objects.vector(random, size)
  return gm["vec" .. size](numbers(random, size))
end

function objects.matrix(random, size)
  return gm["mat" .. size](numbers(random, size * size))
end

function objects.quat(random)
  return gm.quat(numbers(random, 4))
end

function objects.complex(random)
  return gm.complex(numbers(random, 2))
end

local function is_near(expected, actual, tolerance)
  if type(expected) ~= "table" then
    return type(actual) == "number" and math.abs(expected - actual) <= tolerance
  end
  for key, part in pairs(expected) do
    if getmetatable(expected) ~= getmetatable(actual) or not is_near(part, actual[key], tolerance) then
      return false
    end
  end
  return true
end

-- Raises unless both are numbers, or objects of one class, and no component differs by more than the tolerance.
function objects.assert_near(expected, actual, tolerance)
  if not is_near(expected, actual, tolerance or 1e-12) then
    error(("expected %s, got %s"):format(tostring(expected), tostring(actual)), 2)
  end
end

return objects
