-- What is new in Lua 5.5. The other hosts cannot compile most of it.
local child = require("spec.support.child")
local conformance = require("spec.cases.conformance")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

if not host.is_5_5 then
  return
end

-- The function that the source returns, with one piece of its dump replaced.
local function patched(source, old, new)
  local dump = string.dump(host.evaluate(source))
  local first, last = assert(dump:find(old, 1, true))
  return assert(load(dump:sub(1, first - 1) .. new .. dump:sub(last + 1)))
end

describe("Lua 5.5's additions #schedules #hosts #doubles", function()
  conformance(it, require("spec.cases.lua55"))
end)

describe("on Lua 5.5 #hosts", function()
  it("a float is written with as many digits as the host gives it #doubles", function()
    local source = [[
      local gpu = require("gpu")
      local numbers = {0.1, 0.1 + 0.2, 1 / 3, 1e14, 1e15, 2^53, 2^63, -1e100, 5e-324, 123456789012345.0}
      local function report(i)
        local x = numbers[i]
        print(x, "<" .. x .. ">", tostring(-x), ("%s|%25s|%.4s"):format(x, x, x),
          table.concat({i, x}, ","), 2 / 3 .. "")
      end
      for i = 1, #numbers do gpu.each(1, function() report(i) end, {float = "float64"}) end
      io.write("--")
      for i = 1, #numbers do report(i) end
    ]]
    local device, expected = child.output(child.run(source)):match("^(.*\n)%-%-(.*)$")
    assert.matches("<0.1>.*<0.30000000000000004>.*<100000000000000.0>.*<1e%+15>", expected)
    assert.equal(expected, device)

    local raise = host.evaluate("return function(x) assert(x < 0, 'got ' .. x) return x end")
    fails("got 0.30000000000000004 at element [1]", gpu.run_on_gpu, { 0.1 + 0.2 }, raise)
  end)

  it("errors have the host's words", function()
    for body, message in pairs({
      ["global print = x"] = "global 'print' already defined",
      ["table.create(0, -x)"] = "bad argument #2 to 'create' (out of range)",
      ["local function f(...t) t.n = 'many' return ... end f(x)"] = "vararg table has no proper 'n'",
      ["local f = {} setmetatable(f, {__call = f}) f()"] = "'__call' chain too long",
    }) do
      local kernel = host.evaluate(("return function(x) if x > 0 then %s end return x end"):format(body))
      fails("case:1: " .. message, kernel, 1)
      fails("case:1: " .. message, gpu.run_on_gpu, { 0, 1 }, kernel)
    end
  end)

  it("a message names the right local inside loops", function()
    local kernel = host.evaluate([[return function(x, ...)
      for i = 1, 2 do
        for _, v in ipairs({x}) do
          local before, helper, after = i, function(y) assert(y < 0) end, v
          helper(before + after)
        end
      end
      return x
    end]])
    fails("case:5: in 'helper': case:4:", gpu.run_on_gpu, { 1 }, kernel)
  end)

  it("a repeated launch of a small function leaves no more garbage than that of a large one", function()
    local values = gpu.zeros(4, "float32")
    local function garbage_of(padding)
      local kernel = host.evaluate("local a = ... return function(i) a[i] = 1 " .. padding .. " end", "case", values)
      gpu.each(4, kernel)
      collectgarbage("stop")
      local before = collectgarbage("count")
      for _ = 1, 100 do
        gpu.each(4, kernel)
      end
      local kilobytes = collectgarbage("count") - before
      collectgarbage("restart")
      return kilobytes
    end
    local of_large = garbage_of(("i = i + 1 "):rep(100))
    assert.is_true(garbage_of("") <= of_large + 1)
  end)
end)

describe("Lua 5.5's bytecode #nodevice", function()
  local function translate(kernel)
    return gpu.translate(kernel, { args = { "int32" }, target = "cuda" })
  end

  -- A Lua that is built with LUA_COMPAT_LOOPVAR compiles what these are changed into.
  it("is refused where it assigns to a loop's variable", function()
    local function load_77(register)
      return string.pack("I4", 1 + register * 2 ^ 7 + (77 + 0xFFFF) * 2 ^ 15)
    end
    local refusal = "case:1: on Lua 5.5 a kernel cannot assign to the variable of a 'for' loop"
    for _, case in ipairs({
      { "return function(x) for i = 1, 3 do x = 77 end return x end", load_77(0), load_77(3) },
      { "return function(x) for i in next, {1} do x = 77 end return x end", load_77(0), load_77(4) },
      -- The outer closure's only upvalue is moved from register 0 to register 3.
      {
        "return function(x) for i = 1, 3 do (function() (function() x = 77 end)() end)() end return x end",
        "\1\1\0\0\1",
        "\1\1\3\0\1",
      },
    }) do
      translate(host.evaluate(case[1]))
      fails(refusal, translate, patched(host.unpack(case)))
    end
  end)

  it("is refused where its loops leave no register spare", function()
    local source = "return function(x) %s x = math.max(%s x) %s return x end"
    local function nested(arguments)
      return host.evaluate(source:format(("for _ = 1, 1 do "):rep(10), ("x, "):rep(arguments), ("end "):rep(10)))
    end
    translate(nested(210))
    fails("too many locals inside its loops", translate, nested(220))
  end)
end)
