-- Numeric expressions. All are pure, and none can raise.
local host = require("spec.support.host")
local value = require("spec.support.fuzz.value")

local compose, call, integer, float = value.compose, value.call, value.integer, value.float
local EXACT, WIDE, ON_54, ON_JIT = value.EXACT, value.WIDE, value.ON_54, value.ON_JIT

local numbers = {}

local EDGES = { 127, 255, 256, -129, 32767, 65536, 16777217, 2147483647, 2147483648, -2147483648, 4294967295 }
local WIDE_LITERALS = { "math.maxinteger", "math.mininteger", "0x9E3779B97F4A7C15", "9007199254740993" }
local FRACTIONS = { 0.5, 0.25, -0.75, 0.1, 1.5, -2.5, 3.0, 0.0, 1 / 3, 7.125, -0.3, 1.0, 12.6 }
local MODULI = { 7, 16, 100, 256, 1009, 65536, 1000003, 2147483647, 4294967296, 1099511627776 }

function numbers:literal(kind)
  local random = self.random
  if kind == "float" or kind == "wild" or (kind == "mixed" and random:chance(0.5)) then
    return float(random:pick(FRACTIONS))
  elseif kind == "integer" and random:chance(0.03 * ON_54) then
    return value.atom("integer", WIDE, random:pick(WIDE_LITERALS))
  end
  return integer(random:chance(0.1) and random:pick(EDGES) or random:integer(-4, 9))
end

local function modulus_within(self, limit)
  local largest = 0
  while MODULI[largest + 1] and MODULI[largest + 1] <= limit do
    largest = largest + 1
  end
  if limit < 100 then
    return self.random:integer(math.ceil(limit / 2), math.floor(limit))
  end
  return MODULI[self.random:integer(math.max(1, largest - 2), largest)]
end

local function clamp(item, low, high)
  local bound = math.max(low.bound, high.bound)
  return call(item.kind, bound, "math.max", low, call(item.kind, bound, "math.min", high, item))
end

local function fit_integer(self, item, limit)
  local modulus, form = modulus_within(self, limit), self.random:integer(1, 10)
  if form <= 3 then
    return compose("integer", modulus, "%s %% %s", item, integer(form == 1 and -modulus or modulus))
  elseif form <= 5 then
    return compose("integer", modulus, "%s %% %s - %s", item, integer(modulus), integer(math.floor(modulus / 2)))
  elseif form <= 8 then
    local mask = integer(math.floor(2 ^ math.min(30, math.floor(math.log(modulus + 1, 2)))) - 1)
    return host.is_jit and call("integer", mask.bound, "bit.band", item, mask)
      or compose("integer", mask.bound, "%s & %s", item, mask)
  elseif form == 9 then
    return call("integer", modulus, "math.fmod", item, integer(modulus))
  end
  return clamp(item, integer(-modulus), integer(modulus))
end

-- `item`, brought within `limit` (at least 2) with its kind kept.
function numbers:fit(item, limit)
  if item.bound <= limit then
    return item
  elseif item.kind == "integer" then
    return fit_integer(self, item, limit)
  elseif item.bound <= 2 ^ 40 and self.random:chance(0.3) then
    -- LuaJIT's formula for % can round to just past the modulus.
    local modulus = modulus_within(self, limit) / 2
    return compose("float", 2 * modulus, "%s %% %s", item, float(modulus))
  elseif item.bound / limit > 2 ^ 12 or self.random:chance(0.2) then
    local edge = modulus_within(self, limit) - 0.5
    return clamp(item, float(-edge), float(edge))
  end
  local scale = math.ceil(item.bound / limit) + 1
  return compose("float", limit, "%s / %s", item, integer(scale))
end

