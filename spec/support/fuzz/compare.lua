-- Holds a random program's kernel against the host's interpreter.
local program = require("spec.support.fuzz.program")
local reference = require("spec.support.fuzz.reference")
local threads = require("spec.support.fuzz.threads")

local compare = {}

local function show(item)
  local is_float = type(item) == "number" and not (math.type and math.type(item) == "integer")
  return is_float and ("%.17g (float)"):format(item) or tostring(item)
end

-- An array of floats holds an integer as a float, but a float never becomes an integer.
local function same(expected, actual)
  if math.type and math.type(expected) == "float" and math.type(actual) ~= "float" then
    return false
  end
  if expected == 0 and actual == 0 then
    return 1 / expected == 1 / actual
  end
  return expected == actual or (expected ~= expected and actual ~= actual)
end

local function is_among(choices, actual)
  for _, choice in ipairs(choices) do
    if same(choice, actual) then
      return true
    end
  end
  return false
end

-- Where the rules leave room, an oracle gives {low, high} or {any_of} in place of a value.
local function first_difference(expected, actual, path)
  if type(expected) ~= "table" then
    return not same(expected, actual) and ("%s is %s, not %s"):format(path, show(actual), show(expected))
  elseif expected.low then
    return not (actual >= expected.low and actual <= expected.high)
      and ("%s is %s, not from %s to %s"):format(path, show(actual), show(expected.low), show(expected.high))
  elseif expected.any_of then
    return not is_among(expected.any_of, actual)
      and ("%s is %s, not one such as %s"):format(path, show(actual), show(expected.any_of[1]))
  elseif type(actual) ~= "table" or #actual ~= #expected then
    return path .. " has the wrong shape"
  end
  for index = 1, #expected do
    local difference = first_difference(expected[index], actual[index], ("%s[%d]"):format(path, index))
    if difference then
      return difference
    end
  end
end

local function run_on_device(gpu, source, round)
  local results = { reference.load(source)(gpu, round) }
  gpu.sync()
  local dtypes = {}
  for index, result in ipairs(results) do
    dtypes[index] = gpu.is_array(result) and result.dtype or type(result)
    results[index] = gpu.is_array(result) and result:totable() or result
  end
  return results, dtypes
end

-- LuaJIT's whole numbers have a -0, which an array of integers holds as 0.
local function without_negative_zero(item)
  for index, part in ipairs(type(item) == "table" and item or {}) do
    item[index] = without_negative_zero(part)
  end
  return type(item) == "number" and item + 0 or item
end

local function describe_failures(failures)
  local position, failure = next(failures)
  return ("the host raises at line %d for element %s (%s)"):format(failure.line, position, failure.message)
end

local function is_division_by_zero(message)
  return message:find("attempt to perform 'n", 1, true) or message:find("attempt to divide by zero", 1, true)
end

local function names_a_failure(message, failures)
  -- The chain of calls comes first, and ends with the line that failed.
  local line = tonumber(message:match(".*program:(%d+):"))
  local position = message:match("at element ([%[%]%d]+)") or threads.position_in(message)
  for _, failure in pairs(failures) do
    -- Lua 5.4.4 gives a stale line for an integer division by zero.
    local division = is_division_by_zero(tostring(failure.message))
    if failure.line == line or (division and is_division_by_zero(message)) then
      return failures[position] ~= nil
    end
  end
  return false
end

local function limit_in(message, limits)
  for _, phrase in ipairs(limits or {}) do
    if message:find("program:%d+:") and message:find(phrase, 1, true) then
      return phrase
    end
  end
end

local function check_round(gpu, source, round, oracle)
  local expected = oracle.run(source, round)
  local ok, actual, dtypes = pcall(run_on_device, gpu, source, round)
  if not ok then
    pcall(gpu.sync) -- An earlier launch of the program may have failed too, which must not reach the next round.
  end
  local names_a_race = not ok and tostring(actual):find("race on", 1, true)
  local limit = not ok and limit_in(tostring(actual), oracle.limits)
  if limit then
    return "refusal", limit
  elseif expected.race then
    return not names_a_race and "missed race", ok and expected.race or tostring(actual)
  elseif not expected.failures then
    if not ok then
      return names_a_race and "false race" or "needless error", tostring(actual)
    elseif expected.dtypes and table.concat(dtypes, " ") ~= table.concat(expected.dtypes, " ") then
      return "wrong dtype", table.concat(dtypes, " ")
    end
    for index, dtype in ipairs(dtypes) do
      if dtype:find("int") then
        without_negative_zero(expected.results[index])
      end
    end
    local difference = first_difference(expected.results, actual, "result")
    return difference and "wrong value", difference
  elseif ok then
    return "missed error", describe_failures(expected.failures)
  elseif not names_a_failure(tostring(actual), expected.failures) then
    return "misplaced error", ("%s; but %s"):format(actual, describe_failures(expected.failures))
  end
end

-- Runs every round. Returns nil if `gpu` agrees with the host, else {kind, round, detail}. A program that
-- meets one of the oracle's `limits` is no mismatch, and that limit is the second result. An oracle may bring its
-- own `check` of a round.
function compare.mismatch(gpu, source, oracle)
  oracle = oracle or reference
  for round = 1, program.ROUNDS do
    local kind, detail = (oracle.check or check_round)(gpu, source, round, oracle)
    if kind == "refusal" then
      return nil, detail
    elseif kind then
      return { kind = kind, round = round, detail = detail }
    end
  end
end

-- The mismatch in words, then the source with line numbers in comments, so that it still runs when pasted.
function compare.report(mismatch, source)
  local lines = {}
  for line in source:gmatch("([^\n]*)\n") do
    lines[#lines + 1] = ("--[[%3d]] %s"):format(#lines + 1, line)
  end
  return ("%s in round %d: %s\n%s"):format(mismatch.kind, mismatch.round, mismatch.detail, table.concat(lines, "\n"))
end

-- Raises, with the source, unless the program of `seed` agrees with the host. `kind` is one of kinds.lua.
function compare.assert_agrees(gpu, seed, kind)
  local source = kind.generate(seed)
  local mismatch = compare.mismatch(gpu, source, kind.oracle)
  if mismatch then
    error(compare.report(mismatch, source), 0)
  end
end

return compare
