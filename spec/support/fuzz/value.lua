-- An expression of a random program, with what is known about it.
--
--   text      its source
--   atom      whether it can be an operand without parentheses
--   kind      "integer"  always an integer; on LuaJIT, a whole number within EXACT
--             "float"    always a finite float
--             "mixed"    an integer on some paths and a finite float on others, within EXACT
--             "wild"     any float, infinities and NaN included
--             "boolean"
--   bound     no number that it takes is larger in magnitude
--   optional  it may also be nil or false
--
-- Kinds and bounds keep programs from raising by accident: a mixed value may be rounded, stored or returned, which
-- raises for an integer that a float cannot hold. grammars/mixed.lua has the larger ones.
local host = require("spec.support.host")

local value = {}

value.EXACT = 2 ^ 50

-- The bound of an integer that may be anything.
value.WIDE = host.is_jit and value.EXACT or 2 ^ 63

-- The weights of productions that exist on one host only are multiplied by these.
value.ON_JIT = host.is_jit and 1 or 0
value.ON_54 = 1 - value.ON_JIT -- Lua 5.5 has all of that too.
value.ON_55 = host.is_5_5 and 1 or 0

function value.atom(kind, bound, text)
  return { kind = kind, bound = bound, text = text, atom = true }
end

-- Fills each %s of `pattern` with a string as it is, or with a value as an operand.
function value.format(pattern, ...)
  local parts = { ... }
  for index, part in ipairs(parts) do
    if type(part) == "table" then
      parts[index] = part.atom and part.text or "(" .. part.text .. ")"
    end
  end
  return pattern:format(host.unpack(parts))
end

function value.compose(kind, bound, pattern, ...)
  if kind == "wild" then
    bound = math.huge
  elseif kind == "integer" and bound >= 2 ^ 62 then
    bound = value.WIDE -- It may have wrapped.
  end
  return { kind = kind, bound = bound, text = value.format(pattern, ...) }
end

-- The texts of `values`, with commas between.
function value.list(values)
  local texts = {}
  for index, item in ipairs(values) do
    texts[index] = item.text
  end
  return table.concat(texts, ", ")
end

function value.call(kind, bound, name, ...)
  local call = value.compose(kind, bound, "%s(%s)", name, value.list({ ... }))
  call.atom = true
  return call
end

function value.integer(number)
  return { kind = "integer", bound = math.abs(number) + 0.0, text = ("%d"):format(number), atom = number >= 0 }
end

function value.float(number)
  local text = ("%.14g"):format(number)
  if tonumber(text) ~= number then
    text = ("%.17g"):format(number)
  end
  if not text:find("[.e]") then
    text = text .. ".0"
  end
  return { kind = "float", bound = math.abs(number) + 0.0, text = text, atom = text:sub(1, 1) ~= "-" }
end

function value.boolean(pattern, ...)
  return value.compose("boolean", 0, pattern, ...)
end

function value.optional(item)
  item.optional = true
  return item
end

-- The kind of a value that is one of the two.
function value.joined_kind(a, b)
  return a.kind == b.kind and a.kind or "mixed"
end

-- The kind of a sum or product of the two.
function value.arithmetic_kind(a, b)
  return (a.kind == "float" or b.kind == "float") and "float" or value.joined_kind(a, b)
end

-- Whether `item` can stand where `kind` is wanted.
function value.serves(item, kind)
  if kind == "mixed" then
    return (item.kind == "integer" or item.kind == "float" or item.kind == "mixed") and item.bound <= value.EXACT
  end
  return item.kind == kind
end

return value