-- A divisor whose magnitude is at least 1.
function numbers:divisor(kind, depth)
  local random = self.random
  if depth <= 0 or random:chance(0.5) then
    return kind == "float" and float(random:pick({ 1.5, -2.25, 3.0, 7.1 }))
      or integer(random:pick({ 1, -1, 2, 3, -3, 4, 5, 7, 8, -8, 10, 16, 255, 1000 }))
  end
  local item = self:number(kind, depth - 1, 2 ^ 20)
  if kind == "integer" and random:chance(0.6) then
    return random:chance(0.5) and compose(kind, 2 * item.bound + 1, "%s * 2 + 1", item)
      or compose(kind, item.bound + 1, "%s == 0 and -1 or %s", item, item)
  end
  return compose(item.kind, item.bound + 1, random:pick({ "math.abs(%s) + 1", "-1 - math.abs(%s)" }), item.text)
end

local function leaf(self, kind)
  local choice = self.random:fraction()
  local found = choice < 0.9 and self:find_scalar(function(variable)
    return value.serves(variable, kind)
  end)
  -- A read at an element's own index keeps a program from computing the same thing for every element.
  if choice < 0.15 or (found and found.captured and choice < 0.5) then
    found = self:certain_read(kind, 0) or found
  end
  return found or self:literal(kind)
end

local function arithmetic(self, kind, depth)
  local operator = self.random:pick({ "+", "+", "-", "-", "*" })
  -- Only Lua 5.4's integers may leave the exact range: they wrap.
  local limit = kind == "float" and 2 ^ 64 or (kind == "integer" and not host.is_jit) and WIDE or EXACT / 2
  local a = self:number(kind, depth - 1, operator == "*" and limit < 2 ^ 62 and 2 ^ 32 or limit)
  if operator == "*" and limit < 2 ^ 62 then
    limit = EXACT / math.max(a.bound, 1)
  end
  local other_kind = kind == "float" and self.random:pick({ "float", "integer", "mixed" }) or kind
  local b = self.random:chance(0.3) and self:fit(self:literal(other_kind), limit)
    or self:number(other_kind, depth - 1, limit)
  if self.random:chance(0.3) then
    a, b = b, a
  end
  local bound = operator == "*" and a.bound * b.bound or a.bound + b.bound
  return compose(value.arithmetic_kind(a, b), bound, "%s %s %s", a, operator, b)
end

local function negation(self, kind, depth)
  local item = self:number(kind, depth - 1)
  return self.random:chance(0.5) and compose(item.kind, item.bound, "-%s", item)
    or call(item.kind, item.bound, "math.abs", item)
end

local function remainder(self, kind, depth)
  local a = self:number(kind, depth - 1, kind == "integer" and WIDE or 2 ^ 40)
  local b = self:divisor(kind, depth - 1)
  local result_kind, form = value.arithmetic_kind(a, b), self.random:integer(1, 5)
  if form == 1 then
    return call(result_kind, b.bound, "math.fmod", a, b)
  elseif form <= 3 then
    return compose(result_kind, result_kind == "integer" and b.bound or 2 * b.bound, "%s %% %s", a, b)
  elseif host.is_jit then
    return call(result_kind, math.ceil(a.bound), "math.floor", compose("float", a.bound, "%s / %s", a, b))
  end
  return compose(result_kind, kind == "integer" and a.bound or a.bound + 1, "%s // %s", a, b)
end

-- Inactive lanes hold the zero that the test keeps from the division.
local function guarded_division(self, kind, depth)
  local divisor = self:number("integer", 1, 6)
  local item = self:number(kind, depth - 1, kind == "integer" and WIDE or 2 ^ 40)
  local operator = host.is_jit and "%" or self.random:pick({ "%", "//" })
  local bound = math.max(item.bound, 12)
  return compose(item.kind, bound, "%s ~= 0 and %s %s %s or %s", divisor, item, operator, divisor, item)
end

local function extreme(self, kind, depth)
  local items = { self:number(kind, depth - 1) }
  local result = { kind = items[1].kind, bound = items[1].bound }
  for index = 2, self.random:pick({ 2, 2, 2, 3 }) do
    items[index] = self:number(kind, depth - 2)
    result = { kind = value.joined_kind(result, items[index]), bound = math.max(result.bound, items[index].bound) }
  end
  return call(result.kind, result.bound, self.random:pick({ "math.min", "math.max" }), host.unpack(items))
end

