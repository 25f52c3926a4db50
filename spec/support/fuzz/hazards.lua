-- Statements that raise for some elements, or would if those elements reached them.
local value = require("spec.support.fuzz.value")

local compose = value.compose

local hazards = {}

-- The share of programs that may have any.
hazards.HAZARD_CHANCE = 0.3

-- Half of these values are never used: the error must not depend on that.
local function evaluate(self, item)
  local name = self:name("risky")
  self:line("local %s = %s", name, item.text)
  if self.random:chance(0.5) then
    self:declare(name, item.kind, item.bound)
  end
  return true
end

-- A small integer that is zero for few elements.
local function rarely_zero(self)
  local modulus = self.random:pick({ 7, 31, 101 })
  return compose("integer", modulus, "%s %% %d - %d", self:number("integer", 1), modulus, self.random:integer(1, 6))
end

local function missing_operand(self)
  local item = self:uncertain_read("mixed", 1)
  if not item or self.random:chance(0.3) then
    local number = self:number("mixed", 0)
    item = compose(number.kind, number.bound, "not %s and %s", self:rare_condition(), number)
  end
  if self.random:chance(0.3) then
    return evaluate(self, value.boolean("%s < 2", item))
  end
  return evaluate(self, compose(item.kind, item.bound, self.random:pick({ "%s * 1", "-%s", "math.abs(%s)" }), item))
end

local function loose_guard(self)
  local item = self:guarded_read("mixed", 1, 1)
  return item and evaluate(self, item)
end

local function missing_row(self)
  local container = self:find_container("mixed")
  if not container or #container.dimensions < 2 then
    return nil
  end
  local row = ("%s[%s]"):format(container.text, self:nearby_index(container.dimensions[1], 0).text)
  local read = self:subscript(row, container, 2, #container.dimensions, 0)
  return evaluate(self, value.atom(container.kind, container.bound, read))
end

local function explicit_error(self)
  local pattern = self.random:pick({ 'if %s then error("gave up") end', 'assert(not %s, "did not hold")' })
  self:line(pattern, self:rare_condition())
  return true
end

-- Lua 5.4.4 reports a stale line for these unless a call precedes them on theirs.
local function division_by_zero(self)
  local item, operator = self:number("integer", 1, 2 ^ 40), self.random:pick({ "//", "%" })
  return evaluate(self, compose("integer", 2 ^ 40, "math.abs(%s) %s %s", item.text, operator, rarely_zero(self)))
end

local function fractional_bits(self)
  return evaluate(self, compose("integer", 3, "(%s and 2.5 or 2.0) | 1", self:rare_condition()))
end

local function zero_step(self)
  self:line("for _ = 1, 2, %s do", rarely_zero(self).text)
  self:line("end")
  return true
end

local function bad_store(self)
  return self:store(true)
end

local HAZARDS = {
  { 3, missing_operand },
  { 3, loose_guard },
  { 1, missing_row },
  { 3, explicit_error },
  { 2 * value.ON_54, division_by_zero },
  { value.ON_54, fractional_bits },
  { value.ON_54, zero_step },
  { 5, bad_store },
}

function hazards:hazard()
  if self.hazards_left == 0 then
    return nil
  end
  self.hazards_left = self.hazards_left - 1
  if self.random:chance(0.6) then
    return self:produce(HAZARDS)
  end
  self:line("if %s then", self:rare_condition().text)
  self:indented(function()
    self:produce(HAZARDS)
  end)
  self:line("end")
  return true
end

return hazards
