-- Differentiates a program forwards, on dual numbers, and holds gpu.grad against that.
--
-- A program is a chunk that takes the gpu module and a round, and returns a function and its arguments. A run on duals
-- gives the slope along one direction. A random direction shows an error in any entry of the gradient, whatever its
-- size, and a small program also gets a run for each entry.
local dual = require("spec.support.fuzz.gradients.dual")
local host = require("spec.support.host")
local Random = require("spec.support.random")
local sorted_keys = require("spec.support.sorted_keys")
local tables = require("spec.support.fuzz.gradients.tables")

local oracle = {}

local TOLERANCE = 1e-9

-- A program is well conditioned if a relative change of NUDGE in its arguments moves its slope by less than SHIFT.
local NUDGE, SHIFT = 1e-12, 1e-8

-- The operations that the runs for single entries may take in all, as a rule and in search of a known error.
local USUAL_STEPS, SEARCH_STEPS = 1e5, 2e7

-- LuaJIT compares only tables that share a metamethod. So `a < b` is run as `a .. side < side .. b`, which wraps both
-- operands whole, since `..` binds less tightly than arithmetic and more tightly than a comparison.
local Side = {}
local side = setmetatable({}, Side)

function Side.__concat(a, b)
  return setmetatable({ rawequal(a, side) and b or a }, Side)
end

function Side.__lt(a, b)
  return dual.less(a[1], b[1])
end

function Side.__le(a, b)
  return not dual.less(b[1], a[1])
end

-- A numeric `for` takes no duals, so one that may have them calls its variable `phase`, and is run by this iterator.
local function phases(first, last, step)
  local phase
  return function()
    phase = phase and phase + step or first
    return not dual.less(last, phase) and phase or nil
  end
end

local GLOBALS = setmetatable({ math = dual.math, side = side, phases = phases }, { __index = host.globals })

-- Calls visit(path, holder, key) for each number in an argument or its gradient, in a fixed order.
local function walk(gpu, holder, key, path, visit)
  local item = holder[key]
  if type(item) == "number" or dual.is(item) then
    return visit(path, holder, key)
  elseif gpu.is_array(item) then
    item = gpu == tables and item or item:totable()
    for index = 1, holder[key].shape[1] do
      walk(gpu, item, index, ("%s[%d]"):format(path, index), visit)
    end
  elseif item and item.fields then
    walk(gpu, item, "fields", path, visit)
  elseif item then
    for _, name in ipairs(sorted_keys(item)) do
      walk(gpu, item, name, (type(name) == "number" and "%s[%d]" or "%s.%s"):format(path, name), visit)
    end
  end
end

local function numbers_in(gpu, arguments)
  local numbers = {}
  walk(gpu, { arguments }, 1, "argument", function(path, holder, key)
    numbers[path] = holder[key]
  end)
  return numbers
end

local function differentiate(source, round, seed)
  local text =
    source:gsub(" ([<>]=?) ", " .. side %1 side .. "):gsub("for phase = (.-) do", "for phase in phases(%1) do")
  local arguments = { assert(load(text, "=program", "t", GLOBALS))(tables, round) }
  local f = table.remove(arguments, 1)
  dual.take_steps()
  walk(tables, { arguments }, 1, "argument", function(path, holder, key)
    holder[key] = seed(path, holder[key])
  end)
  return dual.parts(f(host.unpack(arguments)))
end

-- Gives the program's value and slope, where seed(path, number) makes the dual for each number in its arguments.
-- The compiler of LuaJIT 2.1.0-beta3 gets some of these runs wrong, so they are left to its interpreter.
function oracle.differentiate(source, round, seed)
  local is_compiling = host.is_jit and jit.status()
  if is_compiling then
    jit.off()
  end
  local ok, value, slope = pcall(differentiate, source, round, seed)
  if is_compiling then
    jit.on()
  end
  if not ok then
    error(value, 0)
  end
  return value, slope
end

local function is_close(expected, actual, tolerance)
  return math.abs(actual - expected) <= tolerance * math.max(1, math.abs(expected))
end

local function run(source, round)
  local random, outcome = Random.new(round), { paths = {}, direction = {} }
  outcome.value, outcome.slope = oracle.differentiate(source, round, function(path, number)
    table.insert(outcome.paths, path)
    outcome.direction[path] = (0.5 + random:fraction()) * random:pick({ -1, 1 })
    return dual.new(number, outcome.direction[path])
  end)
  outcome.steps = dual.take_steps()
  local value, slope = oracle.differentiate(source, round, function(path, number)
    return dual.new(number * (1 + NUDGE * (2 * random:fraction() - 1)), outcome.direction[path])
  end)
  if not (is_close(outcome.value, value, SHIFT) and is_close(outcome.slope, slope, SHIFT)) then
    dual.reject("it is not finite, or is ill conditioned")
  end
  return outcome
end

-- Gives {value, slope, direction, paths, steps}, or {undefined} with the reason why the program is no fair test.
function oracle.run(source, round)
  local ok, outcome = pcall(run, source, round)
  if not ok and type(outcome) ~= "table" then
    error(outcome, 0)
  end
  return ok and outcome or { undefined = outcome.reason }
end

local function run_on_device(gpu, source, round)
  local arguments = { host.evaluate(source, "program", gpu, round) }
  local f = table.remove(arguments, 1)
  local before = numbers_in(gpu, arguments)
  local gradients = { gpu.grad(f)(host.unpack(arguments)) }
  local value = table.remove(gradients, 1)
  for path, number in pairs(numbers_in(gpu, arguments)) do
    assert(number == before[path], "gpu.grad has changed " .. path)
  end
  return value, numbers_in(gpu, gradients)
end

local function describe(what, actual, expected)
  return ("%s is %.17g, not %.17g"):format(what, actual, expected)
end

-- Gives the kind of a mismatch and its detail, or nothing.
function oracle.check(gpu, source, round)
  local expected = oracle.run(source, round)
  if expected.undefined then
    return "unfit program", expected.undefined
  end
  local ok, value, gradient = pcall(run_on_device, gpu, source, round)
  if not ok then
    pcall(gpu.sync) -- A launch may have failed too, which must not reach the next round.
    return "needless error", tostring(value)
  elseif not is_close(expected.value, value, TOLERANCE) then
    return "wrong value", describe("the value", value, expected.value)
  end
  local slope = 0
  for _, path in ipairs(expected.paths) do
    if not gradient[path] then
      return "missing gradient", "there is none for " .. path
    end
    slope = slope + gradient[path] * expected.direction[path]
  end
  local agrees = is_close(expected.slope, slope, TOLERANCE)
  if #expected.paths * expected.steps <= (agrees and USUAL_STEPS or SEARCH_STEPS) then
    for _, path in ipairs(expected.paths) do
      local _, derivative = oracle.differentiate(source, round, function(other, number)
        return dual.new(number, other == path and 1 or 0)
      end)
      if not is_close(derivative, gradient[path], TOLERANCE) then
        return "wrong gradient", describe("the derivative by " .. path, gradient[path], derivative)
      end
    end
  end
  if not agrees then
    return "wrong gradient", describe("the slope along a random direction", slope, expected.slope)
  end
end

return oracle
