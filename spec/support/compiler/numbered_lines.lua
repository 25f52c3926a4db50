-- Source text for a large function: `count` copies of a line, in which # stands for the number of each.
return function(count, line)
  local list = {}
  for index = 1, count do
    list[index] = line:gsub("#", tostring(index))
  end
  return table.concat(list, "\n") .. "\n"
end
