-- What the threads of a cooperative kernel hand each other: arrays, atomics, reductions and scans.
--
-- An array that a block shares is `written` in one way, and only between two barriers, where nothing reads it.
local host = require("spec.support.host")
local launches = require("spec.support.fuzz.launches")
local value = require("spec.support.fuzz.value")

local compose = value.compose

local sharing = {}

local ELEMENTS = {
  { dtype = "float64", kind = "float", bound = 2 ^ 30 },
  { dtype = "int64", kind = "integer", bound = 2 ^ 40 },
  { dtype = "int32", kind = "integer", bound = 2 ^ 31 - 1 },
  { dtype = "int16", kind = "integer", bound = 300 },
  { dtype = "int8", kind = "integer", bound = 127 },
  { dtype = "bool", kind = "boolean", bound = 0 },
}

local TALLIES = {
  { dtype = "float64", kind = "float", bound = 2 ^ 31 },
  { dtype = "int64", kind = "integer", bound = 2 ^ 31 },
  { dtype = "int32", kind = "integer", bound = 2 ^ 31 },
  { dtype = "uint32", kind = "integer", bound = 2 ^ 31 },
}

local ATOMICS = { "add", "add", "min", "max" }

local function fixed_dimension(size)
  return { first = 1, smallest = size, largest = size }
end

local function declare_array(self, name, element, dimensions, properties)
  local array = self:declare(name, element.kind, element.bound, properties)
  array.dimensions, array.dtype, array.on_device = dimensions, element.dtype, true
  return array
end

-- The reference keeps these arrays in plain tables, which would hold LuaJIT's -0.
local function storable(self, array)
  local item = self:value_for(array, self:depth())
  return host.is_jit and array.kind == "integer" and value.format("%s + 0", item) or item.text
end

-- Rows and inner functions may lead to the array that is being written.
function sharing:is_in_flux(variable)
  return self.window and (variable.dimensions or variable.parameters) and not (variable.captured or variable.private)
end

-- Declares the kernel's arguments: a row for each block, and a tally for all of them that no thread reads.
function sharing:global_memory(grid)
  local element, tally = self.random:pick(ELEMENTS), self.random:pick(TALLIES)
  local zero = element.kind == "boolean" and "false" or "0"
  self:line('local rows = gpu.array(filled({%s}, 1, %s, 1, threads), "%s")', zero, grid[1].last, element.dtype)
  self:line('local tally = gpu.array(filled({3}, 1, 5), "%s")', tally.dtype)
  self.row_element = element
  self.tally = { text = "tally", dtype = tally.dtype, dimensions = { fixed_dimension(5) } }
  self.tally.written = self.random:pick(ATOMICS)
  return { { text = "rows" }, self.tally }
end

function sharing:declare_memory()
  self:line("local own = rows[i]")
  declare_array(self, "own", self.row_element, { self.threads }, { written = "cells" })
  self:shared_array()
end

function sharing:shared_array()
  local name, form = self:name("shared"), self.random:integer(1, 4)
  local element = self.random:pick(form == 1 and TALLIES or ELEMENTS)
  local shape = self.random:pick({ "threads", "#own", "gpu.block_size() * gpu.block_size(2) * gpu.block_size(3)" })
  local dimensions = { self.threads }
  if form == 1 then
    dimensions[1] = fixed_dimension(self.random:pick({ 1, 3, 50 }))
    shape = tostring(dimensions[1].largest)
  elseif form == 2 then
    shape, dimensions = "{2, " .. shape .. "}", { fixed_dimension(2), self.threads }
  end
  self:line('local %s = gpu.shared(%s, "%s")', name, shape, element.dtype)
  local written = form == 1 and self.random:pick(ATOMICS) or "cells"
  return declare_array(self, name, element, dimensions, { written = written })
end

function sharing:private_array()
  local name, element, size = self:name("private"), self.random:pick(ELEMENTS), self.random:integer(1, 5)
  self:line('local %s = gpu.private(%s, "%s")', name, tostring(size), element.dtype)
  return self:as_thread(function()
    local array = declare_array(self, name, element, { fixed_dimension(size) }, { private = true })
    self:line("%s = %s", self:subscript(name, array, 1, 1, 1), storable(self, array))
    return array
  end)
end

-- Its operands are small and exact, so their order cannot show.
local function add_to_tally(self, tally)
  local item = self:number("integer", 1, 8)
  local pattern = tally.dtype == "float64" and "%s / 4 + 0.125"
    or tally.dtype == "uint32" and "math.abs(%s)"
    or "%s + 0"
  local index = self:certain_index(tally.dimensions[1], tally.text, 1)
  self:line("gpu.atomic_%s(%s, %s, %s)", tally.written, tally.text, index.text, value.format(pattern, item))
  return true
end

local OWN_CELLS = { "j", "j", "threads + 1 - j", "(j + 2) % threads + 1" }

