-- Strings in kernels, held against the interpreter: those that fold, messages that are built, and reads of bytes.
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local PRELUDE = [[
  local gpu, gm = require("gpu"), require("gpu.math")
  local Point = {__tostring = function(p) return "(" .. p.x .. ", " .. p.y .. ")" end}
  local text, name, scale, count = "a\0Z\255 #.#9", "size", 2.5, 2
  local fields = {_size = 4, p1 = 10, p2 = 20, p3 = 30, ["#"] = 7, ["true"] = 8}
  local list, mixed = {1.5, 2.5}, {1, 2.0, 9007199254740993, 0.5}
  local long = ("0123456789abcdefghijklmnopqrstuvwxyz\200"):rep(2800)
]]

local function make(body)
  return host.evaluate(PRELUDE:gsub("\n", " ") .. " return function(x) " .. body .. " end")
end

local function assert_agrees(body, inputs)
  local fn, all, expected = make(body), {}, {}
  for index = 1, 37 do
    all[index] = inputs[(index - 1) % #inputs + 1]
    expected[index] = fn(all[index])
  end
  assert.same(expected, gpu.run_on_gpu(all, fn))
end

local function assert_raises_alike(body, inputs)
  local fn = make(body)
  for _, input in ipairs(inputs) do
    assert.equal(fails("case:", fn, input) .. " at element [1]", fails("case:", gpu.run_on_gpu, { input }, fn))
  end
end

local function raising(message)
  return "if x ~= 12345 then error(" .. message .. ") end return x"
end

describe("a string that is known at translation #backends #doubles", function()
  it("is an error in arithmetic only where it is chosen", function()
    local body = [[return math.abs(x > 0 and x or "-1") + (x > 0 and x or "1")]]
    assert_agrees(body, { 1, 2 })
    fails("only numbers will do at element [2]", gpu.run_on_gpu, { 1, -1 }, make(body))
  end)

  it("folds, and serves as a key", function()
    assert_agrees(
      [[local sum = fields["_" .. name] + fields["p" .. 1] + fields[tostring(true)] + fields[("p%d"):format(count)]
      for i = 1, 3 do sum = sum + fields["p" .. i] end
      local own = {[name:upper()] = x}
      return sum + own.SIZE + fields[(x > 1 and "p" or "_") .. (x > 1 and "3" or name)] ]],
      { 1, 2 }
    )
  end)

  it("has the text that the host gives #x86", function()
    local expressions = [[1 .. "|" .. 1.0 .. "|" .. -0.0 .. "|" .. 1e15 .. "|" .. 2^53 .. "|" .. 1 / 3, tostring(nil),
      tostring(1e100), name:upper(), ("MiX@[`{"):lower(), name:sub(2), name:sub(-3, -2), name:sub(0, 99),
      name:sub(3, 2), name:reverse(), name:rep(2, ", "), name:rep(-1), string.char(72, 105), string.len(name),
      #text, text:byte(-6),
      ("%5s|%-5s|%.2s|%q|%%"):format("a", true, name, "a\0\r1\"\n"), tonumber("12"), tonumber(" -1.50 "), tonumber("#"),
      tonumber(""), string.upper(12), select("#", name:byte(9)), select("#", name:byte(1, -1))]]
    local all = [[local all = {%s} local line = "" for i = 1, 24 do line = line .. "|" .. tostring(all[i]) end ]]
    assert_raises_alike(all:format(expressions) .. raising("line"), { 1 })
  end)
end)

describe("a message that is built from data", function()
  local FLOATS = { 1.0, -0.0, 0.125, -2.5, 0.5, 205.0, 1e15, 1e100, 1 / 3, 5e-324, math.huge, -math.huge }
  local INTEGERS = { 0, 1, -7, 65, 123456789012, 2 ^ 53 }

  describe("is the host's #backends #doubles", function()
    local CASES = {
      { [["got " .. x .. " and " .. tostring(x * -0.5) .. ", not " .. scale .. count]], FLOATS },
      { [[x .. " " .. math.floor(x / 2) .. " " .. x / 2 .. " " .. x % 4 * 1.0]], INTEGERS },
      { [[("%g|%5.2f|%-+12.3e|%#.0f|%.0f|%010.2G|%.2g|%8s|%.3s"):format(x, x, x, x, x, x, x, x, x)]], FLOATS },
      {
        [[("%.3g|%.0f|%#.0f|%.1f|%.19f|%.12e"):format(x, x, x, x, x, x)]],
        { 1005, -2.5, 0.25, 0.75, 2 ^ -20, 1 + 2 ^ -20, 2 ^ 51 + 0.5 },
      },
      -- On Windows, Lua has another spelling for a subnormal number.
      { [[("%q"):format(x)]], FLOATS, " #posix" },
      { [[("%d|%5i|%-5d|%+05d|%.3d|%x|%#X|%#o|%u|%q|%a"):format(x, x, x, x, x, x, x, x, x, x, x)]], INTEGERS },
      { [[("%c%3c"):format(x, x) .. string.char(x, 33)]], { 65, 122 } },
      { [["100%s %n {int64} " .. x .. ("%s"):format("%d")]], { 1 } },
      { [[tostring(x > 1) .. tostring(list[x]) .. ("%6s|%q"):format(x > 1 and name, x == 1 or nil)]], { 1, 2, 3 } },
      { [[mixed[x] .. " " .. (x > 2 and x or 0.5)]], { 1, 2, 3, 4 } },
      { [[x == 1 and "one" or x == 2 and "two" or x == 3 and ("%d!"):format(x) or "<" .. x .. ">"]], { 1, 2, 3, 4 } },
      {
        [[("%s %s"):format(setmetatable({x = x, y = 2}, Point), x > 1 and
          setmetatable({x = 0, y = -x}, Point))]],
        { 1, 2 },
      },
      { [[table.concat({x, name, x / 2}, ", ") .. table.concat(list) .. table.concat({1, x, 3}, x, 2, 3)]], { 3 } },
      { [[tostring(gm.vec2(x, 0.5)) .. tostring(gm.mat2(x, 0, -x, 1))]], { 1.5, 0.0 } },
      { [[type(x .. "") .. ("[%s]%6s"):format(("%d,%d"):format(x, -x), tostring(x))]], { 3 } },
    }
    for _, case in ipairs(CASES) do
      it("for " .. case[1] .. (case[3] or ""), function()
        assert_raises_alike(raising(case[1]), case[2])
      end)
    end
  end)

  it("passes through calls, joins and loops, with many numbers #schedules #doubles", function()
    local fn = make([[
      local function check(v) if v > 50 then return nil, ("%d %d %g %d %s"):format(v, v + 1, v / 8,
          -v, v > 60) end return v end
      local problem
      for i = 1, x do
        local ok, why = check(i * 7)
        if not ok then problem = "at " .. i .. ": " .. why .. " of " .. x elseif i == 7 then problem = "late" end
      end
      if problem then error(problem) end
      return x]])
    for _, last in ipairs({ 7, 8, 9 }) do
      local inputs = {}
      for index = 1, 37 do
        inputs[index] = index == 21 and last or 3
      end
      assert.equal(fails("case:", fn, last) .. " at element [21]", fails("case:", gpu.run_on_gpu, inputs, fn))
    end
  end)

  it("has all its numbers in a cooperative kernel #schedules", function()
    local fn = host.evaluate(
      [[local gpu = ... return function(out)
      local t = gpu.thread_id()
      assert(t ~= 3, ("%d %d %d %d %d"):format(t, t + 1, t + 2, t + 3, t + 4))
      gpu.barrier()
      out[t] = t
    end]],
      "case",
      gpu
    )
    fails("case:3: 3 4 5 6 7 in thread 3 of block 1", function()
      gpu.kernel(fn):launch({ grid = 1, block = 8 }, gpu.zeros(8))
      gpu.sync()
    end)
  end)

  describe("#backends", function()
    it("marks what it cannot show", function()
      local body = [[local s = "" for i = 1, 18 do s = s .. x + i .. " " end ]] .. raising("s")
      fails(": 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 ? ?  at element", gpu.run_on_gpu, { 1 }, make(body))
      local named = make(raising([[tostring(setmetatable({}, {__name = "Ray"})) .. " " .. tostring(list)]]))
      fails(host.is_jit and ": table: ? table: ?" or ": Ray: ? table: ?", gpu.run_on_gpu, { 1 }, named)
    end)

    it("shows a float32 with its own digits", function()
      gpu.array({ 0.1 }, "float32"):map(make(raising([[x .. " " .. (x - x + 1) * 1e6]])))
      fails(host.is_jit and ": 0.1 1000000 at" or ": 0.1 1000000.0 at", gpu.sync)
    end)

    it("fails where the host does", function()
      local CASES = {
        { [[local s = "a" .. (x > 1 and x or nil)]], "attempt to concatenate a nil value" },
        { [[local s = (x > 0) .. "a"]], "attempt to concatenate a boolean value" },
        { [[local s = x .. {}]], "attempt to concatenate a table value" },
        { [[local s = x .. function() end]], "attempt to concatenate a function value" },
        { [[local s = (x .. "")()]], "attempt to call a string value" },
        { [[local s = x .. "" s.y = 1]], "attempt to index" },
        { [[local s = ("%d %d"):format(x)]], "to 'format' (" },
        { [[local s = string.char(x + 255)]], "bad argument #1 to 'char'" },
      }
      if host.is_jit then
        CASES[#CASES + 1] = { "for _ in ipairs(name) do end", "bad argument #1 to 'ipairs' (table expected" }
      end
      for _, case in ipairs(CASES) do
        fails(case[2], make(case[1] .. " return x"), 1)
        fails(case[2], gpu.run_on_gpu, { 1 }, make(case[1] .. " return x"))
      end
    end)

    it("takes a fraction for %d as the host does #doubles", function()
      assert_raises_alike(raising([[string.format("%d", x)]]), { -1.75, 2.0 })
    end)

    it("is printed as the host would #doubles", function()
      local source = [[
        local Point = {__tostring = function(p) return ("(%5.2f, %s)"):format(p.x, p.y) end}
        local function show(i)
          print("i = " .. i .. "/" .. i / 1, i, setmetatable({x = i / 8, y = i > 5}, Point), i > 1 and "no" .. i or nil)
        end
        require("gpu").each(1, show)
        show(1)
      ]]
      local device, expected = child.output(child.run(source)):match("^(.-\n)(.-\n)$")
      assert.matches("^i = 1/1", expected)
      assert.equal(expected, device)
    end)
  end)

  describe("#nodevice", function()
    local function translate(body)
      return gpu.translate(make(body), { args = { "float32" }, target = "cuda" })
    end

    it("leaves no code where it is dropped", function()
      local function code_of(body)
        return (translate(body):gsub("%d+", ""))
      end
      assert.equal(code_of("return x"), code_of([[local s = ("%g"):format(x * 3) .. tostring(x > 1) .. x return x]]))
    end)

    it("is listed for a C program, with room for its values", function()
      local failure = select(3, translate([[assert(x > 0, ("{%5.2f %s"):format(x, x < -1)) return x]]))[1]
      assert.same({ "case:1: {{{float32 %5.2f} {if 64}false{end}{if 65}true{end}" }, failure.messages)
      assert.equal(1072, failure.bytes)
      assert.equal(1080 + 17 * 8, select(3, translate("assert(x > 0, x .. x .. x .. x) return x"))[1].bytes)
    end)

    local REFUSED = {
      { [[return x .. "" == "1"]], "cannot compare a string that is built" },
      { [[return tostring(x) ~= tostring(x)]], "cannot compare a string that is built" },
      { [[return tostring({}) == "table: ?"]], "cannot compare a string that is built" },
      { [[return rawequal(x > 0 and tostring(x) or 1, "1")]], "cannot compare a string that is built" },
      { [[return tostring(x) < "2"]], "cannot compare a string" },
      { [[return fields["p" .. x] ]], "cannot index with a string that is built" },
      { [[local t = {} t["p" .. x] = 1 return x]], "cannot index with a string that is built" },
      { [[return gpu.private(2)[tostring(x)] or 0]], "cannot index with a string that is built" },
      { [[return #tostring(x)]], "cannot get the length of a string that is built" },
      { [[return rawlen(tostring(x))]], "cannot get the length of a string that is built", needs = rawlen ~= nil },
      { [[return tostring(x):byte()]], "cannot call 'byte' with a string that is built" },
      { [[return tonumber(x .. "")]], "cannot convert a string that is built" },
      { [[return tonumber("0x10")]], "cannot convert a string" },
      { [[return math.tointeger(x .. "") or 0]], "cannot convert a string", needs = not host.is_jit },
      { [[return tostring(x) + 1]], "cannot perform arithmetic on a string" },
      { [[return math.abs(tostring(x))]], "a string; only numbers will do" },
      { [[return getmetatable(x .. "") == nil]], "cannot get the metatable of a string" },
      { [[return x .. ""]], "cannot return a string" },
      { [[error(("%9s"):format(x .. "," .. x))]], "cannot pad, cut or quote" },
      { [[error(("%y"):format(x))]], "cannot use the conversion '%y'" },
      { [[error(table.concat({1, 2}, "", 1, x))]], "a number of elements that depends on data" },
      { [[error({x})]], "must be a string or a number" },
      { [[return #text:sub(1, x)]], "take one character at a time" },
      { [[return #name:rep(1e9)]], "cannot make a string of over" },
      { [[return select("#", long:byte(1, x))]], "read the bytes in a loop" },
      { [[local s = "" for i = 1, x do s = s .. i end error(s)]], "this string keeps growing" },
      { [[local s = "" while #s < x do s = s .. "ab" end return #s]], "this string keeps growing" },
      { [[local s = "" for i = 1, x do s = ("%s,%d"):format(s, i) end error(s)]], "this string keeps growing" },
      { [[local s = "" for i = 1, x do s = s .. (i > 2 and "a" or "b") end error(s)]], "this string keeps growing" },
    }
    for _, case in ipairs(REFUSED) do
      if case.needs ~= false then
        it("is refused in " .. case[1], function()
          assert.matches("^case:1: ", fails(case[2], translate, case[1]))
        end)
      end
    end
  end)
end)

describe("a captured string is read at a position from data #schedules", function()
  local POSITIONS = { -2000000, -10, -9, -1, 0, 1, 2, 4, 6, 8, 9, 10, 2000000 }

  it("by byte", function()
    assert_agrees(
      [[local a, b, c = text:byte(x, x + 2)
      return (text:byte(x) or 256) + (a or 1) * 300 + (b or 2) * 7 + (c or 3) + (("").byte("", x) or 5)
        + select("#", text:byte(x)) * 1000 + select("#", text:byte(2, x)) * 10000]],
      POSITIONS
    )
  end)

  it("as one character", function()
    assert_agrees(
      [[local c = text:sub(x, x)
      return (c == "#" and 100 or c == "" and 200 or 0) + (fields[c] or 0) + #c * 1000 + (tonumber(c) or 0)]],
      POSITIONS
    )
  end)

  it("where it is one of several", function()
    assert_agrees(
      [[local row = x % 3 == 0 and "#..#" or x % 3 == 1 and text or ".#"
      return (row:sub(x, x) == "#" and 1000 or 0) + (row:byte(x) or 0) + #row * 10000 + row:byte(2) + #row:sub(2, 3)]],
      { -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 10 }
    )
  end)

  it("as a large table, with one load", function()
    assert_agrees("return long:byte(x) or -1", { 1, 37, 70000, 103600, 103601, -103600, -103601, -5 })
    local source = gpu.translate(make("return long:byte(x) or -1"), { args = { "int32" }, target = "cuda" })
    assert.equal(2, select(2, source:gsub("long_%d+%[", "")))
  end)
end)
