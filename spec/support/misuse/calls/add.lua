-- This folder has a right call of every public function and method, as its callee and its arguments. `new` makes an
-- object each time that one of its fields is read. A whole number stands where only a whole number will do.
local gpu = require("gpu")

local calls = {}

-- Adds a method of an object of `class`, which is a field of `new`. `arguments` gives those after it.
local function method(class, name, arguments, object)
  calls[("%s:%s"):format(class, name)] = function(new)
    local self = new[object or class == "array" and "vector" or class]
    local callee = name:find("^__") and getmetatable(self)[name] or self[name:match("^%S+")]
    if arguments then
      return callee, self, arguments(new)
    end
    return callee, self
  end
end

local function func(name, arguments)
  calls["gpu." .. name] = function(new)
    if arguments then
      return gpu[name:match("^%S+")], arguments(new)
    end
    return gpu[name]
  end
end

local function given(...)
  local values, count = { ... }, select("#", ...)
  return function()
    return (table.unpack or unpack)(values, 1, count)
  end
end

return { calls = calls, func = func, method = method, given = given }
