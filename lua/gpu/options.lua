-- Reads the last argument of a method that is written in Lua: a table of options, or a dimension in its place.
local blame = require("gpu.blame")
local core = require("gpu.core")

local concat, ipairs, next, sub, type = table.concat, ipairs, next, string.sub, type
local describe, fail = core.describe, blame.fail

local options = {}

---@param name string
---@param value any
---@param choices string[]
function options.check_choice(name, value, choices)
  for _, choice in ipairs(choices) do
    if value == choice then
      return
    end
  end
  fail("the option '%s' must be one of \"%s\"; got %s", name, concat(choices, '", "'), describe(value))
end

---Each kind is "boolean", "number", "any" or a list of the strings that will do.
---@param call string as in "a:topk"
---@param given any
---@param kinds table<string, string|string[]>
---@return table a copy
function options.read(call, given, kinds)
  if given == nil or kinds.dim and type(given) ~= "table" then
    return { dim = given }
  end
  core.check_options(given, call)
  local found = {}
  for key, value in next, given do
    local kind = kinds[key]
    if not kind then
      local shown = type(key) == "string" and "'" .. sub(blame.printable(key), 1, 80) .. "'" or describe(key)
      fail("unknown option %s for %s", shown, call)
    elseif type(kind) == "table" then
      options.check_choice(key, value, kind)
    elseif kind ~= "any" and type(value) ~= kind then
      fail(
        "the option '%s' must be %s, got %s",
        key,
        kind == "number" and "a number" or "true or false",
        describe(value)
      )
    end
    found[key] = value
  end
  return found
end

return options
