-- Holds a function of indices against itself in plain Lua.
local gpu = require("gpu")
local random = require("spec.support.random")
local reference = require("spec.support.reference")

local grids = {}

-- Nested tables of whole numbers from 0 to `high`.
function grids.noise(shape, high)
  local generator = random.new(shape[1] + high)
  return reference.nest(shape, function()
    return generator:integer(0, high)
  end)
end

-- `define` gets the data as tables, and then as arrays, and gives a function of the indices.
function grids.assert_agrees(shape, define, on_host, on_device, options)
  local results, fn = { gpu.generate(shape, define(on_device), options) }, define(on_host)
  for number, result in ipairs(results) do
    local expected = reference.nest({ result.count }, function(position)
      local indices, rest = {}, position - 1
      for dimension = #shape, 1, -1 do
        indices[dimension], rest = rest % shape[dimension] + 1, math.floor(rest / shape[dimension])
      end
      return (select(number, fn(indices[1], indices[2], indices[3])))
    end)
    reference.assert_list(expected, result, ("result %d over %s"):format(number, table.concat(shape, "x")))
  end
end

-- Likewise for a function that stores. `arrays` has the arrays by name, and all are compared afterwards.
function grids.assert_same_effect(shape, define, arrays, options)
  local tables = {}
  for name, array in pairs(arrays) do
    tables[name] = array:totable()
  end
  local fn = define(tables)
  for i = 1, shape[1] do
    for j = 1, shape[2] or 1 do
      fn(i, j)
    end
  end
  gpu.each(shape, define(arrays), options)
  for name, array in pairs(arrays) do
    reference.assert_list(reference.flatten(tables[name]), array, name .. " over " .. table.concat(shape, "x"))
  end
end

return grids
