-- Linear systems for specs and benchmarks, as lists of entries.
local gpu = require("gpu")

local systems = {}

local System = {}
System.__index = System

function systems.new(height, width)
  return setmetatable({ shape = { height, width or height }, rows = {}, cols = {}, values = {} }, System)
end

function System:add(row, column, value)
  local at = #self.rows + 1
  self.rows[at], self.cols[at], self.values[at] = row, column, value
end

-- A spring between two unknowns.
function System:tie(a, b, weight)
  self:add(a, a, weight)
  self:add(b, b, weight)
  self:add(a, b, -weight)
  self:add(b, a, -weight)
end

function System:sparse(dtype)
  return gpu.sparse(self.shape, self.rows, self.cols, self.values, dtype)
end

-- The product with a list, in plain Lua.
function System:times(x)
  local y = {}
  for row = 1, self.shape[1] do
    y[row] = 0
  end
  for at, row in ipairs(self.rows) do
    y[row] = y[row] + self.values[at] * x[self.cols[at]]
  end
  return y
end

-- |b - A x| / |b| for two arrays, in plain Lua.
function System:residual(x, b)
  local image, wanted = self:times(x:reshape(x.count):totable()), b:reshape(b.count):totable()
  local missing, whole = 0, 0
  for row, value in ipairs(wanted) do
    missing, whole = missing + (value - image[row]) ^ 2, whole + value ^ 2
  end
  return math.sqrt(missing / whole)
end

-- Diffusion on a square grid. It is held at zero around its edge, unless `floats`, which makes it singular.
-- `conductance(i, j, is_vertical)` defaults to 1, which gives the five-point Poisson matrix.
function systems.grid(side, floats, conductance)
  local system = systems.new(side * side)
  for i = 1, side do
    for j = 1, side do
      local at = (i - 1) * side + j
      if j < side then
        system:tie(at, at + 1, conductance and conductance(i, j, false) or 1)
      end
      if i < side then
        system:tie(at, at + side, conductance and conductance(i, j, true) or 1)
      end
      local edges = (i == 1 and 1 or 0) + (i == side and 1 or 0) + (j == 1 and 1 or 0) + (j == side and 1 or 0)
      if edges > 0 and not floats then
        system:add(at, at, edges)
      end
    end
  end
  return system
end

return systems
