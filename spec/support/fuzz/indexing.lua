-- Indices, and reads of captured tables and arrays.
--
-- A container has a list of dimensions. A dimension is either {fields = names}, for a record, or has:
--   first     its first index
--   smallest  the least that its last index is, in any round
--   largest   the most
--   last      a name that holds its last index, if there is one
-- Containers of one size share a dimension, so an index that is `within` it serves for them all.
local host = require("spec.support.host")
local value = require("spec.support.fuzz.value")

local compose, integer = value.compose, value.integer

local indexing = {}

-- The last index of `dimension`, which is that of the table or row `text`.
function indexing:last_index(dimension, text)
  if dimension.last and self.random:chance(0.4) then
    return value.atom("integer", dimension.largest, dimension.last)
  end
  return value.atom("integer", dimension.largest, "#" .. text)
end

function indexing:index_within(dimension)
  return self:find_scalar(function(variable)
    return variable.within == dimension
  end)
end

local function small_integer(self)
  local found = self:find_scalar(function(variable)
    return variable.kind == "integer" and variable.bound <= 300
  end)
  local hash = self.view ~= "block" and self.routine.accumulators.hash
  if found.captured and hash and self.random:chance(0.6) then
    return compose("integer", 11, "%s %% 11", hash)
  end
  return found
end

-- An integer near the range of `dimension`, of the forms that range analysis looks for.
function indexing:nearby_index(dimension, depth)
  local random = self.random
  local base = random:chance(0.75) and self:index_within(dimension) or small_integer(self)
  local form = random:integer(1, 12)
  if form <= 5 then
    local offset = random:pick({ 1, 1, 1, 2, 3, 17 })
    return compose("integer", base.bound + offset, "%s %s %d", base, random:pick({ "+", "-" }), offset)
  elseif form <= 8 then
    local offset = small_integer(self)
    return compose("integer", base.bound + offset.bound, "%s %s %s", base, random:pick({ "+", "-" }), offset)
  elseif form == 9 then
    local pattern = random:pick({ "2 * %s", "2 * %s - 1", "5 - %s", "40 - %s", "-%s" })
    return compose("integer", 2 * base.bound + 40, pattern, base)
  elseif form == 10 or depth < 0 then
    return base
  end
  return self:number("integer", depth, dimension.largest + 2)
end

local function any_index(self, dimension, depth)
  local form = self.random:integer(1, 16)
  if form == 1 then
    return compose("float", 0, "%s / 2", self:nearby_index(dimension, depth))
  elseif form == 2 then
    return self:number(self.random:pick({ "integer", "mixed", "wild" }), depth)
  elseif form == 3 and self.random:chance(0.3) then
    return compose("integer", 2 ^ 33, "%s + 4294967296", self:nearby_index(dimension, depth))
  end
  return self:nearby_index(dimension, depth)
end

-- An index that is always inside `dimension` of the table or row `text`.
function indexing:certain_index(dimension, text, depth)
  local random, first = self.random, dimension.first
  local known, last = self:index_within(dimension), self:last_index(dimension, text)
  local bound = math.max(-first, dimension.largest)
  if known and random:chance(0.6) then
    return random:chance(0.85) and known or compose("integer", bound, "%s + %s - %s", last, integer(first), known)
  elseif random:chance(0.15) then
    return random:chance(0.3) and last or integer(random:integer(first, dimension.smallest))
  end
  local index = self:nearby_index(dimension, depth)
  if random:chance(0.4) then
    local pattern = random:pick({ "math.max(%d, math.min(%s, %s))", "math.min(math.max(%d, %s), %s)" })
    return value.atom("integer", bound, pattern:format(first, index.text, last.text))
  elseif first == 1 then
    return compose("integer", bound, random:pick({ "%s %% %s + 1", "(%s - 1) %% %s + 1" }), index, last)
  end
  return compose("integer", bound, "%s %% (%s + %d) - %d", index, last, 1 - first, -first)
end

