-- What a program captures: numbers, tables and arrays.
--
-- Building a kernel costs far more than running it, so a program runs for several rounds. Sizes and captured
-- values change from round to round; their kinds do not.
local host = require("spec.support.host")
local value = require("spec.support.fuzz.value")

local data = {}

data.ROUNDS = 3

data.PRELUDE = [[
local gpu, round = ...
local state = round
local function filled(pool, first, last, ...)
  local items = {}
  for key = first, last do
    state = state * 48271 % 2147483647
    items[key] = ... and filled(pool, ...) or pool[state % #pool + 1]
  end
  return items
end
local function tame(x) return x ~= x and 0.125 or x > 1e6 and 2.5 or x < -1e6 and -3.5 or x end
local function apply(f, a, b, c, d) return f(a, b, c, d) end]]

local INTEGER_DTYPES = {
  { "uint8", 0, 255 },
  { "int8", -128, 127 },
  { "int16", -32768, 32767 },
  { "uint16", 0, 65535 },
  { "int32", -2147483648, 2147483647 },
  { "uint32", 0, 4294967295 },
  { "int64", -1099511627776, 1099511627776 },
}

function data:by_round(values)
  assert(#values == self.ROUNDS)
  return ("({%s})[round]"):format(value.list(values))
end

local function some_float(self)
  return value.float(self.random:integer(-90, 90) / self.random:pick({ 1, 4, 10, 7 }))
end

-- Elements to fill a container from: {kind, bound, text, dtype}.
local function pool(self, kind)
  local random, items, dtype = self.random, {}, kind == "boolean" and "bool" or "float64"
  local low, high = -9, 20
  if kind == "integer" then
    local range = random:pick(INTEGER_DTYPES)
    dtype, low = range[1], math.max(low, range[2])
    if random:chance(0.4) then
      items = { value.integer(range[2]), value.integer(range[3]) }
    elseif dtype == "int64" and not host.is_jit then
      items = { value.atom(kind, value.WIDE, "math.mininteger"), value.atom(kind, value.WIDE, "0x7123456789ABCDEF") }
    end
  end
  local bound = 0
  for index = 1, 11 do
    items[index] = items[index]
      or kind == "boolean" and value.boolean(tostring(index % 2 == 0))
      or (kind == "integer" or (kind == "mixed" and index % 2 == 0)) and value.integer(random:integer(low, high))
      or some_float(self)
    bound = math.max(bound, items[index].bound)
  end
  return { kind = kind, bound = bound, dtype = dtype, text = "{" .. value.list(items) .. "}" }
end

-- Declares a name that holds one of `sizes` in each round, and returns the dimension that ends there.
function data:dimension(name, sizes, first)
  local values = {}
  for index, size in ipairs(sizes) do
    values[index] = value.integer(size)
  end
  local smallest, largest = math.min(host.unpack(sizes)), math.max(host.unpack(sizes))
  self:line("local %s = %s", name, self:by_round(values))
  self:declare(name, "integer", largest, { captured = true })
  return { first = first or 1, smallest = smallest, largest = largest, last = name }
end

local function small_dimension(self, first)
  local sizes = {}
  for round = 1, self.ROUNDS do
    sizes[round] = self.random:integer(round == self.ROUNDS and 1 or 3, 9)
  end
  return self:dimension(self:name("size"), sizes, first)
end

local function filling(elements, dimensions)
  local ranges = {}
  for index, dimension in ipairs(dimensions) do
    ranges[index] = dimension.first .. ", " .. dimension.last
  end
  return ("filled(%s, %s)"):format(elements.text, table.concat(ranges, ", "))
end

-- Declares a nested table, or an array, of `dimensions`.
function data:container(dimensions, on_device, kind)
  local elements = pool(self, kind or self.random:pick({ "integer", "integer", "float", "float", "mixed" }))
  local name, source = self:name(on_device and "array" or "list"), filling(elements, dimensions)
  if on_device and #dimensions == 2 and self.random:chance(0.2) then
    local transposed = filling(elements, { dimensions[2], dimensions[1] })
    source = ('gpu.array(%s, "%s"):transpose()'):format(transposed, elements.dtype)
  elseif on_device then
    source = ('gpu.array(%s, "%s")'):format(source, elements.dtype)
  end
  self:line("local %s = %s", name, source)
  return self:declare(
    name,
    elements.kind,
    elements.bound,
    { dimensions = dimensions, on_device = on_device, captured = true }
  )
end

local function records(self)
  local name, dimension = self:name("records"), small_dimension(self)
  local first, second = pool(self, self.random:pick({ "integer", "float" })), pool(self, self:some_kind())
  local kind = value.joined_kind(first, second)
  if kind == "mixed" and math.max(first.bound, second.bound) > value.EXACT then
    return
  end
  self:line("local %s = %s", name, filling(first, { dimension }))
  self:line(
    "for key, mass in ipairs(%s) do %s[key] = {x = %s[key], mass = mass} end",
    filling(second, { dimension }),
    name,
    name
  )
  local dimensions = { dimension, { fields = { "x", "mass" } } }
  self:declare(name, kind, math.max(first.bound, second.bound), { dimensions = dimensions, captured = true })
end

-- The source of a number of `kind` that changes with the round, and its bound.
local function scalar(self, kind)
  local values, bound = {}, 0
  for round = 1, self.ROUNDS do
    values[round] = kind == "float" and some_float(self)
      or kind == "boolean" and value.boolean(tostring(self.random:chance(0.5)))
      or kind == "wild" and value.atom(
        kind,
        math.huge,
        self.random:pick({ "1 / 0", "-1 / 0", "0 / 0", "-0.0", "1e308", "0.5" })
      )
      or kind == "large" and self:literal("integer")
      or value.integer(self.random:integer(-3, 5))
    bound = math.max(bound, values[round].bound)
  end
  return self:by_round(values), bound
end

local function scalars(self)
  self:line('local mode, module = "%s", {gain = 0.75 * round, options = {}}', self.random:pick({ "wrap", "clamp" }))
  for _, kind in ipairs({ "integer", "large", "float", "boolean", "wild" }) do
    local source, bound = scalar(self, kind)
    local name = self.random:pick({ "", "", "module.", "module.options." }) .. self:name("setting")
    self:line("%s%s = %s", name:find("%.") and "" or "local ", name, source)
    self:declare(name, kind == "large" and "integer" or kind, bound, { captured = true })
  end
  if self.random:chance(0.1) then
    self:declare("module.options.absent", "integer", 0, { captured = true, optional = true })
  end
end

function data:prelude()
  self:line("%s", self.PRELUDE)
end

-- Declares everything that a kernel over `grid` may capture.
function data:captures(grid)
  local random = self.random
  scalars(self)
  self:container(grid, random:chance(0.8))
  if #grid > 1 and random:chance(0.5) then
    self:container({ random:pick(grid) }, random:chance(0.7))
  end
  for _ = 1, random:integer(1, 2) do
    local on_device = random:chance(0.4)
    local dimensions = { small_dimension(self, on_device and 1 or random:pick({ 1, 1, 0, -2 })) }
    dimensions[2] = random:chance(0.35) and small_dimension(self) or nil
    self:container(dimensions, on_device)
  end
  if random:chance(0.3) then
    records(self)
  end
  if random:chance(0.15) then
    self:container(grid, true, "boolean")
  end
end

return data
