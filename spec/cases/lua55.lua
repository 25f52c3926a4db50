-- Conformance cases for what is new in Lua 5.5, in the form of language.lua.

local function repeated(count, item, separator)
  local items = {}
  for index = 1, count do
    items[index] = item:gsub("#", index)
  end
  return table.concat(items, separator)
end

-- A table whose call goes through that many __call metamethods.
local CHAIN = [[local function chain(count)
  local f = function(...) return select("#", ...) + select(-1, ...) end
  for _ = 1, count do f = setmetatable({}, {__call = f}) end
  return f
end ]]

return {
  -- Named varargs
  {name = "named varargs that are only read", input = {-1, 0, 1, 2, 3, 4}, source = [[
    local function pick(key, ...args) return (args[key] or -5) + 100 * args.n + (args.other or 0) end
    return function(x) return pick(x, 10, x * 2, 30) + pick(1.0, x) + pick("1", x) + pick(2.5) end]]},
  {name = "a loop over named varargs", input = {-1.5, 0.25, 8.0}, source = [[
    local function mean(...values)
      local sum = 0
      for i = 1, values.n do sum = sum + (values[i] or 0.5) end
      return sum / values.n
    end
    return function(x) return mean(x, 2, nil, x * x) + mean(x) end]]},
  {name = "named varargs as a table", input = {-3, 1, 7}, source = [[
    local function middle(...list)
      table.sort(list)
      local sum = 0
      for i, v in ipairs(list) do sum = sum + i * v end
      return list[(#list + 1) // 2] + sum
    end
    return function(x) return middle(5, x, 2) end]]},
  {name = "the dots follow changes to the table", input = {0, 1, 2, 3}, source = [[
    local function weigh(a, b, c, d) return (a or -1) + 10 * (b or -1) + 100 * (c or -1) + 1000 * (d or -1) end
    local function changed(x, ...args)
      args[2] = x
      if x == 1 then args.n = 1 elseif x == 2 then args[4], args.n = 9, 4 elseif x == 3 then args.n = 0 end
      local first, second = ...
      return weigh(...) + select("#", ...) * 1e5 + weigh(second, first) * 1e6
    end
    return function(x) return changed(x, 4, 5, 6) end]]},
  {name = "the dots ignore the table's metatable", input = {1, 2}, source = [[
    local function f(...args)
      setmetatable(args, {__index = function() return 7 end})
      local a, b = ...
      return args[2] + a + (b or 100)
    end
    return function(x) return f(x, nil) end]]},
  {name = "named varargs whose count depends on data", input = {-1, 0, 1}, source = [[
    local function some(x) if x < 0 then return elseif x == 0 then return 1 end return 1, x + 1 end
    local function read(...args) return args.n * 10 + (args[args.n] or 7) end
    local function grown(...args) args[3], args.n = 5, args.n + 1 return read(...) end
    return function(x) return read(some(x)) + 100 * grown(some(x)) end]]},
  {name = "named varargs that a closure keeps", input = {1, 2, 3}, source = [[
    local function bind(f, ...bound) return function(y) return f(y, table.unpack(bound, 1, bound.n)) end end
    return function(x) return bind(math.max, x, 2)(1) + bind(function(a, b) return a - b end, x)(10) end]]},
  {name = "a kernel with named varargs of its own", input = {3, 4}, source = [[
    return function(...args) return args[1] * 2 end]]},
  {name = "a count of varargs that is not proper", outcome = "error", line = 3, input = {0, 1, 2, 3, 4}, source = [[
    local function count(x, ...args)
      if x == 1 then args.n = -1 elseif x == 2 then args.n = 1.0 elseif x == 3 then args.n = nil end
      return select("#", ...)
    end
    return function(x) return count(x, 8, 9) end]]},

  -- Globals
  {name = "declared globals", input = {1.0, 4.0}, source = [[
    global<const> math
    global case_gain
    case_gain = 3
    return function(x)
      global<const> *
      local before = x
      global type
      local after = math.sqrt(x)
      return type(x) == "number" and before + after * case_gain
    end]]},
  {name = "a global that is defined in an environment of the kernel's own", outcome = "error", line = 3,
    input = {0, 1, 2}, source = [[
    return function(x)
      local _ENV = {total = x == 1 and 5 or nil}
      global total = x * 2
      global function twice() return 2 * total end
      return twice()
    end]]},
  {name = "defining a real global", outcome = "refused", line = 2, input = {1}, source = [[
    return function(x)
      global case_never_defined = x
      return x
    end]]},

  -- Loops, which have a register fewer than in Lua 5.4
  {name = "locals and closures above the variables of nested loops", input = {0, 1, 3}, source = [[
    return function(n)
      local sum = 0
      for i = 1, 2 do
        local a
        local b, c
        for k, v in ipairs({n, i}) do
          local k = k * 10
          for j = n, 1, -1 do
            local function add(d) sum, b = sum * 3 % 1009 + i + j + k + v + d, j end
            if j == 2 then goto continue end
            add(b or 0)
            if sum % 5 == 0 then break end
            ::continue::
          end
          v, a = nil, v
          local fresh
          c = fresh or v or a
        end
        sum = sum + (b or 0) + c
      end
      return sum
    end]]},
  {name = "each iteration has its own variable", input = {1, 5}, source = [[
    return function(x)
      local getters = {}
      for i = 1, 3 do getters[i] = function() return i * x end end
      for i, v in ipairs({4, 5}) do getters[3 + i] = function() return i + v end end
      return getters[1]() + 10 * getters[3]() + 100 * getters[4]() + 1000 * getters[5]()
    end]]},

  -- The form of a dump
  {name = "integer constants of every length", input = {0, 1}, source = [[
    return function(x)
      return (x + 0x7fffffffffffffff) ~ (x + 0x8000000000000000) ~ (x * -8193) ~ (x - 1234567890123) ~ (x | 8192)
    end]]},
  {name = "a constructor of over a thousand constants", input = {1, 2}, source =
    "return function(x) local t = {" .. repeated(1024, "#", ",") .. "} return t[63] + t[65] * x + t[1024] end"},
  {name = "a method with a long name, and strings that inner functions share", input = {1, 2}, source = ([[
    local object = {size = 4}
    function object:NAME(x) return self.size * x end
    return function(x)
      local function inner() return object:NAME(x) + object.size end
      return inner() + object:NAME(object.size)
    end]]):gsub("NAME", ("long"):rep(12))},
  {name = "an error far down a function", outcome = "error", line = 402, input = {1, 0}, source =
    "return function(x)\n" .. repeated(200, "x = x + 0", "\n") .. ("\n"):rep(201) .. "return math.abs(x) + 7 // x end"},

  -- The library
  {name = "table.create", outcome = "error", line = 2, input = {3, 0, -1, 2147483648}, source = [[
    return function(x)
      local squares, record = table.create(x), table.create(0, 2)
      for i = 1, 4 do squares[#squares + 1] = i * x end
      record.last = squares[4]
      return #squares + record.last + #table.create(8)
    end]]},
  {name = "frexp and ldexp", input = {0.0, 0.75, -40.0, 1e300}, source = [[
    return function(x)
      local fraction, exponent = math.frexp(x)
      return math.ldexp(fraction, exponent // 2) + exponent
    end]]},
  {name = "pairs gives four values", input = {1, 2}, source = [[
    local proxy = setmetatable({}, {__pairs = function() return next, {}, nil, 40, 50 end})
    return function(x) return select("#", pairs({x})) + 10 * select("#", pairs(proxy)) + select(4, pairs(proxy)) end]]},
  {name = "a value to close from __pairs", outcome = "refused", line = 4, input = {1}, source = [[
    local closing = setmetatable({}, {__close = function() end})
    local proxy = setmetatable({}, {__pairs = function() return next, {1}, nil, closing end})
    return function(x)
      for _, v in pairs(proxy) do x = x + v end
      return x
    end]]},
  {name = "a chain of __call has at most 15 links", outcome = "error", line = 6, input = {1, 2}, source = CHAIN .. [[
    local longest, too_long = chain(15), chain(16)
    return function(x) return (x == 1 and longest or too_long)(x) + 1 end]]},
}
