-- What specs need to run on a device without doubles, too.
local fails = require("spec.support.fails")
local gpu = require("gpu")

local doubles = {}

-- Those of `dtypes` that the device has. If it lacks float64, it must refuse to make such an array.
function doubles.usable(dtypes)
  local usable = {}
  for _, dtype in ipairs(dtypes) do
    if dtype == "float64" and not gpu.device().float64 then
      fails("does not support float64", gpu.empty, 1, dtype)
    else
      usable[#usable + 1] = dtype
    end
  end
  return usable
end

-- A dtype as it stands in the name of a spec that uses it.
function doubles.tagged(dtype)
  return dtype == "float64" and "float64 #doubles" or dtype
end

return doubles
