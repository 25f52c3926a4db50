-- Loops and jumps. Every loop has a known greatest number of trips, whatever its body does.
local host = require("spec.support.host")
local value = require("spec.support.fuzz.value")

local compose, integer = value.compose, value.integer

local loops = {}

-- The most times that one block may run in one call of its function.
local MOST_PASSES = 600

local function affordable(self, trips)
  return self.place.passes * trips <= MOST_PASSES
end

-- Runs `body` as a block that makes `trips` trips, and that the statements in `exits` can also leave.
local function inside(self, trips, exits, body)
  for _, exit in ipairs(self.place.exits) do
    exits[#exits + 1] = exit
  end
  self:with(self.place, { passes = self.place.passes * trips, exits = exits }, function()
    self:indented(body)
  end)
end

-- The body and the `end` of a for or while loop. `begin` declares its variables or writes its first lines.
local function finish_loop(self, trips, begin)
  local label = self.random:chance(0.3) and self:name("continue")
  inside(self, trips, label and { "break", "goto " .. label, "goto " .. label } or { "break" }, function()
    local first = #self.scope + 1
    begin()
    self:fold_locals(first)
    if label or self.random:chance(0.25) then
      self:sequence(1)
      self:exit()
    end
    self:sequence(self.random:integer(1, 3))
    if label then
      self:line("::%s::", label)
    end
  end)
  self:line("end")
  return true
end

local function numeric_for(self, trips, range, kind, bound, within)
  if not affordable(self, trips) then
    return nil
  end
  local name = self:name("k")
  self:line("for %s = %s do", name, value.list(range))
  return finish_loop(self, trips, function()
    self:declare(name, kind, bound, { within = within })
  end)
end

-- A number of trips, which mostly differs from element to element.
local function trip_count(self)
  local most = self.random:integer(3, 8)
  if self.random:chance(0.75) then
    return compose("integer", most, "%s %% %d", self:number("integer", 1), most)
  end
  return self:number("integer", 1, most)
end

local function counted_for(self)
  local limit = self.random:chance(0.85) and trip_count(self) or self:number("float", 1, 6)
  local first = self.random:integer(-1, 1)
  return numeric_for(self, limit.bound + 2, { integer(first), limit }, "integer", limit.bound + 1)
end

local function stepped_for(self)
  local from, to = self:number("integer", 1, 6), self:number("integer", 1, 6)
  local step = self.random:chance(0.5) and integer(self.random:pick({ -1, -1, -2, -3, 2, 3 }))
    or compose(
      "integer",
      3,
      "%s and %d or %d",
      self:condition(0),
      self.random:integer(1, 3),
      self.random:integer(-2, -1)
    )
  if self.random:chance(0.6) then
    -- Left to chance, half of these loops would make no trip.
    from, to = compose("integer", 9, "%s - %s", from, step), compose("integer", 12, "%s + 2 * %s", to, step)
  end
  return numeric_for(self, 22, { from, to, step }, "integer", 12)
end

local function float_for(self)
  local step = self.random:pick({ 0.3, 0.5, 0.7, 1.25, -0.4, -1.0 })
  local from, to = self:number("float", 0, 2), value.float(step > 0 and 2.1 or -2.1)
  return numeric_for(self, 15, { from, to, value.float(step) }, "float", 2.1)
end

-- Around a value of any size, so that the counter crosses the edges of 32 and 64 bits.
local function window_for(self)
  local centre = self:number("integer", 0, 2 ^ 40)
  local radius = self.random:chance(0.6) and integer(self.random:integer(1, 2)) or self:number("integer", 0, 3)
  if self.random:chance(0.15 * value.ON_54) then
    local from = compose("integer", value.WIDE, "math.maxinteger - math.abs(%s)", radius.text)
    return numeric_for(self, 4, { from, { text = "math.maxinteger" } }, "integer", value.WIDE)
  elseif self.random:chance(0.4) then
    return numeric_for(self, 7, { compose("integer", 3, "-%s", radius), radius }, "integer", radius.bound)
  elseif self.random:chance(0.15) then
    centre = integer(2147483647)
  end
  local range = { compose("integer", 0, "%s - %s", centre, radius), compose("integer", 0, "%s + %s", centre, radius) }
  return numeric_for(self, 7, range, "integer", centre.bound + radius.bound)
end

local function container_for(self)
  local container = self:find_container()
  if not container or container.dimensions[1].fields then
    return nil
  end
  local row, level = self:some_row(container, 0)
  local dimension = container.dimensions[level]
  local first, last = integer(dimension.first), self:last_index(dimension, row)
  local known = self:index_within(dimension)
  local range = self.random:pick({
    { first, last },
    { first, last },
    { last, first, integer(-1) },
    { first, last, integer(self.random:integer(2, 5)) },
    { first, known or last },
    { compose("integer", 0, "%s + 1", known or first), last },
  })
  local trips = dimension.largest - dimension.first + 1
  return numeric_for(self, trips, range, "integer", math.max(dimension.largest, -dimension.first), dimension)
end

local function ipairs_for(self)
  local container = self:find_container()
  -- LuaJIT's own ipairs takes only tables.
  if not container or container.dimensions[1].fields or (host.is_jit and container.on_device) then
    return nil
  end
  local row, level = self:some_row(container, 0)
  local dimension = container.dimensions[level]
  if not affordable(self, dimension.largest) then
    return nil
  end
  local index, item = self:name("k"), self:name("item")
  self:line("for %s, %s in ipairs(%s) do", index, item, row)
  return finish_loop(self, dimension.largest, function()
    self:declare(index, "integer", dimension.largest, { within = dimension })
    self:declare_part(item, container, level)
  end)
end

local COUNTER_TRIPS = 9

-- Declares a loop's counter. Returns the statement that advances it, and a test that fails within COUNTER_TRIPS.
local function counter(self)
  local name, trips, form = self:name("count"), trip_count(self), self.random:integer(1, 4)
  if form == 1 then
    self:line("local %s = %s", name, trips.text)
    self:declare(name, "integer", 2 * COUNTER_TRIPS)
    return ("%s = %s - 1"):format(name, name), value.boolean("%s > 0", name)
  elseif form == 2 then
    self:line("local %s = %s", name, self:number("integer", 1, 256).text)
    self:declare(name, "integer", 256)
    local halved = host.is_jit and "%s = math.floor(%s / 2)" or self.random:pick({ "%s = %s // 2", "%s = %s // 3" })
    return halved:format(name, name), value.boolean("%s > 0", name)
  end
  self:line("local %s = 0", name)
  self:declare(name, "integer", COUNTER_TRIPS)
  return ("%s = %s + 1"):format(name, name), value.boolean("%s < %s", name, trips)
end

local function with_condition(self, test)
  return self.random:chance(0.5) and test or value.boolean("%s and %s", test, self:condition(1))
end

local function while_loop(self)
  local advance, test = counter(self)
  local endless = self.random:chance(0.25)
  self:line("while %s do", endless and "true" or with_condition(self, test).text)
  return finish_loop(self, COUNTER_TRIPS, function()
    if endless then
      self:line("if not %s then break end", test)
    end
    self:line("%s", advance)
  end)
end

local function repeat_loop(self)
  local advance, test = counter(self)
  local going_on
  self:line("repeat")
  inside(self, COUNTER_TRIPS, { "break" }, function()
    self:line("%s", advance)
    self:sequence(self.random:integer(1, 3))
    going_on = with_condition(self, test) -- Written here, it can use the body's locals.
  end)
  self:line("until not %s", going_on)
  return true
end

local function goto_loop(self)
  local advance, test = counter(self)
  local label = self:name("again")
  self:line("::%s::", label)
  self:line("do")
  inside(self, COUNTER_TRIPS, { value.format("if %s then goto %s end", test.text, label) }, function()
    self:line("%s", advance)
    self:sequence(self.random:integer(1, 3))
  end)
  self:line("end")
  self:line("if %s then goto %s end", with_condition(self, test).text, label)
  return true
end

local COUNTER_LOOPS = { { 3, while_loop }, { 2, repeat_loop }, { 1.5, goto_loop } }

local function counter_loop(self)
  return affordable(self, COUNTER_TRIPS) and self:produce(COUNTER_LOOPS)
end

local LOOPS = {
  { 4, counted_for },
  { 2, stepped_for },
  { 0.7, float_for },
  { 3, window_for },
  { 3, container_for },
  { 2, ipairs_for },
  { 6, counter_loop },
}

function loops:loop()
  return self:can_nest() and self.random:weighted(LOOPS)(self)
end

-- A block that a goto can leave from any depth.
function loops:skipped_block()
  if not self:can_nest() then
    return nil
  end
  local label = self:name("done")
  self:line("do")
  inside(self, 1, { "goto " .. label, "goto " .. label }, function()
    self:loop()
    self:exit()
    self:sequence(self.random:integer(1, 2))
  end)
  self:line("end")
  self:line("::%s::", label)
  return true
end

return loops
