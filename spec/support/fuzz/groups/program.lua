-- Writes a random program for groups: steps over several arrays and their views, made of the operations of pool.lua.
-- The chunk takes the module, the pool, and `show`, to which it gives all that is to be compared.
local Random = require("spec.support.random")

local Writer = {}
Writer.__index = Writer

local function list_of(numbers)
  return "{" .. table.concat(numbers, ", ") .. "}"
end

local function count_of(shape)
  local count = 1
  for _, size in ipairs(shape) do
    count = count * size
  end
  return count
end

function Writer:line(form, ...)
  self.lines[#self.lines + 1] = self.indent .. form:format(...)
end

function Writer:name(prefix)
  self.names = self.names + 1
  return prefix .. self.names
end

-- Gives the first of the new arrays, of which the expression gives `count`.
function Writer:declare(shape, expression, count)
  local names, first = {}, #self.arrays + 1
  for index = 1, count or 1 do
    names[index] = self:name("a")
    self.arrays[#self.arrays + 1] = { name = names[index], shape = shape }
  end
  self:line("local %s = %s", table.concat(names, ", "), expression)
  return self.arrays[first]
end

-- Most arrays share their rows, as a simulation's do. Some have fewer than a group has members.
function Writer:shape(rank)
  local random = self.random
  local shape = { random:chance(0.65) and self.rows or random:integer(1, random:pick({ 3, 12, 45 })) }
  for dimension = 2, rank or random:pick({ 1, 1, 2, 2, 3 }) do
    shape[dimension] = random:chance(0.6) and self.columns or random:integer(1, 5)
  end
  return shape
end

-- The key of a range of `size` among `room`, or nil.
function Writer:range(size, room)
  if size > room then
    return nil
  end
  local random = self.random
  local step = size > 1 and math.min(random:pick({ 1, 1, 1, 2, 3 }), math.floor((room - 1) / (size - 1))) or 1
  local first = random:integer(1, room - (size - 1) * step)
  local last = first + (size - 1) * step
  return random:chance(0.25) and list_of({ last, first, -step }) or list_of({ first, last, step })
end

-- A slice of an array with that shape, which drops any further dimensions; or nil.
function Writer:slice(text, from, shape)
  local keys, dropped, kept = {}, #from - #shape, 0
  for dimension, room in ipairs(dropped >= 0 and from or {}) do
    if dropped > 0 and (kept == #shape or self.random:chance(0.35)) then
      keys[dimension], dropped = self.random:integer(1, room), dropped - 1
    else
      kept = kept + 1
      keys[dimension] = self:range(shape[kept], room)
    end
    if not keys[dimension] then
      return nil
    end
  end
  return keys[1] and ("%s[%s]"):format(text, list_of(keys))
end

function Writer:view(array, shape)
  local form, from = self.random:pick({ "slice", "slice", "transposed", "reshaped" }), array.shape
  if list_of(from) == list_of(shape) and self.random:chance(0.7) then
    return array.name
  elseif form == "reshaped" then
    local flat, spare = count_of(shape), count_of(from) - count_of(shape)
    local first = spare >= 0 and self.random:integer(1, spare + 1)
    return first
      and ("%s:reshape(-1)[{{%d, %d}}]:reshape(%s)"):format(array.name, first, first + flat - 1, list_of(shape))
  elseif form == "transposed" and #from > 1 then
    local reversed = {}
    for dimension, size in ipairs(from) do
      reversed[#from + 1 - dimension] = size
    end
    return self:slice(array.name .. ":transpose()", reversed, shape)
  end
  return self:slice(array.name, from, shape)
end

-- The text of an array or view with that shape, and the array whose memory it has. That is not `other`.
function Writer:operand(shape, other)
  for _ = 1, 8 do
    local array = self.random:pick(self.arrays)
    local text = array and array ~= other and self:view(array, shape)
    if text then
      return text, array
    end
  end
  local array = self:declare(shape, ("pool.fresh(%s, %d)"):format(list_of(shape), self.random:integer(1, 999)))
  return array.name, array
end

function Writer:broadcast(shape)
  local smaller = {}
  for dimension = self.random:chance(0.7) and 1 or self.random:integer(1, #shape), #shape do
    smaller[#smaller + 1] = self.random:chance(0.2) and 1 or shape[dimension]
  end
  return (self:operand(smaller))
end

function Writer:offset()
  return self.random:chance(0.9) and self.random:integer(-2, 3) or self.random:integer(-20, 20)
end

function Writer:factor()
  return self.number and self.random:chance(0.5) and self.number or self.random:integer(2, 5) .. ".0"
end

function Writer:element()
  local shape = self:shape()
  local text, key = self:operand(shape), {}
  for dimension, size in ipairs(shape) do
    key[dimension] = self.random:integer(1, size)
  end
  return text .. (self.random:chance(0.5) and "[" .. list_of(key) .. "]" or "[" .. table.concat(key, "][") .. "]")
end

-- Ends a call with its option `out`, which may overlap what it reads, or else keeps its result.
function Writer:launch(shape, call)
  if self.random:chance(0.35) then
    self:line("%s, {out = %s})", call, (self:operand(shape)))
  else
    self:declare(shape, call .. ")")
  end
end

local function words(text)
  local list = {}
  for word in text:gmatch("%S+") do
    list[#list + 1] = word
  end
  return list
end

local STENCILS = words([[nil_border1 shifted1 clamped1 modulo1 wrapped_by_if1 wrapped_by_or1 mirrored1 loop1
  wrapped_loop1 offsets1 far1 restricted1 prolonged1 indirect1 random1 nil_border2 modulo2 clamped_loop2 crossed2
  vector2 random2 seven3]])
local WRITES = words([[store_shifted1 store_wrapped1 store_reversed1 store_finer1 store_chosen1 red_black1 add_near1
  add_wrapped1 add_anywhere1 add_atomically1 red_black2 store_shifted2 add_rows2 add_near2 store_wrapped3]])
-- Where stores collide or values tie, a gradient has several right answers.
local WRITES_WITH_TIES = words("store_together1 least1 greatest1")

local steps = {}

function steps.stencil(self)
  local name = self.random:pick(STENCILS)
  local rank = tonumber(name:sub(-1))
  local shape = self:shape(rank)
  local x = self:operand(self.random:chance(0.7) and shape or self:shape(rank))
  self:launch(
    shape,
    ("gpu.generate(%s, pool.%s(%s, %d, %s)"):format(list_of(shape), name, x, self:offset(), self:factor())
  )
end

function steps.write(self)
  local name = self.random:pick(not self.number and self.random:chance(0.2) and WRITES_WITH_TIES or WRITES)
  local rank = tonumber(name:sub(-1))
  local shape = self:shape(rank)
  local y, target = self:operand(self.random:chance(0.7) and shape or self:shape(rank))
  local x = self:operand(shape, target)
  self:line("gpu.each(%s, pool.%s(%s, %s, %d, %s))", list_of(shape), name, y, x, self:offset(), self:factor())
  if name:find("^add") then
    self:line("%s:assign(%s %% 61)", target.name, target.name)
  end
end

function steps.map(self)
  local shape = self:shape()
  local name, x, y = self.random:pick({ "mix", "mix", "mix_at_random" }), self:operand(shape), self:broadcast(shape)
  self:launch(shape, ("gpu.map(pool.%s(%s), %s, %s"):format(name, self:factor(), x, y))
end

function steps.with_position(self)
  local shape = self:shape(1)
  local x, y = self:operand(shape), self:operand(self:shape(1))
  self:launch(shape, ("gpu.run_on_gpu(%s, pool.beside(%s, %s)"):format(x, y, self:factor()))
end

function steps.several_results(self)
  local shape = self:shape(1)
  local arguments = ("(%s, %s)"):format(self:operand(self:shape(1)), self:factor())
  if self.random:chance(0.5) then
    self:declare(shape, ("gpu.generate(%d, pool.pair%s)"):format(shape[1], arguments), 2)
  else
    self:launch({ shape[1], 3 }, ("gpu.generate(%d, pool.list%s"):format(shape[1], arguments))
  end
end

function steps.expression(self)
  local shape = self:shape()
  local form = self.random:pick({ "(X + C * Y) % 61", "(X * Y) % 61", "gpu.where(X:gt(30), X, Y)", "X:clone()" })
  local parts = { X = self:operand(shape), Y = self:broadcast(shape), C = self:factor() }
  self:declare(shape, (form:gsub("%u", parts)))
end

function steps.assign(self)
  local shape, random = self:shape(), self.random
  local target = self:operand(shape)
  local source = random:chance(0.25) and self:factor() or self:broadcast(shape)
  self:line("%s:assign(%s)", target, random:chance(0.3) and ("(%s + 1) %% 61"):format(source) or source)
end

function steps.element(self)
  if self.random:chance(0.5) then
    self:line("%s = %s", self:element(), self:factor())
  elseif self.number then
    self:line("%s = (%s + %s) %% 7", self.number, self.number, self:element())
  else
    self:line("show(%s)", self:element())
  end
end

function steps.make(self)
  local shape = self:shape()
  local forms = { "gpu.zeros(S)", "gpu.full(S, C)", "gpu.randint(0, 60, S, 'float64')" }
  self:declare(shape, (self.random:pick(forms):gsub("%u", { S = list_of(shape), C = self:factor() })))
end

function steps.fold(self)
  local shape, random = self:shape(), self.random
  local x, dimension = self:operand(shape), random:integer(1, #shape)
  if random:chance(0.3) then
    self:declare(shape, ("%s:cumsum({dim = %d}) %% 61"):format(x, dimension))
  elseif self.number or random:chance(0.6) then
    shape[dimension] = 1
    local name = self.number and "sum" or random:pick({ "sum", "max" })
    self:declare(shape, ("%s:%s({dim = %d, keepdim = true}) %% 61"):format(x, name, dimension))
  else
    self:line("show(%s:%s())", x, random:pick({ "sum", "min", "argmax" }))
  end
end

function steps.records(self)
  local shape, name, random = self:shape(1), self:name("r"), self.random
  local x = self:operand(self:shape(1))
  self:line("local %s = gpu.generate(%d, pool.body(%s, %s))", name, shape[1], x, self:factor())
  for _ = 1, random:integer(1, 3) do
    local form = random:pick({
      "R = gpu.map(pool.moved(C), R)",
      "gpu.map(pool.moved(C), R, {out = R})",
      "R = gpu.map(pool.same, R)",
      "gpu.each(#R, pool.push(R, X, C))",
    })
    self:line("%s", (form:gsub("%u", { R = name, C = self:factor(), X = x })))
  end
  self:declare(shape, ("gpu.generate(%d, pool.pull(%s, %d))"):format(shape[1], name, self:offset()))
  self:declare(shape, name .. ".fields.at.y")
end

-- The results of these are no whole numbers, so no later step takes them.
function steps.rough(self)
  local x = self:operand(self:shape())
  if self.random:chance(0.5) then
    self:line("show(%s:map(pool.rough))", x)
  else
    self:line("show((%s / 7):sum(), 'near')", x)
  end
end

function steps.look(self)
  self:line("show(%s)", (self:operand(self:shape())))
end

local DIFFERENTIABLE = {
  { 8, steps.stencil },
  { 6, steps.write },
  { 2, steps.map },
  { 1, steps.with_position },
  { 1, steps.several_results },
  { 3, steps.expression },
  { 3, steps.assign },
  { 2, steps.element },
  { 1, steps.make },
  { 1.5, steps.fold },
  { 1, steps.records },
}

local function write_inner_steps(self, most)
  for _ = 1, self.random:integer(1, most) do
    self.random:weighted(DIFFERENTIABLE)(self)
  end
end

local function write_loss(self, first)
  for index = first, #self.arrays do
    self:line("loss = loss + pool.weigh(%s)", self.arrays[index].name)
  end
end

function steps.with_gradient(self)
  local shape = self:shape()
  self:declare(shape, ("pool.scaled(%s, %s)"):format(self:operand(shape), self:factor()))
end

-- It works on the variables around it, and its own arrays only count in the loss.
function steps.checkpoint(self)
  local count, indent = #self.arrays, self.indent
  self:line("gpu.checkpoint(function()")
  self.indent = indent .. "  "
  write_inner_steps(self, 3)
  write_loss(self, count + 1)
  self.indent = indent
  self:line("end)()")
  for index = #self.arrays, count + 1, -1 do
    self.arrays[index] = nil
  end
end

DIFFERENTIABLE[#DIFFERENTIABLE + 1] = { 1, steps.with_gradient }

local ALL = { { 1, steps.rough }, { 1, steps.look } }
for _, choice in ipairs(DIFFERENTIABLE) do
  ALL[#ALL + 1] = choice
end

DIFFERENTIABLE[#DIFFERENTIABLE + 1] = { 3, steps.checkpoint }

-- The function has its arguments to itself, and ends with a sum over all its arrays.
function steps.gradient(self)
  local given, outer = {}, self.arrays
  local inner, parameters = {}, {}
  for index = 1, self.random:integer(1, 3) do
    local shape = self:shape()
    parameters[index], given[index] = self:name("a"), self:operand(shape)
    inner[index] = { name = parameters[index], shape = shape }
  end
  self:line("show({gpu.grad(function(c, %s)", table.concat(parameters, ", "))
  self.arrays, self.number, self.indent = inner, "c", "  "
  self:line("local loss = c * c")
  write_inner_steps(self, 5)
  write_loss(self, 1)
  self:line("return loss")
  self.arrays, self.number, self.indent = outer, nil, ""
  self:line("end)(%s, %s)}, 'near')", self:factor(), table.concat(given, ", "))
end

ALL[#ALL + 1] = { 2.5, steps.gradient }

return function(seed)
  local random = Random.new(seed)
  local self = setmetatable({ random = random, lines = {}, arrays = {}, names = 0, indent = "" }, Writer)
  self.rows, self.columns = random:integer(1, random:pick({ 4, 20, 70, 300 })), random:integer(1, 4)
  self:line("local gpu, pool, show = ...")
  self:line("gpu.seed(%d)", seed)
  for _ = 1, random:integer(6, 16) do
    random:weighted(ALL)(self)
  end
  for _, array in ipairs(self.arrays) do
    self:line("show(%s)", array.name)
  end
  return table.concat(self.lines, "\n") .. "\n"
end
