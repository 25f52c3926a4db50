-- Function bodies, helpers and calls.
local host = require("spec.support.host")
local value = require("spec.support.fuzz.value")

local routines = {}

-- A helper has loops of its own, so a block that runs more often than this calls none.
local MOST_CALL_PASSES = 40

local HASHES = {
  { 1, { bound = 1000003, update = "hash = (hash * 31 + %s) %% 1000003" } },
  { 3 * value.ON_54, { bound = value.WIDE, update = "hash = hash * 31 + %s" } },
  { value.ON_54, { bound = value.WIDE, update = "hash = (hash ~ %s) * 1099511628211" } },
  { 2 * value.ON_JIT, { bound = 2 ^ 31, update = "hash = bit.tobit(hash * 31 + %s)" } },
}

-- They start from `seed`, a parameter, so that they differ between elements from the first line.
local function declare_accumulators(self, names, seed)
  local accumulators = self.routine.accumulators
  for _, name in ipairs(names) do
    if name == "hash" then
      local hash = self.random:weighted(HASHES)
      self:line("local hash = %s", self:fit(self:as_integer(seed), hash.bound).text)
      accumulators.hash = self:declare("hash", "integer", hash.bound, { update = hash.update })
    else
      -- Its bound is not known until the function is complete, so it stays out of scope.
      local start = self.random:pick({ "0", "0.0" })
      self:line("local total = %s", start)
      accumulators.total = value.atom(start == "0" and "mixed" or "float", 0, "total")
    end
  end
end

-- Writes a function's body and its `end`. Returns its accumulators. `routine` has:
--   accumulate  the names of its accumulators
--   begin       declares its parameters, and returns one that is always a number
--   finish      writes a return
--   fuel        how many statements it may hold
--   calls       how many calls: each is inlined, and adds to the time that the kernel takes to build
--   calls_every_helper  whether it ends by calling those that nothing has called yet
function routines:body(routine)
  self.routine, self.place = routine, { passes = 1, exits = {} }
  routine.accumulators = {}
  self:indented(function()
    local first = #self.scope + 1
    declare_accumulators(self, routine.accumulate, routine.begin(self))
    if routine.fuel > 3 then
      self:variables()
    end
    while routine.fuel > 0 do
      routine.fuel = routine.fuel - 1
      self:statement()
    end
    for _, variable in ipairs({ host.unpack(self.scope) }) do
      if routine.calls_every_helper and variable.parameters and not variable.called then
        self:declare_results(variable)
      end
    end
    self:fold_locals(first)
    routine.finish(self)
  end)
  self:line("end")
  return routine.accumulators
end

-- The text of a value for each type in `types`. Optional ones at the end may be left out.
function routines:values_for(types, depth)
  local values = {}
  for index, wanted in ipairs(types) do
    values[index] = wanted.dimensions and self:container_for(wanted) or self:value_for(wanted, depth)
  end
  while #values > 0 and types[#values].optional and self.random:chance(0.4) do
    values[#values] = nil
  end
  return values
end

-- A table, array or row that can stand for the container parameter `wanted`.
function routines:container_for(wanted)
  local container = wanted.origin
  return { text = self:subscript(container.text, container, 1, #container.dimensions - #wanted.dimensions, 0) }
end

local function parameter_types(self)
  local types = {}
  for index = 1, self.random:integer(0, 2) do
    types[index] = self:some_type()
  end
  table.insert(types, 1, { kind = self:some_kind(), bound = self.random:pick({ 40, 2 ^ 20 }) })
  local container = self.random:chance(0.3) and self:find_container()
  if container then
    local from = self.random:integer(1, #container.dimensions)
    local dimensions = { host.unpack(container.dimensions, from) }
    table.insert(types, 2, { origin = container, dimensions = dimensions, level = from - 1 })
  end
  return types
end

local function declare_parameter(self, name, wanted)
  if wanted.dimensions then
    return self:declare_part(name, wanted.origin, wanted.level)
  elseif wanted.optional and self.random:chance(0.6) then
    local default = self:fit(self:literal(wanted.kind), wanted.bound)
    self:line(self.random:chance(0.7) and "%s = %s or %s" or "if not %s then %s = %s end", name, name, default)
    return self:declare(name, wanted.kind, wanted.bound)
  end
  local variable = self:declare(name, wanted.kind, wanted.bound, { optional = wanted.optional })
  variable.assignable = { variable }
  return variable
end

-- Defines a local function, a module's function or a method, and brings it into scope.
function routines:helper()
  local name, form = self:name("helper"), self.random:pick({ "", "", "", "module.", "module:" })
  local parameters, names, extras = parameter_types(self), {}, {}
  for index = 1, #parameters do
    names[index] = { text = self:name("argument") }
  end
  for index = 1, self.random:integer(0, 2) do
    extras[index] = self:some_type()
  end
  local accumulator = self.random:pick({ "hash", "total" })
  self:line("%sfunction %s%s(%s)", form == "" and "local " or "", form, name, value.list(names))
  local forwarded = self.random:chance(0.2) and self:find(function(variable)
    return variable.parameters
  end)
  local accumulators = self:body({
    accumulate = { accumulator },
    fuel = self.random:integer(1, 4),
    calls = self.random:integer(0, 1),
    begin = function()
      for index, wanted in ipairs(parameters) do
        names[index] = declare_parameter(self, names[index].text, wanted)
      end
      if form == "module:" then
        self:declare("self.gain", "float", 4, { captured = true })
      end
      return names[1]
    end,
    finish = function()
      local rest = forwarded and { { text = self:call(forwarded, 1) } } or self:values_for(extras, 1)
      self:line("return %s", value.list({ { text = accumulator }, host.unpack(rest) }))
    end,
  })
  local results = { accumulators[accumulator], host.unpack(forwarded and forwarded.results or extras) }
  self:declare(form .. name, "function", 0, { parameters = parameters, results = results, captured = true })
end

-- A helper that passes `test` and that the current block can afford to call, or nil. Counts as a call.
function routines:find_helper(test)
  local affordable = self.routine.calls > 0 and self.place.passes <= MOST_CALL_PASSES
  local helper = affordable and self:find(function(variable)
    return variable.parameters and test(variable)
  end)
  if helper then
    self.routine.calls = self.routine.calls - 1
  end
  return helper
end

function routines:call(helper, depth)
  helper.called = true
  local arguments = self:values_for(helper.parameters, depth - 1)
  if not helper.text:find(":") and self.random:chance(0.15) then
    return ("apply(%s)"):format(value.list({ helper, host.unpack(arguments) }))
  end
  return ("%s(%s)"):format(helper.text, value.list(arguments))
end

function routines:declare_results(helper)
  local call, names = self:call(helper, 2), {}
  for index, result in ipairs(helper.results) do
    names[index] = self:declare(self:name("result"), result.kind, result.bound, { optional = result.optional })
  end
  self:line("local %s = %s", value.list(names), call)
  return true
end

function routines:call_statement()
  local helper = self:find_helper(function()
    return true
  end)
  return helper and self:declare_results(helper)
end

return routines
