-- A list of `count` values, each of which `element` makes from its index.
return function(count, element)
  local values = {}
  for index = 1, count do
    values[index] = element(index)
  end
  return values
end
