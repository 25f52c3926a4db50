-- The state of a program being written: its lines, and the names in scope.
--
-- A name in scope is a value (see value.lua) with some of these fields:
--   assignable  statements may give it any value of its kind within its bound
--   spare       statements may add to it, until the most that they can add comes to this
--   captured    it is the same for every element
--   within      the dimension for which it is a valid index
--   dimensions  it is a table or array, and kind and bound describe its elements
--   parameters  it is a function
local value = require("spec.support.fuzz.value")

local writer = {}

function writer:line(pattern, ...)
  self.lines[#self.lines + 1] = ("  "):rep(self.indent) .. value.format(pattern, ...)
end

function writer:name(prefix)
  self.names = self.names + 1
  return prefix .. self.names
end

-- Brings `text` into scope, with the fields of `properties`.
function writer:declare(text, kind, bound, properties)
  local variable = value.atom(kind, bound, text)
  for key, property in pairs(properties or {}) do
    variable[key] = property
  end
  self.scope[#self.scope + 1] = variable
  return variable
end

-- A name in scope that passes `test`, or nil. Inner names are likelier: they differ from element to element.
function writer:find(test)
  local found, inner = {}, {}
  for _, variable in ipairs(self.scope) do
    if test(variable) then
      found[#found + 1] = variable
      inner[#inner + 1] = not variable.captured and variable or nil
    end
  end
  return self.random:pick(#inner > 0 and self.random:chance(0.8) and inner or found)
end

-- Like find, among plain numbers and booleans.
function writer:find_scalar(test)
  return self:find(function(variable)
    return not (variable.dimensions or variable.parameters or variable.optional) and test(variable)
  end)
end

-- Runs `body` one level further in; what it declares goes out of scope afterwards.
function writer:indented(body)
  local visible = #self.scope
  self.indent = self.indent + 1
  body()
  self.indent = self.indent - 1
  for index = #self.scope, visible + 1, -1 do
    self.scope[index] = nil
  end
end

-- Runs `body` with some fields of `object` changed.
function writer.with(_, object, changes, body)
  local saved = {}
  for key, change in pairs(changes) do
    saved[key], object[key] = object[key], change
  end
  body()
  for key in pairs(changes) do
    object[key] = saved[key]
  end
end

-- Tries weighted productions until one applies, which it shows by returning something.
function writer:produce(productions, ...)
  local result
  repeat
    result = self.random:weighted(productions)(self, ...)
  until result
  return result
end

return writer