local function write_window(self)
  local array, cell = self.window.array, self.window.cell
  if array.written ~= "cells" then
    return add_to_tally(self, array)
  end
  local row = self:subscript(array.text, array, 1, #array.dimensions - 1, 0)
  local has_atomics = array.dtype:find("32") or array.dtype:find("64")
  local form = has_atomics and self.random:integer(1, 6)
  if form == 1 then
    self:fold(compose(array.kind, array.bound, "gpu.atomic_exchange(%s, %s, %s)", row, cell, storable(self, array)))
  elseif form == 2 then
    self:fold(compose(array.kind, array.bound, "gpu.atomic_cas(%s, %s, 0, %s)", row, cell, storable(self, array)))
  else
    self:line("%s[%s] = %s", row, cell, storable(self, array))
  end
  return true
end

-- Only the kernel's own statements store, so that calls stay pure.
function sharing:store(careless)
  if self.view ~= "thread" or not self.routine.outputs then
    return nil
  elseif careless then
    return launches.store(self, careless)
  elseif self.window and self.random:chance(0.6) then
    return write_window(self)
  end
  local private = self.random:chance(0.7) and self:find(function(variable)
    return variable.private
  end)
  if private then
    self:line("%s = %s", self:subscript(private.text, private, 1, 1, 1), storable(self, private))
    return true
  end
  return self.random:chance(0.3) and add_to_tally(self, self.tally) or launches.store(self)
end

-- Threads write an array between two barriers, and then read what others wrote.
function sharing:exchange()
  local array = self:find(function(variable)
    return variable.written
  end)
  self:line("gpu.barrier() -- against races")
  self:with(self, { window = { array = array, cell = self.random:pick(OWN_CELLS) } }, function()
    self:apart(function()
      if self.random:chance(0.3) then
        self:line("if %s then", self:condition(1).text)
        self:indented(function()
          write_window(self)
        end)
        self:line("end")
      else
        write_window(self)
      end
    end)
    if self.random:chance(0.3) then
      self:thread_work()
    end
  end)
  self:line("gpu.barrier() -- against races")
  self:as_thread(function()
    self:fold(value.atom(array.kind, array.bound, self:subscript(array.text, array, 1, #array.dimensions, 1)))
  end)
  return true
end

local function any_value(self)
  local shape = self:some_type()
  return self:value_for(shape, 1), shape
end

local function optional_value(self)
  local shape = { kind = self:some_kind(), bound = 2 ^ 20, optional = true }
  return self:optional(shape.kind, 1, shape.bound), shape
end

local function integers(pattern, limit, bound)
  return function(self)
    return compose("integer", bound, pattern, self:number("integer", 1, limit)), { kind = "integer", bound = bound }
  end
end

local function quarters(self)
  return compose("float", 0, "%s / 4 + 0.125", self:number("integer", 1, 2 ^ 20)), { kind = "float", bound = 2 ^ 30 }
end

local function truth(self)
  return self:condition(1), { kind = "boolean", bound = 0 }
end

-- The maps x -> p * x + q modulo 1009, which compose in one order only.
local COMPOSE = "return math.floor(x / 1009) * math.floor(y / 1009) % 1009 * 1009"
  .. " + (x % 1009 * math.floor(y / 1009) + y % 1009) % 1009"

-- An associative function's body, and what gives its operand and the type of its result.
local COMBINERS = {
  { "return x", any_value },
  { "return y", any_value },
  { "return x or y", optional_value },
  { "if y == nil then return x end return y", optional_value },
  { COMPOSE, integers("%s %% 1000003 + 1009", 2 ^ 40, 2 ^ 20) },
  { COMPOSE, integers("%s %% 1000003 + 1009", 2 ^ 40, 2 ^ 20) },
  { "return x + y", integers("%s + 0", 2 ^ 32, 2 ^ 40) },
  { "assert(x >= 0 and y >= 0, 'never') return x + y", integers("math.abs(%s)", 2 ^ 10, 2 ^ 20) },
  { "while y ~= 0 do x, y = y, x % y end return x", integers("math.abs(%s) * 6", 100, 600) },
  { "return math.abs(y) > math.abs(x) and y or x", quarters },
  { "return x + y", quarters },
  { "return x ~= y", truth },
  { "return x and y", truth },
}

function sharing:collective()
  local combiner, name, is_scan = self.random:pick(COMBINERS), self:name("combined"), self.random:chance(0.5)
  local item, result
  self:as_thread(function()
    item, result = combiner[2](self)
  end)
  local builtin = is_scan and "block_scan" or "block_reduce"
  self:line("local %s = gpu.%s(%s, function(x, y) %s end)", name, builtin, item.text, combiner[1])
  local variable = self:declare(name, result.kind, result.bound, { optional = result.optional })
  variable.varies = is_scan
  return true
end

return sharing
