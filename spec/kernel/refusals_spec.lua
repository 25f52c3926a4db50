-- What a kernel may not contain is refused before anything runs, with the file, the line and the reason.
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local CHUNK = [[
local gpu = require("gpu"); local array, matrix, list = gpu.empty(2), gpu.empty({ 2, 2 }), { 1, 2 }; %s
return function(v)
  %s
  return v
end]]

local function kernel_of(statement, setting)
  return host.evaluate(CHUNK:format(setting or "", statement), "case")
end

-- The reason, a statement on line 3, and what it needs on line 1.
local CASES = {
  { "a string that is built from data", "v = #('v' .. v)" },
  { "a string", "v = v + digits", "local digits = '1'" },
  { "this deep (f -> f)", "v = f(v)", "local function f(n) return n < 1 and 0 or f(n - 1) end" },
  { "(f -> g -> f)", "v = f(v)", "local f, g; function f(n) return g(n) end; function g(n) return f(n) end" },
  { "cannot call 'pcall'", "pcall(math.sin, v)" },
  { "cannot call 'xpcall'", "xpcall(math.sin, print, v)" },
  { "coroutines", "coroutine.yield(v)" },
  { "coroutines", "coroutine.wrap(math.sin)" },
  { "call gpu.seed", "math.randomseed(v)" },
  { "the C function 'os.time'", "v = os.time()" },
  { "the C function 'gpu.zeros'", "v = gpu.zeros(1)" },
  { "not use 'clone'", "v = array:clone()" },
  { "upvalue", "total = total + v", "local total = 0" },
  { "assign to a global", "total = v" },
  { "assign to a plain table ('list')", "list[1] = v" },
  { "assign to a plain table ('settings')", "settings.last = v", "local settings = {}" },
  { "the key must be a number", "array.dtype = v" },
  { "cannot call 'sin' with a table", "v = proxy.x", "local proxy = setmetatable({}, { __index = math.sin })" },
  { "cannot call 'max' with a table", "v = callable(v)", "local callable = setmetatable({}, { __call = math.max })" },
  { "only numbers will do", "v = vector + v", "local vector = setmetatable({}, { __add = math.max })" },
  { "a whole array or row", "v = array * v" },
  { "cannot compare rows", "if matrix[1] == matrix[v] then v = 0 end" },
  { "the message of 'error'", "error(list)" },
  { "can only print", "print(list)" },
  { "a userdata", "v = file.size", "local file = io.stdout" },
  { "two entries", "if v > 0 then goto b end ::a:: v = v + 1 ::b:: if v < 9 then goto a end" },
}

if host.is_jit then
  CASES[#CASES + 1] = { "cdata", "v = v + big", "local big = 1LL" }
  CASES[#CASES + 1] = { "cdata", "v = v + 1LL" }
else
  CASES[#CASES + 1] = { "close", "local guard <close> = list" }
end

describe("a kernel is refused for #hosts", function()
  for _, case in ipairs(CASES) do
    local reason, statement, setting = case[1], case[2], case[3]
    it(statement, function()
      local kernel = kernel_of(statement, setting)
      local launches = counts.launches(function()
        assert.matches("^case:3: ", fails(reason, gpu.run_on_gpu, { 1, 2 }, kernel))
      end)
      assert.equal(0, launches)
    end)
  end

  it("more results than a launch can have", function()
    fails("case:2: a kernel can return at most 32", gpu.map, kernel_of("do return v" .. (", v"):rep(32) .. " end"), {})
  end)
end)

-- A statement, and what it needs.
local ACCEPTED = {
  { "local s = 'v' .. v" },
  { "v = v + name:len() + string.byte('a')", "local name = 'x'" },
  { "for _, x in pairs(list) do v = v + x end" },
  { "v = v + next(list)" },
  { "local t = { v + 1 }; v = t[1]" },
  { "local t = {}; v = #t" },
  { "v = f(v + 1)", "local function f(...) return ... end" },
  { "v = select(2, v, v + 1)" },
  { "if a ~= list then v = 0 end", "local a = setmetatable({}, { __eq = rawequal })" },
  { "v = (v > 1 and math.floor or math.ceil)(v / 4)" },
  { "v = (v > 1 and a or b)[1]", "local a, b = gpu.array({ 5 }, 'int32'), gpu.array({ 7 }, 'int32')" },
  { "v = (v > 1 and list or other)[1]", "local other = { 3 }" },
  { "v = settings[v > 1 and 'a' or 'b']", "local settings = { a = 5, b = 7 }" },
}

describe("a kernel gives Lua's answer for #hosts", function()
  for _, case in ipairs(ACCEPTED) do
    it(case[1], function()
      local kernel = kernel_of(case[1], case[2])
      assert.same({ kernel(1), kernel(2) }, gpu.run_on_gpu({ 1, 2 }, kernel))
    end)
  end
end)

describe("code that is ruled out #hosts", function()
  local function guarded(condition, setting)
    return gpu.run_on_gpu({}, kernel_of(("if %s then v = os.time() end"):format(condition), setting))
  end

  it("by a string or a captured nil is not refused, until that changes", function()
    assert.same({}, guarded("mode == 'clock'", "local mode = 'plain'"))
    assert.same({}, guarded("settings.clock", "local settings = {}"))
    fails("case:3:", guarded, "mode == 'clock'", "local mode = 'clock'")
    fails("case:3:", guarded, "settings.clock", "local settings = { clock = 1 }")
  end)

  it("by a captured boolean is not refused, until that changes", function()
    assert.same({}, guarded("not quiet", "local quiet = true"))
    local settings = { verbose = false }
    local source = "local settings = ... return function(v) if settings.verbose then io.write(v) end return v end"
    local kernel = host.evaluate(source, "case", settings)
    assert.same({ 1 }, gpu.run_on_gpu({ 1 }, kernel))
    settings.verbose = true
    fails("case:1:", gpu.run_on_gpu, { 1 }, kernel)
  end)
end)
