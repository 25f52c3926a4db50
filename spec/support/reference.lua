-- Plain Lua on nested tables, for the algorithms to be held against.
local reference = {}

-- A nested table of that shape. `value_at` gets each element's row-major position.
function reference.nest(shape, value_at)
  local position = 0
  local function level(dimension)
    local list = {}
    for i = 1, shape[dimension] do
      if dimension < #shape then
        list[i] = level(dimension + 1)
      else
        position = position + 1
        list[i] = value_at(position)
      end
    end
    return list
  end
  return level(1)
end

function reference.flatten(nest, into)
  into = into or {}
  for _, item in ipairs(nest) do
    if type(item) == "table" then
      reference.flatten(item, into)
    else
      into[#into + 1] = item
    end
  end
  return into
end

-- Applies `fn` to each line along a dimension of the flat `values`. It gives a list, which replaces the line.
function reference.along(values, shape, dimension, fn)
  local inner = 1
  for later = dimension + 1, #shape do
    inner = inner * shape[later]
  end
  local length, results = shape[dimension], {}
  for outer = 0, math.floor(#values / (length * inner)) - 1 do
    for column = 1, inner do
      local line = {}
      for i = 1, length do
        line[i] = values[(outer * length + i - 1) * inner + column]
      end
      local made = fn(line)
      for i = 1, #made do
        results[(outer * #made + i - 1) * inner + column] = made[i]
      end
    end
  end
  return results
end

function reference.scan(line, fn, init, is_exclusive)
  local results, total = {}, init
  for i, value in ipairs(line) do
    local before = total
    total = fn(total, value)
    results[i] = total
    if is_exclusive then
      results[i] = before
    end
  end
  return results, total
end

-- Far quicker than assert.same on long lists, and names the first difference. NaN equals itself.
function reference.assert_list(expected, array, label)
  local got = array:reshape(array.count):totable()
  if #got ~= #expected then
    error(("%s: expected %d elements, got %d"):format(label, #expected, #got), 2)
  end
  for i = 1, #expected do
    local a, b = expected[i], got[i]
    if a ~= b and (a == a or b == b) then
      error(("%s: element %d should be %s, and is %s"):format(label, i, tostring(a), tostring(b)), 2)
    end
  end
end

return reference
