-- Public functions that are written in Lua. An error that is raised anywhere below one, by `blame.fail` or by a C
-- function of the module, carries the file and line of the script that called it.
local core = require("gpu.core")

local concat, format, gsub, select, tostring, type = table.concat, string.format, string.gsub, select, tostring, type

local error, pcall = error, pcall

local blame = {}

---The body may not yield. It must call a script's function through pcall, or that function's errors count as ours.
---@generic F: function
---@param form string how it is called, which also tells how many arguments it takes
---@param body F
---@return F
function blame.public(form, body)
  return core.public(body, form, select(2, gsub(form, "[:,]", "")) + 1)
end

---@param ok boolean
local function results_of(ok, ...)
  if not ok then
    error((...), 0)
  end
  return ...
end

---Calls a script's function, whose errors then keep their own lines.
---@param fn function
function blame.call(fn, ...)
  return results_of(pcall(fn, ...))
end

---@param message string
function blame.fail(message, ...)
  core.fail(format(message, ...))
end

---A wrong value, for a message, where a string needs no comment. `tostring` would compute an array and wait for it.
---@param value any
---@return string
function blame.describe(value)
  local kind = type(value)
  local is_plain = kind == "nil" or kind == "boolean" or kind == "number" or kind == "string"
  local is_tracked = not is_plain and core.describe(value) == "a tracked number"
  return is_plain and tostring(value) or is_tracked and "a tracked number" or "a " .. kind
end

---A string as C would print it, since an error's message ends at a zero byte.
---@param text string
---@return string
function blame.printable(text)
  return (gsub(text, "%z.*", ""))
end

---@param shape integer[]
---@return string
function blame.shape_text(shape)
  local sizes = {}
  for dimension = 1, #shape do
    sizes[dimension] = format("%d", shape[dimension])
  end
  return "{" .. concat(sizes, ", ") .. "}"
end

return blame
