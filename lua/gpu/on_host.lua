-- What the atomics and gpu.private do when Lua itself runs the function, as it may for debugging.
local core = require("gpu.core")

local on_host = {}

---@param name string
---@param update fun(old: number, value: number, other: number): number
---@param takes_other? boolean
local function atomic(name, update, takes_other)
  ---@param array gpu.Array|number[]
  ---@param index integer
  ---@param value number
  ---@param other number
  ---@return number
  local function apply(array, index, value, other)
    local old = type(index) == "number" and (type(array) == "table" or core.is_array(array)) and array[index]
    if type(old) ~= "number" or type(value) ~= "number" or takes_other and type(other) ~= "number" then
      core.fail("gpu." .. name .. " needs an array of numbers, an index inside it, and a number")
    end
    array[index] = update(old, value, other)
    return old
  end
  on_host[name] = core.public(apply, "gpu." .. name, takes_other and 4 or 3)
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
end, true)

on_host.private = core.zeros

return on_host
