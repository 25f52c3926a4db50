-- Blocks, declarations, assignments and branches. A statement that can raise always has a line of its own.
--
-- self.routine describes the function being written, and self.place the block:
--   routine.accumulators  `hash` and `total`, into which values are folded so that they reach a result
--   routine.fuel          statements left to write
--   place.passes          the most times that the block runs in one call
--   place.exits           statements that may leave it: break, goto
local host = require("spec.support.host")
local value = require("spec.support.fuzz.value")

local statements = {}

local DEEPEST_BLOCK = 5

function statements:depth()
  return self.random:pick({ 1, 1, 1, 2, 2, 3 })
end

function statements:some_kind()
  return self.random:pick({ "integer", "integer", "integer", "float", "float", "mixed" })
end

function statements:as_integer(item)
  if item.kind == "integer" then
    return item
  end
  item = self:fit(item, 2 ^ 30)
  return value.atom("integer", item.bound * 64 + 1, value.format("math.floor(%s * 64)", item))
end

-- Writes a statement that makes a result depend on `item`.
function statements:fold(item)
  local hash, total = self.routine.accumulators.hash, self.routine.accumulators.total
  if item.kind == "boolean" then
    item = value.compose("integer", 2, "%s and 1 or 2", item)
  elseif item.optional then
    local pattern = item.kind == "float" and "%s or %s == nil and 0.5 or 1.5" or "%s or %s == nil and 3 or 4"
    item = value.compose(item.kind, math.max(item.bound, 4), pattern, item, item)
  elseif item.kind == "wild" then
    item = value.call("float", 2 ^ 20, "tame", item)
  end
  if total and not (hash and item.kind == "integer") then
    item = self:fit(item, 2 ^ 30)
    total.bound = total.bound + item.bound * self.place.passes
    self:line("total = total %s %s", self.random:pick({ "+", "-" }), item)
  else
    self:line(hash.update, self:fit(self:as_integer(item), host.is_jit and 2 ^ 49 or value.WIDE))
  end
end

-- Folds most of what the block declared from position `first` of the scope on.
function statements:fold_locals(first)
  for index = first, #self.scope do
    local variable = self.scope[index]
    local is_foldable = not (variable.dimensions or variable.parameters or variable.update or variable.captured)
    if is_foldable and self.random:chance(variable.within and 0.2 or 0.85) then
      self:fold(variable)
    end
  end
end

-- Writes about `count` statements into the current block.
function statements:sequence(count)
  local first, written = #self.scope + 1, #self.lines
  for _ = 1, count do
    if self.routine.fuel > 0 or #self.lines == written then
      self.routine.fuel = self.routine.fuel - 1
      self:statement()
    end
  end
  self:fold_locals(first)
end

function statements:block()
  self:indented(function()
    self:sequence(self.random:integer(1, 3))
  end)
end

function statements:can_nest()
  return self.routine.fuel > 0 and self.indent < DEEPEST_BLOCK
end

local function constant(self)
  local kind = self.random:chance(0.12) and "wild" or self:some_kind()
  local item = self.random:chance(0.12) and self:condition(2) or self:number(kind, self:depth())
  local name = self:name("value")
  self:line("local %s = %s", name, item.text)
  return self:declare(name, item.kind, item.bound)
end

-- An expression that `variable` can take.
function statements:value_for(variable, depth)
  if variable.kind == "boolean" then
    return self:condition(depth)
  elseif variable.optional and self.random:chance(0.6) then
    return self.random:chance(0.25) and value.atom(variable.kind, 0, self.random:pick({ "nil", "nil", "false" }))
      or self:optional(variable.kind, depth, variable.bound)
  end
  return self:number(variable.kind, depth, variable.bound)
end

-- What a variable, parameter or result may hold.
function statements:some_type()
  local kind = self.random:chance(0.1) and "boolean" or self:some_kind()
  local bound = self.random:pick({ 40, 2 ^ 12, 2 ^ 20, 2 ^ 34, kind == "integer" and value.WIDE or 2 ^ 20 })
  return { kind = kind, bound = bound, optional = kind ~= "boolean" and self.random:chance(0.25) }
end

-- One to three variables of one type, which can therefore be swapped.
function statements:variables()
  local shape = self.random:chance(0.08) and { kind = "wild", bound = math.huge } or self:some_type()
  local group, values = {}, {}
  for index = 1, self.random:pick({ 1, 1, 1, 2, 3 }) do
    group[index], values[index] = { text = self:name("var") }, self:value_for(shape, index == 1 and 1 or 0)
  end
  self:line("local %s = %s", value.list(group), value.list(values))
  for index, member in ipairs(group) do
    group[index] = self:declare(member.text, shape.kind, shape.bound, { assignable = group, optional = shape.optional })
  end
  return true
end

local function sum(self)
  local kind, bound, name = self:some_kind(), self.random:pick({ 2 ^ 8, 2 ^ 30, 2 ^ 46 }), self:name("sum")
  self:line("local %s = %s", name, kind == "float" and "0.0" or "0")
  return self:declare(name, kind, bound, { spare = bound })
end

local function increment(self)
  local passes = self.place.passes
  local variable = self:find(function(candidate)
    return candidate.spare and candidate.spare >= 4 * passes
  end)
  if variable then
    local item = self.random:chance(0.25) and value.integer(1)
      or self:number(variable.kind, self:depth(), variable.spare / passes / 2)
    variable.spare = variable.spare - item.bound * passes
    self:line("%s = %s %s %s", variable, variable, self.random:pick({ "+", "+", "-" }), item)
  end
  return variable
