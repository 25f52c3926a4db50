-- Holds a random program's kernel against the host's interpreter.
local program = require("spec.support.fuzz.program")
local reference = require("spec.support.fuzz.reference")
local threads = require("spec.support.fuzz.threads")

local compare = {}

local function show(item)
  local is_float = type(item) == "number" and not (math.type and math.type(item) == "integer")
  return is_float and ("%.17g (float)"):format(item) or tostring(item)
end

-- An integer may have become a float at a join, whose zero has a sign; a float never becomes an integer.
local function same(expected, actual)
  if math.type and math.type(expected) == "float" and math.type(actual) ~= "float" then
    return false
  end
  if expected == 0 and actual == 0 then
    return 1 / expected == 1 / actual or (math.type ~= nil and math.type(expected) == "integer")
  end
  return expected == actual or (expected ~= expected and actual ~= actual)
end

local function first_difference(expected, actual, path)
  if type(expected) ~= "table" then
    return not same(expected, actual) and ("%s is %s, not %s"):format(path, show(actual), show(expected))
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
  for index, result in ipairs(results) do
    results[index] = gpu.is_array(result) and result:totable() or result
  end
  return results
end

local function describe_failures(failures)
  local position, failure = next(failures)
  return ("the host raises at line %d for element %s (%s)"):format(failure.line, position, failure.message)
end

local function names_a_failure(message, failures)
  local line = tonumber(message:match("program:(%d+):"))
  local position = message:match("at element ([%[%]%d]+)") or threads.position_in(message)
  for _, failure in pairs(failures) do
    if failure.line == line then
      return failures[position] ~= nil
    end
  end
  return false
end

local function check_round(gpu, source, round)
  local expected = reference.run(source, round)
  local ok, actual = pcall(run_on_device, gpu, source, round)
  if not expected.failures then
    if not ok then
      return "needless error", tostring(actual)
    end
    local difference = first_difference(expected.results, actual, "result")
    return difference and "wrong value", difference
  elseif ok then
    return "missed error", describe_failures(expected.failures)
  elseif not names_a_failure(tostring(actual), expected.failures) then
    return "misplaced error", ("%s; but %s"):format(actual, describe_failures(expected.failures))
  end
end

-- Runs every round. Returns nil if `gpu` agrees with the host, else {kind, round, detail}.
function compare.mismatch(gpu, source)
  for round = 1, program.ROUNDS do
    local kind, detail = check_round(gpu, source, round)
    if kind then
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

-- Raises, with the source, unless the program of `seed` agrees with the host. `generate` is one of program's.
function compare.assert_agrees(gpu, seed, generate)
  local source = (generate or program.generate)(seed)
  local mismatch = compare.mismatch(gpu, source)
  if mismatch then
    error(compare.report(mismatch, source), 0)
  end
end

return compare