local function selection(self, kind, depth)
  local a = self:number(kind, depth - 1)
  local b = self.random:chance(0.25) and selection(self, kind, depth - 1) or self:number(kind, depth - 1)
  local result_kind = kind == "wild" and kind or value.joined_kind(a, b)
  return compose(result_kind, math.max(a.bound, b.bound), "%s and %s or %s", self:condition(depth - 1), a, b)
end

local function defaulted(self, kind, depth)
  local item, default = self:optional(kind, depth - 1), self:number(kind, depth - 2)
  local bound = math.max(item.bound, default.bound)
  local result_kind, form = value.joined_kind(item, default), item.atom and self.random:integer(1, 5)
  if form == 1 then
    return compose(result_kind, bound, "%s and -%s or %s", item, item, default)
  elseif form == 2 then
    return compose(result_kind, bound, "not %s and %s or %s", item, default, item)
  end
  return compose(result_kind, bound, "%s or %s", item, default)
end

local function read(self, kind, depth)
  return self:certain_read(kind, depth - 1)
end

local function guarded_read(self, kind, depth)
  return self:guarded_read(kind, depth - 1)
end

local function helper_result(self, kind, depth)
  local helper = self:find_helper(function(candidate)
    return value.serves(candidate.results[1], kind)
  end)
  if helper then
    local first = helper.results[1]
    -- Without parentheses, a call that ends a list would pass on all its results.
    return value.atom(
      first.kind,
      first.bound,
      (#helper.results > 1 and "(%s)" or "%s"):format(self:call(helper, depth))
    )
  end
end

local function rounding(self, _, depth)
  local item = self:number(self.random:pick({ "float", "float", "mixed" }), depth - 1, 2 ^ 48)
  local name = self.random:pick({ "math.floor", "math.ceil" })
  local rounded = call("integer", item.bound + 1, name, item)
  -- LuaJIT 2.1.0-beta3 loses the sign of some zeros that math.ceil gives. Adding 0 takes it from all.
  return host.is_jit and name == "math.ceil" and compose("integer", rounded.bound, "%s + 0", rounded) or rounded
end

local function length(self)
  local container = self:find(function(variable)
    return variable.dimensions and variable.dimensions[1].largest and not variable.optional
  end)
  return container and compose("integer", container.dimensions[1].largest, "#%s", container)
end

local function shift_count(self, depth)
  return self.random:chance(0.6) and integer(self.random:pick({ 0, 1, 2, 3, 5, 13, 31, 32, 33, 63, 64, -1, -7 }))
    or self:number("integer", depth - 1, 70)
end

local function bit_operator(self, _, depth)
  local a, form = self:number("integer", depth - 1), self.random:integer(1, 7)
  if form == 1 then
    return compose("integer", a.bound + 1, "~%s", a)
  elseif form <= 3 then
    return compose("integer", WIDE, "%s %s %s", a, self.random:pick({ "<<", ">>" }), shift_count(self, depth))
  elseif form == 4 then
    a = compose("integer", 2 ^ 21, "%s * 2.0", self:fit(a, 2 ^ 20)) -- A whole float is an operand too.
  end
  local b = self:number("integer", depth - 1)
  return compose("integer", 2 * math.max(a.bound, b.bound) + 1, "%s %s %s", a, self.random:pick({ "&", "|", "~" }), b)
end

local function bit_function(self, _, depth)
  local random, operands = self.random, { self:number("integer", depth - 1) }
  local name =
    random:pick({ "band", "bor", "bxor", "bnot", "tobit", "bswap", "lshift", "rshift", "arshift", "rol", "ror" })
  if name == "band" or name == "bor" or name == "bxor" then
    for index = 2, random:pick({ 2, 2, 3 }) do
      operands[index] = self:number("integer", depth - 1)
    end
  elseif name:find("shift") or name:find("^ro") then
    operands[2] = shift_count(self, depth)
  end
  return call("integer", 2 ^ 31, "bit." .. name, host.unpack(operands))
end

local function quotient(self, _, depth)
  local item = self:number(self.random:pick({ "integer", "float", "mixed" }), depth - 1)
  return compose(
    "float",
    item.bound,
    "%s / %s",
    item,
    self:divisor(self.random:pick({ "integer", "float" }), depth - 1)
  )
end

local function root_or_square(self, _, depth)
  if self.random:chance(0.5) then
    local item = self:number("mixed", depth - 1)
    return compose("float", math.sqrt(item.bound) + 1, "math.sqrt(math.abs(%s))", item.text)
  end
  -- LuaJIT squares with pow(), which is exact only where the square is.
  local item = self:number(host.is_jit and "integer" or "mixed", depth - 1, 2 ^ 20)
  return compose("float", item.bound ^ 2, "%s ^ 2", item)
end

local function tamed(self, _, depth)
  return call("float", 2 ^ 20, "tame", self:number("wild", depth))
end

local function pure_kind(self, _, depth)
  return self:number(self.random:pick({ "integer", "float" }), depth, EXACT)
end

local function wild_arithmetic(self, _, depth)
  local other = self:number(self.random:pick({ "wild", "float", "integer" }), depth - 1)
  return compose("wild", 0, "%s %s %s", self:number("wild", depth - 1), self.random:pick({ "+", "-", "*" }), other)
end

local function wild_division(self, _, depth)
  local operator = self.random:pick({ "/", "/", "%", host.is_jit and "%" or "//" })
  local divisor = self:number(self.random:pick({ "wild", "float", "integer", "mixed" }), self.random:integer(0, 2))
  return compose("wild", 0, "%s %s %s", self:number("wild", depth - 1), operator, divisor)
end

local function wild_function(self, _, depth)
  return call("wild", 0, self.random:pick({ "math.sqrt", "math.abs" }), self:number("wild", depth - 1))
end

-- LuaJIT's whole numbers round above 2^53, and give NaN for % 0.
local function wild_whole(self, _, depth)
  local product = compose("wild", 0, "%s * 1103515245 * %s", self:number("integer", depth - 1), leaf(self, "integer"))
  return compose(
    "wild",
    0,
    "(%s + 12345) %% %s",
    product,
    self.random:chance(0.7) and "4093" or self:number("integer", 1, 4)
  )
end

local function finite(self, _, depth)
  return self:number("float", depth - 1)
end

local SHARED = {
  { 10, arithmetic },
  { 1.5, negation },
  { 2.5, remainder },
  { 0.5, guarded_division },
  { 2, extreme },
  { 3, selection },
  { 6, defaulted },
  { 3, read },
  { 2, guarded_read },
  { 4, helper_result },
}

local function shared(self, kind, depth)
  return self:produce(SHARED, kind, depth)
end

local PRODUCTIONS = {
  integer = {
    { 30, shared },
    { 3, rounding },
    { 0.5, length },
    { 5 * ON_54, bit_operator },
    { 5 * ON_JIT, bit_function },
  },
  float = { { 30, shared }, { 4, quotient }, { 2, root_or_square }, { 1, tamed } },
  mixed = { { 1, shared }, { 1, pure_kind } },
  wild = {
    { 3, wild_arithmetic },
    { 4, wild_division },
    { 1, wild_function },
    { 1, selection },
    { 2 * ON_JIT, wild_whole },
    { 2, finite },
  },
}

-- An expression that serves as `kind`, nested at most about `depth` deep, within `limit` if there is one.
function numbers:number(kind, depth, limit)
  local item = (depth <= 0 or self.random:chance(0.1)) and leaf(self, kind)
    or self:produce(PRODUCTIONS[kind], kind, depth)
  if kind == "wild" then
    return item
  end
  local ceiling = kind == "integer" and WIDE or kind == "mixed" and EXACT or 2 ^ 200
  return self:audited(self:fit(item, math.min(limit or ceiling, ceiling)))
end

-- In an audited program, each expression checks on the host what the generator believes about it.
function numbers:audited(item)
  if not self.audit then
    return item
  end
  return value.atom(item.kind, item.bound, ("gpu.audit(%s, %q, %.17g)"):format(item.text, item.kind, item.bound))
end

return numbers