end

local function assignment(self)
  local variable = self:find(function(candidate)
    return candidate.assignable
  end)
  if not variable then
    return nil
  end
  local targets, values = {}, {}
  for _, member in ipairs(variable.assignable) do
    targets[#targets + 1] = member.assignable and member or nil
  end
  if #targets == 1 or self.random:chance(0.4) then
    local item
    repeat
      item = self:value_for(variable, self:depth())
    until item.text ~= variable.text
    self:line("%s = %s", variable, item.text)
    return true
  end
  for index = 1, #targets do
    values[index] = targets[index % #targets + 1]
  end
  if self.random:chance(0.6) then
    values[#values] = self:value_for(variable, 1)
  end
  self:line("%s = %s", value.list(targets), value.list(values))
  return true
end

local function folded_expression(self)
  self:fold(self:number(self:some_kind(), self:depth()))
  return true
end

local function branch(self)
  if not self:can_nest() then
    return nil
  end
  self:line("if %s then", self:condition(self:depth() - 1).text)
  self:block()
  while self:can_nest() and self.random:chance(0.2) do
    self:line("elseif %s then", self:condition(1).text)
    self:block()
  end
  if self.random:chance(0.4) then
    self:line("else")
    self:block()
  end
  self:line("end")
  return true
end

-- A branch in which a value or row that may be missing is known to be there.
local function presence_branch(self)
  local variable = self:can_nest() and self:find(function(candidate)
    return candidate.optional
  end)
  if variable then
    local tests =
      { "if %s then", "if %s then", variable.dimensions and "if %s ~= nil then" or 'if type(%s) == "number" then' }
    self:line(self.random:pick(tests), variable)
    self:with(variable, { optional = false, assignable = false }, function()
      self:indented(function()
        self:fold(variable.dimensions and self:certain_read(variable.kind, 1) or variable)
        self:sequence(1)
      end)
    end)
    self:line("end")
  end
  return variable
end

-- A branch in which an index is known to be inside a container.
local function range_branch(self)
  local container = self:can_nest() and self:find_container()
  if not container or container.dimensions[1].fields then
    return nil
  end
  local dimension, name = container.dimensions[1], self:name("index")
  local index = self:nearby_index(dimension, 1)
  self:line("local %s = %s", name, index.text)
  local variable = self:declare(name, "integer", index.bound)
  self:line("if %s then", self:range_test(variable, dimension, container.text).text)
  self:with(variable, { within = dimension }, function()
    self:indented(function()
      local read = self:subscript(("%s[%s]"):format(container.text, name), container, 2, #container.dimensions, 0)
      self:fold(value.atom(container.kind, container.bound, read))
      self:sequence(1)
    end)
  end)
  self:line("end")
  return true
end

local function row(self)
  local container = self:find_container()
  if not container or #container.dimensions < 2 then
    return nil
  end
  local dimension, name, optional = container.dimensions[1], self:name("row"), self.random:chance(0.4)
  local index = optional and self:nearby_index(dimension, 1) or self:certain_index(dimension, container.text, 1)
  self:line("local %s = %s[%s]", name, container, index.text)
  return self:declare_part(name, container, 1, optional)
end

-- One variable that is nil, true, false or a number.
local function any_type(self)
  local name, item = self:name("any"), self:optional(self:some_kind(), 1, 2 ^ 30)
  self:line("local %s = %s", name, item.text)
  self:line("if %s then %s = %s end", self:condition(0).text, name, self:condition(0).text)
  local number = self.random:chance(0.5) and value.format('type(%s) == "number" and %s', name, name)
    or value.format("%s ~= true and %s", name, name)
  local kind = item.kind == "integer" and "integer" or "mixed"
  self:fold(value.compose(kind, item.bound + 7, "%s or %s and 5 or %s == nil and 6 or 7", number, name, name))
  return true
end

local function whole_and_fraction(self)
  local whole, fraction, item = self:name("whole"), self:name("fraction"), self:number("float", 1, 2 ^ 40)
  self:line("local %s, %s = math.modf(%s)", whole, fraction, item.text)
  self:declare(whole, "mixed", item.bound)
  return self:declare(fraction, "float", 1)
end

function statements:exit()
  local exits = self.place.exits
  if #exits == 0 and self.random:chance(0.6) then
    return nil
  end
  local leaves = #exits == 0 or self.random:chance(0.2)
  self:line("if %s then", (leaves and self:rare_condition() or self:condition(self.random:integer(0, 1))).text)
  self:indented(function()
    if self.random:chance(0.4) then
      self:fold(self:number("integer", 0))
    end
    if leaves then
      self.routine.finish(self)
    else
      self:line("%s", self.random:pick(exits))
    end
  end)
  self:line("end")
  return true
end

local function by_method(name)
  return function(self)
    return self[name](self)
  end
end

local STATEMENTS = {
  { 4, constant },
  { 2, statements.variables },
  { 1, sum },
  { 5, increment },
  { 8, assignment },
  { 3, folded_expression },
  { 4, branch },
  { 3, presence_branch },
  { 1.5, range_branch },
  { 2, row },
  { 0.5, any_type },
  { 0.2, whole_and_fraction },
  { 3, statements.exit },
  { 8, by_method("loop") },
  { 0.7, by_method("skipped_block") },
  { 2.5, by_method("call_statement") },
  { 8, by_method("store") },
  { 5, by_method("hazard") },
}

function statements:statement()
  self:produce(STATEMENTS)
end

return statements
