local gpu = require("gpu")

---The five-point matrix of a square grid that is held at zero around its edge.
---@param side integer
---@return gpu.Sparse
return function(side)
  local rows, columns, values = {}, {}, {}
  local function add(row, column, value)
    rows[#rows + 1], columns[#columns + 1], values[#values + 1] = row, column, value
  end
  for at = 1, side * side do
    add(at, at, 4)
    if at % side ~= 0 then
      add(at, at + 1, -1)
      add(at + 1, at, -1)
    end
    if at > side then
      add(at, at - side, -1)
      add(at - side, at, -1)
    end
  end
  return gpu.sparse({ side * side, side * side }, rows, columns, values, "float64")
end
