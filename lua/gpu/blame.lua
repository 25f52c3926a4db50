-- Errors that carry the file and line of the script that called a public function, not one of ours.
local blame = {}

local function finish(ok, ...)
  if ok then
    return ...
  end
  local message = ...
  if type(message) == "string" and not message:find("^[^\n]-:%d+: ") then
    -- The wrapper has tail-called this function, so the next level is the script.
    error(message, 2)
  end
  error(message, 0)
end

---Raises, at the caller of its own caller, unless the remaining arguments of that are all nil.
---@param form string
function blame.check_no_more(form, ...)
  for index = 1, select("#", ...) do
    if select(index, ...) ~= nil then
      error("too many arguments for " .. form, 3)
    end
  end
end

---Wraps a public function. Errors that have no position, and those of the C functions that it calls through
---`blame.call`, get the caller's.
---@generic F: function
---@param form string how it is called, which also tells how many arguments it takes
---@param body F
---@return F
function blame.public(form, body)
  local count = select(2, form:gsub("[:,]", "")) + 1
  return function(...)
    blame.check_no_more(form, select(count + 1, ...))
    return finish(pcall(body, ...))
  end
end

local function pass(ok, ...)
  if not ok then
    error((...), 0)
  end
  return ...
end

---Calls a C function in such a way that its error has no position.
---@param callee function
function blame.call(callee, ...)
  return pass(pcall(callee, ...))
end

---Reads a field of an array, which fails if the array has been freed.
---@param array gpu.Array
---@param name string
function blame.field(array, name)
  return blame.call(getmetatable(array).__index, array, name)
end

---A wrong value, for a message. `tostring` would compute an array and wait for the device.
---@param value any
---@return string
function blame.describe(value)
  local kind = type(value)
  local is_plain = kind == "nil" or kind == "boolean" or kind == "number" or kind == "string"
  return is_plain and tostring(value) or "a " .. kind
end

---@param format string
function blame.fail(format, ...)
  error(format:format(...), 0)
end

return blame
