-- Random graphs of array expressions, from a seed. Each is built twice. One copy is computed after every step, and that
-- step is held against plain Lua. The other stays lazy for as long as it can, and must end with the same bits.
local folds = require("spec.support.graphs.folds")
local gpu = require("gpu")
local host = require("spec.support.host")
local random = require("spec.support.random")
local reference = require("spec.support.reference")
local rules = require("spec.support.graphs.rules")

local graphs = {}

graphs.DTYPES = { "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "bool" }

local NUMBERS = { 0, 1, 2, 3, -1, 7, 200, 256, -129, 70000, 0.5, 0.1, -2.5, 2.0, 16777217.0, 1e-3, true, false }
local ODD_FLOATS = { 0, -1 / math.huge, 0 / 0, math.huge, -math.huge, 0.5, 2.5, -1.5, 16777216 }

function graphs.read(array)
  return { dtype = array.dtype, shape = array.shape, values = reference.flatten(array:totable()) }
end

local function describe(array)
  return ("%s{%s}"):format(array.dtype, table.concat(array.shape, ", "))
end

local function is_close(expected, a, b)
  if a == b or (a ~= a and b ~= b) then
    return true
  end
  local precision = expected.dtype == "float32" and 2e-5 or 1e-11
  return expected.is_inexact and math.abs(a - b) <= precision * math.max(math.abs(a), expected.magnitude or 0) + 1e-37
end

-- `got` is an array, or the Lua value that stands for one element.
function graphs.assert_matches(expected, got, label)
  local values = { got }
  if gpu.is_array(got) then
    assert(
      describe(expected) == describe(got),
      ("%s gives %s, not %s"):format(label, describe(got), describe(expected))
    )
    values = graphs.read(got).values
  end
  for i = 1, expected.is_unchecked and 0 or #values do
    local a, b = rules.convert(expected.values[i], expected.dtype), values[i]
    if not is_close(expected, a, b) then
      error(("%s: element %d should be %s, and is %s"):format(label, i, tostring(a), tostring(b)), 0)
    end
  end
end

-- But for which NaN it is.
local function assert_same_bits(stepwise, fused, label)
  if gpu.is_array(stepwise) then
    assert(describe(stepwise) == describe(fused), label .. " has another dtype or shape when it is fused")
    if not rules.is_float(stepwise.dtype) then
      return assert(stepwise:tobytes() == fused:tobytes(), label .. " differs when it is fused")
    end
  end
  local ours = gpu.is_array(stepwise) and graphs.read(stepwise).values or { stepwise }
  local theirs = gpu.is_array(fused) and graphs.read(fused).values or { fused }
  for i, a in ipairs(ours) do
    local b = theirs[i]
    if not (a ~= a and b ~= b) and (a ~= b or a == 0 and 1 / a ~= 1 / b) then
      error(("%s: element %d is %.17g step by step, and %.17g fused"):format(label, i, a, b), 0)
    end
  end
end

function graphs.random_element(generator, dtype, is_odd)
  if dtype == "bool" then
    return generator:chance(0.5)
  elseif rules.is_float(dtype) then
    return is_odd and generator:pick(ODD_FLOATS) or 8 * generator:fraction() - 3
  end
  local range = rules.RANGES[dtype]
  return is_odd and generator:pick(range) or generator:integer(math.max(range[1], -9), 20)
end

local Graph = {}
Graph.__index = Graph

-- A node is {stepwise, fused, name, owner}. The owner of a view is the node whose memory it shares.
function Graph:add(text, stepwise, fused, owner)
  local node = { stepwise = stepwise:eval(), fused = fused, name = "v" .. #self.log + 1 }
  node.owner = owner or node
  self:note(("%s = %s  -- %s"):format(node.name, text, describe(stepwise)))
  table.insert(self.nodes, node)
  return node
end

function Graph:note(text)
  table.insert(self.log, text)
end

-- Mostly one of the latest, which makes graphs deep.
function Graph:pick()
  local count = #self.nodes
  return self.nodes[self.random:integer(self.random:chance(0.7) and math.max(1, count - 1) or 1, count)]
end

function Graph:part_of_shape()
  local shape = {}
  for i = self.random:chance(0.7) and 1 or self.random:integer(1, #self.shape), #self.shape do
    table.insert(shape, self.random:chance(0.15) and 1 or self.shape[i])
  end
  return shape
end

function Graph:leaf()
  local generator, shape = self.random, self:part_of_shape()
  local dtype = generator:pick(self.dtypes)
  local is_view, oddness = rules.count(shape) > 0 and generator:chance(0.35), generator:pick({ 0, 0, 0.2 })
  local stored, key = { host.unpack(shape) }, {}
  for i = 1, is_view and #shape or 0 do
    key[i] = generator:pick({ {}, { -1, 1, -1 }, #shape < 4 and { 2, -1, 2 } or {} })
    stored[#shape + 1 - i] = shape[i] * (key[i][3] == 2 and 2 or 1)
  end
  local values = reference.nest({ rules.count(stored) }, function()
    return graphs.random_element(generator, dtype, generator:chance(oddness))
  end)
  local function make()
    local array = gpu.array(values, dtype):reshape(stored):clone()
    return is_view and array:transpose()[key] or array
  end
  self:add(is_view and "a view" or "an array", make(), make())
end

-- Gives the operands for plain Lua and for each copy, and their names.
local function spread(operands)
  local plain, stepwise, fused, names = {}, {}, {}, {}
  for i, operand in ipairs(operands) do
    if type(operand) == "table" then
      plain[i], stepwise[i], fused[i], names[i] =
        graphs.read(operand.stepwise), operand.stepwise, operand.fused, operand.name
    else
      plain[i], stepwise[i], fused[i], names[i] = { value = operand }, operand, operand, tostring(operand)
    end
  end
  return plain, stepwise, fused, table.concat(names, ", ")
end

function Graph:operation()
  local operation, operands = self.random:pick(rules.operations), { self:pick() }
  for i = 2, operation.count do
    operands[i] = self:pick()
    if self.random:chance(0.35) then
      operands[i] = self.random:pick(NUMBERS)
    end
  end
  if operation.name == "__pow" and self.random:chance(0.6) then
    operands[2] = self.random:pick({ 2, 2, 3, 0.5, -1 })
  elseif not operation.is_method then
    self.random:shuffle(operands)
  end
  local plain, stepwise, fused, names = spread(operands)
  local expected = rules.evaluate(operation, plain)
  if expected then
    local text = ("%s(%s)"):format(operation.name, names)
    local node = self:add(text, operation.apply(host.unpack(stepwise)), operation.apply(host.unpack(fused)))
    expected.is_inexact = operation.is_inexact
    graphs.assert_matches(expected, node.stepwise, node.name)
  end
end

-- They take numbers and booleans alike. Each call captures values of its own, which are changed straight after it.
local FUNCTIONS = {
  "return number(x) * factor",
  "return number(x) + number(y)",
  "return (number(y) > 1 and list[2] or list[1]) * number(x)",
  "return number(x) < number(y)",
  "local sum = 0 for i = 1, #captured do sum = sum + captured[i] * config.step end return number(x) > 0 and sum or 1",
  "return number(x) + math.random()",
}

local CLOSURE = [[
  local captured = ...
  local factor, list, config = 0.3, {0.1, 1.7}, {step = 3}
  local function number(v) if v == true then return 1 elseif v == false then return 0 else return v end end
  return function(x, y) %s end, function()
    factor, list[1], list[2], config.step = 9, 9, 9, 9
    captured:fill(9)
  end
]]

function Graph:call()
  local generator, is_lazy = self.random, self.random:chance(0.7)
  local body, operands = generator:pick(FUNCTIONS), { self:pick(), self:pick() }
  if generator:chance(0.3) then
    operands[2] = generator:pick(NUMBERS)
  end
  local plain, stepwise, fused, names = spread(operands)
  local generates = generator:chance(0.25)
  local shape = generates and self:part_of_shape() or rules.shape_of(plain)
  if not shape then
    return
  end
  local float, seed = generator:chance(0.3) and "float32" or nil, generator:integer(1, 1000)
  local function run(arguments, lazy)
    local source = CLOSURE:format((generates and #shape == 1 and "y = 2 " or "") .. body)
    local fn, spoil = host.evaluate(source, "graph", gpu.array({ 1, 2, 4 }, "int16"))
    local options = { lazy = lazy, float = float }
    gpu.seed(seed)
    local result = generates and gpu.generate(shape, fn, options) or gpu.map(fn, arguments[1], arguments[2], options)
    spoil()
    return result
  end
  local text = ("%s%s(%s: %s)"):format(is_lazy and "lazy " or "", generates and "generate" or "map", names, body)
  local node = self:add(text .. (float and " in float32" or ""), run(stepwise, false), run(fused, is_lazy))
  if not generates and not body:find("random") and body:find("[*]") then
    local values = rules.map(host.evaluate(CLOSURE:format(body), "graph", { 1, 2, 4 }), plain, shape)
    local expected = { dtype = node.stepwise.dtype, shape = shape, values = values, is_inexact = true }
    expected.is_unchecked = (float or gpu.default_dtype()) == "float32" and expected.dtype == "float64"
    graphs.assert_matches(expected, node.stepwise, node.name)
  end
end

function Graph:view()
  local node = self:pick()
  if node.stepwise.count > 0 then
    local key = { { -1, 1, -1 } }
    self:add(node.name .. " reversed", node.stepwise[key], node.fused[key], node.owner)
  end
end

function Graph:write()
  local target, source = self.random:pick(self.nodes), self:pick()
  local plain = spread({ target, source })
  local dtype, shape = plain[1].dtype, plain[1].shape
  local together = rules.shape_of(plain)
  local fits = dtype == plain[2].dtype or rules.is_float(dtype) and rules.RANGES[plain[2].dtype]
  for _, value in ipairs(fits and dtype == "float32" and rules.RANGES[plain[2].dtype] and plain[2].values or {}) do
    fits = fits and (type(value) == "boolean" or gpu.float32(value) == value)
  end
  if fits and together and table.concat(together, " ") == table.concat(shape, " ") then
    self:note(("%s:assign(%s)"):format(target.name, source.name))
    target.fused:assign(source.fused)
    local values = rules.map(function(value)
      return value
    end, { plain[2] }, shape)
    graphs.assert_matches(
      { dtype = dtype, shape = shape, values = values },
      target.stepwise:assign(source.stepwise),
      "it"
    )
  elseif #plain[1].values > 0 then
    local value, key = graphs.random_element(self.random, dtype), self.random:pick({ 1, { {} } })
    self:note(("%s[%s] = %s"):format(target.name, key == 1 and "1" or "{{}}", tostring(value)))
    target.stepwise[key], target.fused[key] = value, value
  end
end

function Graph:free()
  local owner, kept = self.random:pick(self.nodes).owner, {}
  for _, node in ipairs(self.nodes) do
    kept[#kept + 1] = node.owner ~= owner and node or nil
  end
  if #kept > 0 and owner ~= self.nodes[#self.nodes].owner then
    self:note(owner.name .. ":free()")
    owner.stepwise:free()
    owner.fused:free()
    self.nodes = kept
    collectgarbage()
  end
end

function Graph:fold()
  local node, fold = self:pick(), self.random:pick(folds)
  local source = graphs.read(node.stepwise)
  if fold.needs_elements and #source.values == 0 then
    return
  end
  local dimension = self.random:chance(0.6) and self.random:integer(1, #source.shape) or nil
  local flag = self.random:chance(0.5)
  local options = { dim = dimension, [fold.scans and "exclusive" or "keepdim"] = flag }
  local text = ("%s:%s(%s, %s)"):format(node.name, fold.name, tostring(dimension), tostring(flag))
  self:note(text)
  local stepwise, fused = fold.apply(node.stepwise, options), fold.apply(node.fused, options)
  local expected = folds.evaluate(fold, source, dimension, flag)
  graphs.assert_matches(expected, stepwise, text)
  assert_same_bits(stepwise, fused, text)
  if gpu.is_array(stepwise) and not expected.is_unchecked and rules.shape_of({ expected, { shape = self.shape } }) then
    self:add("that", stepwise, fused)
  end
end

local MOVES = {
  { 2, Graph.leaf },
  { 14, Graph.operation },
  { 3, Graph.call },
  { 0.5, Graph.view },
  { 2, Graph.write },
  { 1, Graph.free },
  { 1, Graph.fold },
}

local function random_shape(generator)
  local rank = generator:weighted({ { 4, 1 }, { 4, 2 }, { 2, 3 }, { 1, 8 } })
  local sizes = ({ { 1, 5, 37, 70, 300 }, { 1, 3, 4, 19, 66 }, { 1, 2, 3, 17 }, [8] = { 1, 2 } })[rank]
  repeat
    local shape = reference.nest({ rank }, function()
      return generator:chance(0.02) and 0 or generator:pick(sizes)
    end)
    if rules.count(shape) <= 400 then
      return shape
    end
  until false
end

local function build(graph, move_count)
  graph:leaf()
  graph:leaf()
  for _ = 1, move_count do
    graph.random:weighted(MOVES)(graph)
  end
  local last = #graph.nodes
  graph:fold()
  -- The last of them first, while the others are still parts of it.
  for i = last, math.max(1, last - 1), -1 do
    assert_same_bits(graph.nodes[i].stepwise, graph.nodes[i].fused, graph.nodes[i].name)
  end
end

-- Raises an error that lists the steps if anything disagrees. Every tenth graph is long.
function graphs.check(seed)
  local generator, default = random.new(seed), gpu.default_dtype()
  local graph = setmetatable({ random = generator, nodes = {}, log = {}, dtypes = {} }, Graph)
  graph.shape = random_shape(generator)
  for i = 1, 3 do
    local dtype = generator:chance(0.3) and "float32" or generator:pick(graphs.DTYPES)
    graph.dtypes[i] = dtype == "float64" and not gpu.device().float64 and "float32" or dtype
  end
  gpu.default_dtype(generator:chance(0.3) and "float32" or default)
  graph:note("gpu.default_dtype: " .. gpu.default_dtype())
  local ok, message = pcall(build, graph, generator:integer(4, 10) * (seed % 10 == 0 and 7 or 1))
  gpu.default_dtype(default)
  if not ok then
    error(("seed %d: %s\n  %s"):format(seed, message, table.concat(graph.log, "\n  ")), 0)
  end
end

return graphs
