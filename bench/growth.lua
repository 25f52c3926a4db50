-- How the time to translate grows, for functions that are large in one way each.
--
--   tools/with-host lua5.4 bench/growth.lua [PART OF A SHAPE'S NAME [FACTOR]]
--
-- It is the processor's time for a launch's whole translation, under the device's schedule or LUA_GPU_SCHEDULE. No
-- kernel is built.
local gpu = require("gpu")

---@param count integer
---@param line string In each copy of it, # stands for that copy's number.
---@return string
local function lines(count, line)
  local list = {}
  for index = 1, count do
    list[index] = line:gsub("#", tostring(index))
  end
  return table.concat(list, "\n") .. "\n"
end

---@class bench.Shape
---@field name string
---@field usual integer The size of a large function that someone has written by hand.
---@field write fun(size: integer): string, string? Statements that change `x`, and any that go ahead of the function.
---@field is_cooperative? boolean It has no other form.

---@param name string
---@param usual integer
---@param line string
---@param is_cooperative? boolean
---@return bench.Shape
local function repeated(name, usual, line, is_cooperative)
  local function write(size)
    return lines(size, line)
  end
  return { name = name, usual = usual, write = write, is_cooperative = is_cooperative }
end

---@param name string
---@param usual integer
---@param opening string
---@return bench.Shape
local function nested(name, usual, opening)
  local function write(size)
    return lines(size, opening) .. lines(size, "x = x * 0.5 end")
  end
  return { name = name, usual = usual, write = write }
end

---@param name string
---@param usual integer
---@param line string
---@param setup string
---@return bench.Shape
local function capturing(name, usual, line, setup)
  local function write(size)
    return lines(size, line), lines(size, setup)
  end
  return { name = name, usual = usual, write = write }
end

local CLASS = [[
local V, setmetatable = {}, setmetatable
local function vec(x, y) return setmetatable({ x = x, y = y }, V) end
function V.__add(a, b) return vec(a.x + b.x, a.y + b.y) end
local ZERO = vec(0, 0)
local function product(a, b)
  local c = {}
  for i = 1, 4 do
    c[i] = {}
    for j = 1, 4 do
      c[i][j] = 0
      for k = 1, 4 do c[i][j] = c[i][j] + a[i][k] * b[k][j] end
    end
  end
  return c
end
]]

---The line sees the vectors `p` and `v`, and the matrix `m`.
---@param name string
---@param usual integer
---@param line string
---@return bench.Shape
local function objects(name, usual, line)
  local function write(size)
    local start = "local p, v, m = vec(x, x), vec(x, 0.5), {" .. lines(4, "{ x, x + #, x * #, a[#] },") .. "}\n"
    return start .. lines(size, line) .. "x = p.x + p.y + m[1][1]\n", CLASS
  end
  return { name = name, usual = usual, write = write }
end

---@param name string
---@param start string What each loop's own sum starts from.
---@return bench.Shape
local function nested_sums(name, start)
  local function write(size)
    local opening = ("local sum = %s for k = 1, i do local term do\n"):format(start)
    local closing = "end sum = sum and sum + term or term end term = sum or ZERO\n"
    return "local term\n" .. opening:rep(size) .. "term = vec(x, k)\n" .. closing:rep(size) .. "x = term.x + term.y\n",
      CLASS
  end
  return { name = name, usual = 1, write = write }
end

---The statements also see the element's index `i`, the array `a` and the table `t`.
---@type bench.Shape[]
local SHAPES = {
  repeated("arithmetic", 200, "x = x * 0.5 + #.25"),
  repeated("reads", 100, "x = x + a[i + #]"),
  repeated("a stencil", 100, "x = x + (a[i - #] or 0) * a[math.min(i + #, 8)]"),
  repeated("lookups", 25, "do local k = math.floor(x) x = a[k] + a[k + 1] + a[k + 2] + a[k + #] end"),
  repeated("a chain of indices", 100, "i = i * 3 % 7 + # x = x + a[i]"),
  repeated("a moving index", 100, "i = i + 1 if i > t.n then x = x * 0.5 end"),
  repeated("stores", 100, "a[i + #] = x x = x * 0.5"),
  repeated("updates in place", 100, "a[i * 10000 + #] = a[i * 10000 + #] * x"),
  repeated("accumulations", 100, "a[#] = a[#] + x"),
  repeated("strings", 100, 'print("line #", x)'),
  repeated("reads at computed places", 100, "x = x + (a[math.floor(x) + #] or 0)"),
  repeated("branches", 100, "if x > #.5 then x = x * 0.5 + a[i] else x = x + 1 end"),
  repeated("tests of the index", 100, "if i > # then x = x + a[i - #] end"),
  repeated("early returns", 100, "if x * x == # then return end"),
  {
    name = "a chain of elseif",
    usual = 100,
    write = function(size)
      return "if x < 0 then x = 0\n" .. lines(size, "elseif x < # then x = x * x + #") .. "end\n"
    end,
  },
  {
    name = "a chain of or",
    usual = 100,
    write = function(size)
      return "if x < 0\n" .. lines(size, "or x * x == #") .. "then x = a[i] end\n"
    end,
  },
  repeated("for loops", 30, "for k = 1, # do x = x + a[i + k] end"),
  repeated("small loops", 30, "for k = -1, 1 do x = x * #.5 + a[i + k] end"),
  repeated("while loops", 30, "while x > # do x = x * 0.5 end"),
  repeated("sums in turn", 30, "do local k, s = 0, 0.5 while k < t.n do k, s = k + 1, s + x end x = s end"),
  repeated("locals in branches", 100, "do local y, z = x, # if y > z then x = a[i + z] end end"),
  {
    name = "a chain of row indices",
    usual = 100,
    write = function(size)
      return "local k = t.n\n" .. lines(size, "k = k * 3 % t.n + # x = x + a[k]") .. "x = x + a[i + k]\n"
    end,
  },
  {
    name = "branches in a loop",
    usual = 100,
    write = function(size)
      return "for k = 1, i do\n"
        .. lines(size, "if x > # then x = x + a[k + #] end if x == # then break end")
        .. "end\n"
    end,
  },
  nested("nested branches", 8, "if x > # then x = x + a[i]"),
  nested("nested loops", 4, "for k = 1, i do x = x + a[k]"),
  capturing("captured numbers", 100, "x = x * 0.5 + a[i + t.n#]", "t.n# = #"),
  capturing("helpers", 50, "x = t.f#(x)", "function t.f#(v) if v > # then return v * 0.5 end return v + # end"),
  repeated("inner functions", 50, "do local function f(v) return v * x + # end x = f(x) end"),
  objects("steps of a vector", 200, "if x > # then p = p + v end"),
  objects("choices of a vector", 100, "if x > # then p = x < 2 * # and ZERO or p + v end"),
  objects("swaps of vectors", 100, "if x > # then p, v = v, p end p.x = p.x + v.y"),
  objects("loops over a vector", 30, "for k = 1, i do p = p + v end"),
  objects("products of matrices", 5, "m = product(m, m)"),
  nested_sums("nested sums from a vector", "vec(x, 0)"),
  nested_sums("nested sums from a capture", "ZERO"),
  nested_sums("nested sums from nil", "nil"),
  {
    name = "branches beside a list",
    usual = 100,
    write = function(size)
      return ("local list = {%s}\n"):format(lines(size, "x + #,"))
        .. lines(size, "if x > # then list[#] = x x = x * 0.5 end")
        .. "x = x + list[i]\n"
    end,
  },
  {
    name = "calls with live objects",
    usual = 5,
    write = function(size)
      local helper = "t[#] = function(v) local a, b, c = v + v, v + ZERO, vec(#, v.x)\n"
        .. "if v.x > # then a = a + b end return t[# + 1](a) + a + b + c end"
      return "x = t[1](vec(x, x)).x\n",
        CLASS .. lines(size, helper) .. ("t[%d] = function(v) return v end\n"):format(size + 1)
    end,
  },
  repeated("messages", 100, 'assert(x ~= #, "it is #")'),
  repeated("private arrays", 10, "do local p = gpu.private(2) p[i % 2 + 1] = x x = p[1] + # end"),
  repeated("barriers", 20, "a[i] = x gpu.barrier() x = x + a[i + #]", true),
  repeated("barriers in loops", 10, "for k = 1, # do a[i] = x gpu.barrier() x = x + a[i + k] end", true),
  repeated("barriers in branches", 10, "if gpu.block_id() > # then a[i] = x gpu.barrier() x = x + a[i] end", true),
  {
    name = "branches before a barrier",
    usual = 100,
    write = function(size)
      return lines(size, "if x > # then a[i] = x end") .. "if x > 0 or x < -1 then gpu.barrier() else error() end\n"
    end,
    is_cooperative = true,
  },
  repeated("reductions", 10, "x = x + gpu.block_reduce(x, math.max)", true),
}

local ELEMENTWISE = "return function(i) local x = a[i]\n%sreturn x end"
local COOPERATIVE = "return function() local i = gpu.global_id() local x = a[i]\n%sa[i] = x end"

---Too many for any device: the launch is translated as a large one, and fails for memory before anything is built.
local ELEMENTS = 2 ^ 40

---@param shape bench.Shape
---@param size integer
---@param is_cooperative boolean
---@return function kernel
local function make_kernel(shape, size, is_cooperative)
  local statements, setup = shape.write(size)
  local source = "local gpu, a = ... local math, assert, error, print, t = math, assert, error, print, { n = 3 }\n"
    .. (setup or "")
    .. (is_cooperative and COOPERATIVE or ELEMENTWISE):format(statements)
  return assert(load(source, "=" .. shape.name))(gpu, gpu.empty(8, "float32"))
end

local translations = 0

---@param kernel function
---@param is_cooperative boolean
local function translate(kernel, is_cooperative)
  translations = translations + 1
  -- Some shapes have races. They are still looked for.
  local options = { name = "growth" .. translations, races = "allow" }
  if is_cooperative then
    gpu.kernel(kernel, options):launch({ grid = 0, block = 64 })
  else
    local _, message = pcall(gpu.generate, ELEMENTS, kernel, options)
    assert(tostring(message):find("out of device memory"), message)
  end
end

---@param shape bench.Shape
---@param size integer
---@param is_cooperative boolean
---@return number seconds The least of a few tries.
local function measure(shape, size, is_cooperative)
  local kernel = make_kernel(shape, size, is_cooperative)
  collectgarbage()
  local least = math.huge
  for _ = 1, 3 do
    local start = os.clock()
    translate(kernel, is_cooperative)
    least = math.min(least, os.clock() - start)
  end
  return least
end

local part, factor = arg[1] or "", tonumber(arg[2] or 10)
local ROW = "%-26s %-12s %5d %9.2f %9.2f %6.1f"
print(("%-26s %-12s %5s %9s %9s %6s"):format("shape", "kernel", "size", "ms", "ms x" .. factor, "ratio"))
local ratios = {}
for _, shape in ipairs(SHAPES) do
  for _, kind in ipairs(shape.is_cooperative and { "cooperative" } or { "elementwise", "cooperative" }) do
    if shape.name:find(part, 1, true) then
      local usual = measure(shape, shape.usual, kind == "cooperative")
      local large = measure(shape, shape.usual * factor, kind == "cooperative")
      ratios[#ratios + 1] = large / usual
      print(ROW:format(shape.name, kind, shape.usual, usual * 1e3, large * 1e3, large / usual))
    end
  end
end
assert(#ratios > 0, "no shape has that name")
table.sort(ratios)
print(("%d ratios: median %.1f, highest %.1f"):format(#ratios, ratios[math.ceil(#ratios / 2)], ratios[#ratios]))