-- `text` followed by certain indices for dimensions `from` to `to` of `container`.
function indexing:subscript(text, container, from, to, depth)
  for level = from, to do
    local dimension = container.dimensions[level]
    text = dimension.fields and text .. "." .. self.random:pick(dimension.fields)
      or ("%s[%s]"):format(text, self:certain_index(dimension, text, depth).text)
  end
  return text
end

-- A container in scope, whose elements serve as `kind` if that is given.
function indexing:find_container(kind)
  return self:find(function(variable)
    return variable.dimensions and not variable.optional and (not kind or value.serves(variable, kind))
  end)
end

function indexing:certain_read(kind, depth)
  local container = self:find_container(kind)
  return container
    and value.atom(
      container.kind,
      container.bound,
      self:subscript(container.text, container, 1, #container.dimensions, depth - 1)
    )
end

-- A read that may fall outside its container, and so be nil.
function indexing:uncertain_read(kind, depth)
  local container = self:find_container(kind)
  if not container or container.dimensions[1].fields then
    return nil
  end
  local text, tests = container.text, {}
  for level, dimension in ipairs(container.dimensions) do
    local innermost = level == #container.dimensions
    if dimension.fields or (self.random:chance(0.4) and (#tests > 0 or not innermost)) then
      text = self:subscript(text, container, level, level, depth - 1)
    else
      text = ("%s[%s]"):format(text, any_index(self, dimension, depth - 1).text)
      tests[#tests + 1] = not innermost and text or nil
    end
  end
  tests[#tests + 1] = text
  local read = compose(container.kind, container.bound, "%s", table.concat(tests, " and "))
  read.atom = #tests == 1
  return value.optional(read)
end

-- A test that `index` is inside `dimension` of `text`, widened by `slack` at one end.
function indexing:range_test(index, dimension, text, slack)
  local first, last = dimension.first, self:last_index(dimension, text)
  if slack and self.random:chance(0.5) then
    first = first - slack
  elseif slack then
    last = compose("integer", 0, "%s + %d", last, slack)
  end
  local form = self.random:integer(1, 3)
  if form == 1 then
    return value.boolean("%s >= %d and %s <= %s", index, first, index, last)
  elseif form == 2 then
    return value.boolean("%s > %d and %s < %s + 1", index, first - 1, index, last)
  end
  return value.boolean("not (%s < %d or %s < %s)", index, first, last, index)
end

-- The text of a row of `container` (itself, if it has one dimension), and the row's level.
function indexing:some_row(container, depth)
  local deepest = #container.dimensions - (container.dimensions[#container.dimensions].fields and 1 or 0)
  if deepest > 0 then
    local level = self.random:integer(1, deepest)
    return self:subscript(container.text, container, 1, level - 1, depth), level
  end
end

-- A read that only a comparison keeps inside its container; with `slack`, not quite.
function indexing:guarded_read(kind, depth, slack)
  local container = self:find_container(kind)
  if not container or container.dimensions[1].fields then
    return nil
  end
  local row, level = self:some_row(container, depth - 1)
  local dimension = container.dimensions[level]
  local known = self:index_within(dimension)
  local index, test
  if known and not slack and self.random:chance(0.6) then
    local before = self.random:chance(0.5)
    index = compose("integer", 0, before and "%s - 1" or "%s + 1", known)
    test = before and value.boolean("%s > %d", known, dimension.first)
      or value.boolean("%s < %s", known, self:last_index(dimension, row))
  else
    index = self:nearby_index(dimension, -1)
    test = self:range_test(index, dimension, row, slack)
  end
  local read =
    self:subscript(("%s[%s]"):format(row, index.text), container, level + 1, #container.dimensions, depth - 1)
  local default = self:literal(kind)
  local bound = math.max(container.bound, default.bound)
  return compose(value.joined_kind(container, default), bound, "%s and -%s or %s", test, read, default)
end

-- Declares `text` as what is left of `container` below dimension `level`: a row, a record or an element.
function indexing:declare_part(text, container, level, optional)
  local rest = container.dimensions[level + 1] and { host.unpack(container.dimensions, level + 1) }
  return self:declare(text, container.kind, container.bound, {
    dimensions = rest,
    on_device = container.on_device,
    optional = optional,
  })
end

return indexing
