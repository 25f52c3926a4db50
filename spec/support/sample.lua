-- Runs the Lua samples of the manual. In a sample, a line may end with what it gives:
--
--   print(a, b)   --> 1  2           what it prints; any blanks stand for any others
--   expression    --> {1, 2}         its value, as a Lua expression; an array counts as its table
--
-- Numbers are compared by value, since LuaJIT prints 3 where Lua 5.4 prints 3.0.
local gpu = require("gpu")
local host = require("spec.support.host")

local sample = {}

-- The ```lua blocks of a Markdown text, or those with another label: {line, source} for each.
function sample.find_all(text, label)
  local samples, current, number = {}, nil, 0
  for line in text:gmatch("([^\n]*)\n") do
    number = number + 1
    if line:find("^%s*```" .. (label or "lua") .. "%s*$") then
      current = { line = number, source = "" }
    elseif current and line:find("^%s*```%s*$") then
      samples[#samples + 1], current = current, nil
    elseif current then
      current.source = current.source .. line .. "\n"
    end
  end
  return samples
end

-- Text without its blanks, and with its numbers to six digits.
local function normalised(text)
  local spelled = text:gsub("%d+%.?%d*", function(number)
    return ("<%.6g>"):format(tonumber(number))
  end)
  return (spelled:gsub("%s", ""))
end

local function show(value)
  value = gpu.is_array(value) and value:totable() or value
  if type(value) ~= "table" then
    return tostring(value)
  end
  local items = {}
  for index, item in ipairs(value) do
    items[index] = show(item)
  end
  return "{" .. table.concat(items, ", ") .. "}"
end

local function expect(expected, separator, ...)
  local shown = {}
  for index = 1, select("#", ...) do
    shown[index] = (separator == " " and tostring or show)((select(index, ...)))
  end
  local actual = table.concat(shown, separator)
  if normalised(actual) ~= normalised(separator == " " and expected or expected:gsub('"', "")) then
    error(("this gives %s, not %s"):format(actual, expected), 2)
  end
end

local function with_check(line)
  local code, expected = line:match("^%s*(.-)%s*%-%->%s*(.-)%s*$")
  if not code then
    return line
  end
  local printed = code:match("^print(%b())$")
  local checked = ("expect(%q, %q, %s)"):format(
    expected,
    printed and " " or ", ",
    printed and printed:sub(2, -2) or code
  )
  assert(load(checked), "a --> comment must follow one whole expression or print: " .. line)
  return checked
end

-- Runs `source` as a whole script, and raises if a line does not give what it says. The script has globals of its own
-- and prints nothing, and the module's settings are put back after it.
function sample.run(source)
  local globals = {}
  for name, value in pairs(host.globals) do
    globals[name] = value
  end
  globals._G, globals.print =
    globals, function(...)
      for index = 1, select("#", ...) do
        tostring((select(index, ...)))
      end
    end
  local script = assert(load("local expect = ...; " .. source:gsub("[^\n]+", with_check), "=sample", "t", globals))
  local device, dtype = gpu.device(), gpu.default_dtype()
  local limit = device:limit()
  gpu.seed(0)
  local ok, problem = pcall(script, expect)
  local has_finished, failure = pcall(gpu.sync)
  gpu.use(device):limit(limit)
  gpu.default_dtype(dtype)
  assert(ok, problem)
  assert(has_finished, failure)
end

return sample
