-- The chain of inlined calls that a refusal or a run-time error starts with.
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local VEC = [[
local Vec = {}
Vec.__index = Vec
local function positive(n) if n <= 0 then error("not positive: " .. n) end return n end
local function blame(n) if n <= 0 then error("blamed: " .. n, 2) end return n end
function Vec.new(x) return setmetatable({x = x}, Vec) end
function Vec:normalize() return 1 / positive(self.x) end
function Vec:checked() return 1 / blame(self.x) end
function Vec:guarded() return 1 / pcall(positive, self.x) end
function Vec.__sub(a) return 1 / positive(a.x) end
Vec.__unm, Vec.__lt, Vec.__concat, Vec.__call, Vec.__tostring = Vec.__sub, Vec.__sub, Vec.__sub, Vec.__sub, Vec.__sub
Vec.positive = positive
return Vec]]

local function make(body)
  local source = "local Vec, gpu, extra = ... local renamed = Vec.positive\nreturn function(x) local v = Vec.new(x)\n"
  return function(extra)
    return host.evaluate(source .. body .. " end", "main.lua", host.evaluate(VEC, "vec.lua"), gpu, extra)
  end
end

local function message_of(fn)
  return fails("", gpu.run_on_gpu, { -1 }, fn)
end

describe("an error at run time ends with the host's message, after the calls #backends", function()
  local CASES = {
    { "if x < 0 then error('own') end return x", "" },
    { "return 1 + v:normalize()", "main.lua:3: in 'normalize': vec.lua:6: in 'positive': " },
    { "return 1 + renamed(x > 0 and 1 or x)", "main.lua:3: in 'renamed': " },
    { "local f = Vec.positive return 1 + f(x)", "main.lua:3: in 'f': " },
    {
      "local function step()\nreturn 1 + renamed(x) end\nreturn 1 + step()",
      "main.lua:5: in 'step': main.lua:4: in 'renamed': ",
    },
    { "local y = renamed(1) + Vec.new(1):normalize()\nif x < y then error('after') end return x", "" },
    { "return 1 + (x > 0 and Vec.new or Vec.positive)(x)", "main.lua:3: in 'Vec.positive': " },
    { "return 1 + v:checked()", "main.lua:3: in 'checked': " },
    { "return v - 1", "main.lua:3: in '__sub': vec.lua:9: in 'positive': " },
    { "return -v", "main.lua:3: in '__unm': vec.lua:9: in 'positive': " },
    { "return v > v", "main.lua:3: in '__lt': vec.lua:9: in 'positive': " },
    { "return v .. 1", "main.lua:3: in '__concat': vec.lua:9: in 'positive': " },
    { "return 1 + v()", "main.lua:3: in '__call': vec.lua:9: in 'positive': " },
    { "local s = tostring(v) return x", "main.lua:3: in '__tostring': vec.lua:9: in 'positive': " },
    { "return setmetatable({x = x}, {__index = Vec.__sub}).y", "main.lua:3: in '__index': vec.lua:9: in 'positive': " },
    { "for _ in Vec.__sub, v do return 1 end return x", "main.lua:3: in 'for iterator': vec.lua:9: in 'positive': " },
  }
  for _, case in ipairs(CASES) do
    it("for " .. case[1], function()
      local fn = make(case[1])()
      assert.equal(case[2] .. fails(".lua:", fn, -1) .. " at element [1]", message_of(fn))
    end)
  end

  it("without the frames of stripped code", function()
    local stripped = load(string.dump(host.evaluate("return function(f, x) return 1 + f(x) end"), true))
    assert.matches(
      "^main.lua:3: in '[%w.]+': vec.lua:3: not positive",
      message_of(make("return 1 + extra(renamed, x)")(stripped))
    )
  end)

  it("without the frames of the library's kernels", function()
    local fn = host.evaluate(
      "local check = ...\nreturn function(a, b) return a + check(b) end",
      "main.lua",
      host.evaluate(VEC, "vec.lua").positive
    )
    local message = fails("", function()
      return gpu.array({ 1, -1, 1 }, "int32"):reduce(fn, 0)
    end)
    assert.matches("^main.lua:2: in 'check': vec.lua:3: not positive: %-1", message)
  end)

  it("and a long chain loses its middle", function()
    local fn = make(
      "local function down(n) if n == 0 then return 1 + renamed(x) end return 1 + down(n - 1) end return 1 + down(20)"
    )()
    local link = "main.lua:3: in 'down': "
    local chain = link:rep(4) .. "(14 more calls): " .. link:rep(3) .. "main.lua:3: in 'renamed': "
    assert.equal(chain .. "vec.lua:3: not positive: -1 at element [1]", message_of(fn))
  end)
end)

describe("a refusal starts with the calls #backends", function()
  it("in the front end", function()
    assert.matches(
      "^main.lua:3: in 'guarded': vec.lua:8: a kernel cannot call 'pcall'",
      message_of(make("return v:guarded()")())
    )
  end)

  it("for a race", function()
    local fn = make("local function put(n)\nextra[n] = extra[n + 1] end\nput(x)")(gpu.zeros(9))
    assert.matches("^main.lua:5: in 'put': main.lua:4: race on 'extra'.* at main.lua:4%. ", fails("", gpu.each, 8, fn))
  end)

  it("for a barrier", function()
    local kernel =
      gpu.kernel(make("local function wait()\ngpu.barrier() end\nif gpu.thread_id() > 1 then wait() end")())
    local message = fails("", kernel.launch, kernel, { grid = 1, block = 8 }, 1)
    assert.matches("^main.lua:5: in 'wait': main.lua:4: only some threads", message)
  end)

  it("and names a recursion's cycle from where it is entered", function()
    for depth = 0, 3 do
      local body = [[local f, g, h
        function f(n) if n < 1 then return 0 end return 1 + g(n - 1) end
        function g(n) return 1 + h(n) end
        function h(n) return 1 + f(n) end
        local function enter(left) if left == 0 then return 1 + g(x) end return 1 + enter(left - 1) end
        return 1 + enter(%d)]]
      local message = message_of(make(body:format(depth))())
      assert.matches("^main.lua:8: in 'enter': .*%(g %-> h %-> f %-> g%)", message)
    end
  end)
end)
