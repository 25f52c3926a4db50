-- Gives a copy of nested lists that assert.same can compare, although NaN is not the same as itself.
local function comparable(value)
  if type(value) ~= "table" then
    return value ~= value and "NaN" or value
  end
  local copy = {}
  for index, item in ipairs(value) do
    copy[index] = comparable(item)
  end
  return copy
end

return comparable
