-- Booleans, and numbers that may be nil or false. All are pure, and none can raise.
local value = require("spec.support.fuzz.value")

local boolean, compose = value.boolean, value.compose

local conditions = {}

local COMPARISONS = { "<", "<=", ">", ">=", "<", ">", "==", "~=" }

local function any_number(self, depth)
  return self:number(self.random:pick({ "integer", "integer", "integer", "float", "float", "mixed", "wild" }), depth)
end

local function comparison(self, depth)
  local a = any_number(self, depth - 1)
  local b = self.random:chance(0.5) and self:literal("mixed") or any_number(self, depth - 1)
  if self.random:chance(0.2) then
    a, b = b, a
  end
  return boolean("%s %s %s", a, self.random:pick(COMPARISONS), b)
end

-- Splits neighbouring elements whatever the size of their values.
local function residue(self, depth)
  local modulus = self.random:integer(2, 5)
  local operator = self.random:pick({ "==", "~=", ">" })
  return boolean(
    "%s %% %d %s %d",
    self:number("integer", depth - 1),
    modulus,
    operator,
    self.random:integer(0, modulus - 2)
  )
end

local function flag(self)
  return self:find_scalar(function(variable)
    return variable.kind == "boolean"
  end)
end

local function connective(self, depth)
  if depth > 0 then
    local operator = self.random:pick({ "and", "and", "and", "or", "or", "or", "==", "~=" })
    return boolean("%s %s %s", self:condition(depth - 1), operator, self:condition(depth - 1))
  end
end

local function negation(self, depth)
  return boolean("not %s", self:condition(depth - 1))
end

local function presence(self, depth)
  local item = self:optional(self.random:pick({ "integer", "float" }), depth - 1)
  local pattern =
    self.random:pick({ "%s == nil", "%s ~= nil", "not %s", "%s == false", 'type(%s) == "number"', "%s == 1" })
  return boolean(pattern, item)
end

local function boolean_element(self, depth)
  return self:certain_read("boolean", depth - 1)
end

local function mode(self)
  return boolean('mode %s "%s"', self.random:pick({ "==", "~=" }), self.random:pick({ "wrap", "clamp" }))
end

local function unsigned_comparison(self, depth)
  return value.call("boolean", 0, "math.ult", self:number("integer", depth - 1), self:number("integer", depth - 1))
end

local function subtype(self, depth)
  return boolean(
    'math.type(%s) == "%s"',
    self:number("mixed", depth - 1).text,
    self.random:pick({ "integer", "float" })
  )
end

-- Picks out the first or last few positions.
local function border(self)
  local position = self:find_scalar(function(variable)
    return variable.within ~= nil
  end)
  if position then
    local step, operator = self.random:integer(0, 2), self.random:pick(COMPARISONS)
    local edge = self.random:chance(0.5) and 1 + step or ("%s - %d"):format(position.within.last, step)
    local is_swapped = self.random:chance(0.3)
    return boolean("%s %s %s", is_swapped and edge or position, operator, is_swapped and position or edge)
  end
end

local CONDITIONS = {
  { 3, border },
  { 8, comparison },
  { 6, residue },
  { 2, flag },
  { 6, connective },
  { 1, negation },
  { 2, presence },
  { 1, boolean_element },
  { 0.3, mode },
  { 0.3 * value.ON_54, unsigned_comparison },
  { value.ON_54, subtype },
}

function conditions:condition(depth)
  return self:produce(CONDITIONS, depth)
end

-- A condition that few elements meet.
function conditions:rare_condition()
  local modulus = self.random:pick({ 5, 7, 13, 31, 101 })
  return boolean("%s %% %d == %d", self:number("integer", 1), modulus, self.random:integer(1, modulus - 1))
end

local function optional_variable(self, kind)
  return self:find(function(variable)
    return variable.optional and not variable.dimensions and value.serves(variable, kind)
  end)
end

local function uncertain_read(self, kind, depth)
  return self:uncertain_read(kind, depth)
end

local function conditional(self, kind, depth)
  local item = self:number(kind, depth - 1)
  local pattern = self.random:pick({ "%s and %s", "%s and %s or nil" })
  return value.optional(compose(item.kind, item.bound, pattern, self:condition(depth - 1), item))
end

local function chain(self, kind, depth)
  if depth > 0 then
    local a, b = self:optional(kind, depth - 1), self:optional(kind, depth - 1)
    local operator = self.random:pick({ "and", "or" })
    return value.optional(compose(value.joined_kind(a, b), math.max(a.bound, b.bound), "%s %s %s", a, operator, b))
  end
end

local function exact_integer(self, kind, depth)
  if kind == "integer" then
    local item = self:number("float", depth - 1, 2 ^ 40)
    return value.optional(value.call(kind, item.bound, "math.tointeger", item))
  end
end

local OPTIONALS = {
  { 8, uncertain_read },
  { 6, optional_variable },
  { 2, conditional },
  { 1, chain },
  { 0.3 * value.ON_54, exact_integer },
}

-- A number of `kind`, nil or false; within `limit` if there is one.
function conditions:optional(kind, depth, limit)
  local item = self:produce(OPTIONALS, kind, depth)
  if limit and item.bound > limit then
    local fitted = self:fit({ kind = item.kind, bound = item.bound, text = item.text, atom = item.atom }, limit)
    return value.optional(compose(fitted.kind, fitted.bound, "%s and %s", item, fitted))
  end
  return item
end

return conditions
