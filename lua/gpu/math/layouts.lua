-- Straight-line code for objects with the fields x and y, x to z, and x to w. Each function starts a class.
local class = require("gpu.math.class")

local error, rawset, setmetatable, type = error, rawset, setmetatable, type
local methods = class.methods

local layouts = {}

-- `get` gives nil for an index that is out of range, and `set` gives false.
local function with_indices(Class, get, set)
  function Class.__index(v, key)
    if type(key) == "number" then
      return get(v, key)
    end
    return methods[key]
  end
  function Class.__newindex(v, key, value)
    if type(key) ~= "number" then
      rawset(v, key, value)
    elseif type(value) ~= "number" then
      error("a component of a " .. Class.__name .. " must be a number", 2)
    elseif not set(v, key, value) then
      error("a " .. Class.__name .. " has no component " .. key, 2)
    end
  end
  return Class
end

local function get2(v, i)
  return i == 1 and v.x or i == 2 and v.y or nil
end

local function get3(v, i)
  return i == 3 and v.z or get2(v, i)
end

local function get4(v, i)
  return i == 4 and v.w or get3(v, i)
end

local function set2(v, i, value)
  if i == 1 then
    v.x = value
  elseif i == 2 then
    v.y = value
  end
  return i == 1 or i == 2
end

local function set3(v, i, value)
  if i == 3 then
    v.z = value
  end
  return i == 3 or set2(v, i, value)
end

local function set4(v, i, value)
  if i == 4 then
    v.w = value
  end
  return i == 4 or set3(v, i, value)
end

---@param name string
---@return gpu.math.Class
function layouts.xy(name)
  local Class = { __name = name }
  function Class.size()
    return 2
  end
  function Class.accepts(x, y)
    return type(x) == "number" and type(y) == "number"
  end
  function Class.new(x, y)
    return setmetatable({ x = x, y = y }, Class)
  end
  function Class.map(f, a, s)
    return setmetatable({ x = f(a.x, s), y = f(a.y, s) }, Class)
  end
  function Class.zip(f, a, b)
    return setmetatable({ x = f(a.x, b.x), y = f(a.y, b.y) }, Class)
  end
  function Class.dot(a, b)
    return a.x * b.x + a.y * b.y
  end
  function Class.equal(a, b)
    return a.x == b.x and a.y == b.y
  end
  function Class.parts(a)
    return { a.x, a.y }
  end
  return with_indices(Class, get2, set2)
end

---@param name string
---@return gpu.math.Class
function layouts.xyz(name)
  local Class = { __name = name }
  function Class.size()
    return 3
  end
  function Class.accepts(x, y, z)
    return type(x) == "number" and type(y) == "number" and type(z) == "number"
  end
  function Class.new(x, y, z)
    return setmetatable({ x = x, y = y, z = z }, Class)
  end
  function Class.map(f, a, s)
    return setmetatable({ x = f(a.x, s), y = f(a.y, s), z = f(a.z, s) }, Class)
  end
  function Class.zip(f, a, b)
    return setmetatable({ x = f(a.x, b.x), y = f(a.y, b.y), z = f(a.z, b.z) }, Class)
  end
  function Class.dot(a, b)
    return a.x * b.x + a.y * b.y + a.z * b.z
  end
  function Class.equal(a, b)
    return a.x == b.x and a.y == b.y and a.z == b.z
  end
  function Class.parts(a)
    return { a.x, a.y, a.z }
  end
  return with_indices(Class, get3, set3)
end

---@param name string
---@return gpu.math.Class
function layouts.xyzw(name)
  local Class = { __name = name }
  function Class.size()
    return 4
  end
  function Class.accepts(x, y, z, w)
    return type(x) == "number" and type(y) == "number" and type(z) == "number" and type(w) == "number"
  end
  function Class.new(x, y, z, w)
    return setmetatable({ x = x, y = y, z = z, w = w }, Class)
  end
  function Class.map(f, a, s)
    return setmetatable({ x = f(a.x, s), y = f(a.y, s), z = f(a.z, s), w = f(a.w, s) }, Class)
  end
  function Class.zip(f, a, b)
    return setmetatable({ x = f(a.x, b.x), y = f(a.y, b.y), z = f(a.z, b.z), w = f(a.w, b.w) }, Class)
  end
  function Class.dot(a, b)
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w
  end
  function Class.equal(a, b)
    return a.x == b.x and a.y == b.y and a.z == b.z and a.w == b.w
  end
  function Class.parts(a)
    return { a.x, a.y, a.z, a.w }
  end
  return with_indices(Class, get4, set4)
end

return layouts
