-- The kernel, and the call that runs it.
local host = require("spec.support.host")
local value = require("spec.support.fuzz.value")

local launches = {}

local POSITIONS = { "i", "j", "l" }

-- Rows long enough for several vectors and a tail, rows that vectors fill exactly, and rows shorter than one. Some
-- are of pixels with channels.
function launches:grid()
  local random = self.random
  local rank = random:pick({ 1, 1, 1, 1, 2, 2, 2, 2, 2, 3 })
  local grid = {}
  for level = 1, rank - 1 do
    grid[level] =
      self:dimension(self:name("height"), { random:integer(3, 7 - rank), 2, random:pick({ 1, rank == 2 and 18 or 5 }) })
  end
  local widths = { rank == 1 and 67 or 37, random:pick({ 16, 32, 49, 64 }), random:pick({ 1, 2, 3, 15, 17 }) }
  grid[rank] = self:dimension("width", widths)
  if rank < 3 and random:chance(0.25) then
    local channels = random:integer(2, 4)
    grid[rank + 1] = self:dimension("channels", { channels, channels, channels })
  end
  return grid
end

local function shape_of(dimensions)
  local sizes = {}
  for index, dimension in ipairs(dimensions) do
    sizes[index] = dimension.last
  end
  return "{" .. table.concat(sizes, ", ") .. "}"
end

local function positions(grid)
  local parameters = {}
  for level, dimension in ipairs(grid) do
    parameters[level] = { text = POSITIONS[level], kind = "integer", bound = dimension.largest, within = dimension }
  end
  return parameters
end

local function element_of(container, name)
  return { text = name, kind = container.kind, bound = container.bound }
end

local function kernel(self, parameters, finish, outputs)
  self:line("local function kernel(%s)", value.list(parameters))
  self:body({
    accumulate = { "hash", "total" },
    fuel = self.random:integer(8, 18),
    calls = 3,
    calls_every_helper = true,
    outputs = outputs,
    finish = finish,
    begin = function()
      for _, parameter in ipairs(parameters) do
        self:declare(parameter.text, parameter.kind, parameter.bound, { within = parameter.within })
      end
      return self.scope[#self.scope]
    end,
  })
end

local function returning_kernel(self, parameters)
  local extras = {}
  for index = 1, self.random:integer(0, 2) do
    extras[index] = self.random:chance(0.25) and { kind = "wild" } or self:some_type()
    extras[index].optional = false
  end
  kernel(self, parameters, function()
    self:line("return %s", value.list({ { text = "hash, total" }, host.unpack(self:values_for(extras, 1)) }))
  end)
end

local function run_on_gpu(self, grid)
  local input = self:container(grid, self.random:chance(0.5))
  local parameters = self.random:chance(0.85) and positions(grid) or {}
  if #parameters < 2 or self.random:chance(0.8) then
    table.insert(parameters, 1, element_of(input, "x"))
  end
  returning_kernel(self, parameters)
  self:line("return gpu.run_on_gpu(%s, kernel)", input)
end

local function map(self, grid)
  local whole, row = self:container(grid, true), self:container({ grid[#grid] }, self.random:chance(0.5))
  returning_kernel(self, { element_of(whole, "x"), element_of(row, "y") })
  self:line("return gpu.map(kernel, %s, %s)", whole, row)
end

local function generate(self, grid)
  returning_kernel(self, positions(grid))
  self:line("return gpu.generate(%s, kernel)", shape_of(grid))
end

local OUTPUT_TYPES = {
  { dtype = "float64", kind = "float", bound = 2 ^ 30 },
  { dtype = "int64", kind = "integer", bound = 2 ^ 40 },
  { dtype = "int32", kind = "integer", bound = 2 ^ 31 - 1 },
  { dtype = "int8", kind = "integer", bound = 127 },
  { dtype = "bool", kind = "boolean", bound = 0 },
}

-- Declares an array in which each element of the grid owns one cell, or one row of `own` cells.
local function output(self, grid, element, own)
  local name, cell = self:name("output"), ""
  local dimensions = { host.unpack(grid) }
  dimensions[#grid + 1] = own
  self:line('local %s = gpu.zeros(%s, "%s")', name, shape_of(dimensions), element.dtype)
  for level, dimension in ipairs(grid) do
    local reversed = self.random:chance(0.15)
    cell = ("%s[%s%s]"):format(cell, reversed and dimension.last .. " + 1 - " or "", POSITIONS[level])
  end
  return { text = name, cell = name .. cell, own = own, kind = element.kind, bound = element.bound }
end

-- Declares the arrays that statements store to, and those for the two accumulators.
function launches:outputs(grid)
  local outputs = {
    output(self, grid, self.random:pick(OUTPUT_TYPES)),
    output(self, grid, self.random:pick(OUTPUT_TYPES), self:dimension("slots", { 4, 3, 5 })),
  }
  return outputs, output(self, grid, OUTPUT_TYPES[2]), output(self, grid, OUTPUT_TYPES[1])
end

local function each(self, grid)
  local outputs, hashes, totals = self:outputs(grid)
  kernel(self, positions(grid), function()
    self:line("%s, %s = hash, total", hashes.cell, totals.cell)
    self:line("return")
  end, outputs)
  self:line("gpu.each(%s, kernel)", shape_of(grid))
  self:line("return %s", value.list({ hashes, totals, host.unpack(outputs) }))
end

-- Stores to a cell that the element owns, or reads one back. A `careless` store may miss its row or not fit.
function launches:store(careless)
  local target = self.routine.outputs and self.random:pick(self.routine.outputs)
  if not target then
    return nil
  end
  local cell = value.atom(target.kind, target.bound, target.cell)
  if target.own then
    local index = careless and self:nearby_index(target.own, 0)
      or value.compose("integer", 5, "%s %% slots + 1", self:number("integer", 1))
    cell.text = ("%s[%s]"):format(target.cell, index.text)
  elseif careless then
    local item = self:number("integer", 0, 100)
    self:line(
      "%s = %s",
      cell,
      target.kind == "boolean" and "true" or value.format("%s and 0.5 or %s", self:rare_condition(), item)
    )
    return true
  end
  local form = careless and 0 or self.random:integer(1, 5)
  if form == 1 then
    self:fold(cell)
  elseif form == 2 and target.kind ~= "boolean" then
    local item = self:number(target.kind, 1, target.bound)
    self:line(
      "%s = %s",
      cell,
      self:fit(value.compose(target.kind, 2 * target.bound, "%s + %s", cell, item), target.bound).text
    )
  else
    self:line("%s = %s", cell, self:value_for(target, self:depth()).text)
  end
  return true
end

local LAUNCHES = { { 5, run_on_gpu }, { 1, map }, { 1, generate }, { 3, each } }

function launches:launch(grid)
  self.random:weighted(LAUNCHES)(self, grid)
end

return launches
