-- Holds a conformance case, such as those of spec/cases/language.lua, against the host's interpreter.
local Random = require("spec.support.random")
local assert = require("luassert")
local gpu = require("gpu")
local host = require("spec.support.host")

-- Four vectors of 16 lanes, and a tail.
local ELEMENTS = 67

-- Every input, repeated and in no order, so that neighbouring lanes take different paths.
local function spread(inputs)
  local elements = {}
  for index = 1, ELEMENTS do
    elements[index] = inputs[(index - 1) % #inputs + 1]
  end
  return Random.new(#inputs):shuffle(elements)
end

local function load_case(case)
  local kernel = host.evaluate(case.source, "case")
  if host.is_jit then
    jit.off(kernel, true)
  end
  return kernel
end

local function agrees(expected, actual, tolerance)
  if expected == 0 and actual == 0 and not tolerance then
    return 1 / expected == 1 / actual
  elseif expected == actual or (expected ~= expected and actual ~= actual) then
    return true
  end
  return tolerance ~= nil
    and math.abs(expected) < math.huge
    and math.abs(expected - actual) <= tolerance * math.max(1, math.abs(expected))
end

local function show(value)
  return math.type and math.type(value) == "integer" and tostring(value)
    or type(value) == "number" and ("%.17g"):format(value)
    or tostring(value)
end

local function assert_agrees(kernel, inputs, tolerance)
  local results = gpu.run_on_gpu(inputs, kernel)
  assert.equal(#inputs, #results)
  for index, input in ipairs(inputs) do
    local expected = kernel(input)
    local message = "element %d, for %s: expected %s, got %s"
    assert(
      agrees(expected, results[index], tolerance),
      message:format(index, show(input), show(expected), show(results[index]))
    )
  end
end

local function message_of(kernel, inputs, line)
  local ok, message = pcall(gpu.run_on_gpu, inputs, kernel)
  assert.is_false(ok)
  assert.matches(("case:%d:"):format(line), message, 1, true)
  return message
end

local function assert_refused(kernel, inputs, line)
  local launches = gpu.stats().launches
  message_of(kernel, inputs, line)
  assert.equal(launches, gpu.stats().launches)
end

local function assert_raises(kernel, inputs, line)
  local message = message_of(kernel, inputs, line)
  local element = assert(tonumber(message:match("at element %[(%d+)%]")), message)
  assert.is_false((pcall(kernel, inputs[element])), "the host does not raise for the element in: " .. message)

  -- The same kernel then serves the inputs that do not raise.
  local harmless = {}
  for _, input in ipairs(inputs) do
    harmless[#harmless + 1] = pcall(kernel, input) and input or nil
  end
  assert_agrees(kernel, harmless)
end

-- A case that may be refused may instead meet a limit at run time. Either error names a line.
local function is_refused(kernel, inputs)
  local ok, message = pcall(gpu.run_on_gpu, inputs, kernel)
  return not ok
    and message:find("case:%d+:")
    and not (message:find("internal error") or message:find("compiler refused"))
end

-- Defines a spec with `it` for each of the cases that this host has.
return function(it, cases)
  for _, case in ipairs(cases) do
    if host.has_case(case) then
      it(case.name, function()
        local kernel, inputs = load_case(case), spread(case.input)
        if case.outcome == "refused" then
          assert_refused(kernel, inputs, case.line)
        elseif case.outcome == "error" then
          assert_raises(kernel, inputs, case.line)
        elseif not (case.may_refuse and is_refused(kernel, inputs)) then
          assert_agrees(kernel, inputs, case.tolerance)
        end
      end)
    end
  end
end
