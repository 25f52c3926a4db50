-- What the atomics and gpu.private do when Lua itself runs the function, as it may for debugging.
local core = require("gpu.core")

local on_host = {}

---@param name string
---@param update fun(old: number, value: number, other: number): number
local function atomic(name, update)
  ---@param array gpu.Array|number[]
  ---@param index integer
  ---@param value number
  ---@param other number
  ---@return number
  on_host[name] = function(array, index, value, other)
    local old = (type(array) == "table" or core.is_array(array)) and array[index]
    if type(old) ~= "number" or type(value) ~= "number" then
      -- Level 2 is the C function that stands for this one.
      error(("gpu.%s needs an array of numbers, an index inside it, and a number"):format(name), 3)
    end
    array[index] = update(old, value, other)
    return old
  end
end

atomic("atomic_add", function(old, value)
  return old + value
end)
atomic("atomic_min", function(old, value)
  return value < old and value or old
end)
atomic("atomic_max", function(old, value)
  return value > old and value or old
end)
atomic("atomic_exchange", function(_, value)
  return value
end)
atomic("atomic_cas", function(old, expected, new)
  return old ~= expected and old or new
end)

on_host.private = core.zeros

return on_host
