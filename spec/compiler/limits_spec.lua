-- The limits of docs/limits.md. Those of the compiler are tried in a child with little memory, stack and processor
-- time, where work that got out of hand would end in a signal or another message.
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")
local lines = require("spec.support.compiler.numbered_lines")

-- AddressSanitizer reserves terabytes of addresses, and makes every frame larger.
local CAPS = os.getenv("ASAN_OPTIONS") and "ulimit -t 120" or "ulimit -v 1000000 && ulimit -s 512 && ulimit -t 60"

local TRANSLATE = [[
  local gpu = require("gpu")
  local kernel = assert(loadfile("case"))(gpu)
  local ok, message = pcall(gpu.translate, kernel, { args = { "int32" } })
  io.write(ok and "translated" or message)
]]

-- What comes of translating the function that `source` returns. That opens no device, whose driver would not fit.
local function outcome_of(source)
  return files.with_folder(function(folder)
    files.write(folder .. "/case", source)
    files.write(folder .. "/main.lua", TRANSLATE)
    return child.output(child.shell(("%s && exec %s main.lua"):format(CAPS, host.name), { folder = folder }))
  end)
end

local function chain(levels, body, last)
  return ([[
    local function f(x) %s return x end
    for _ = 1, %d do local g = f f = function(x) %s end end
    return f]]):format(last or "", levels, body)
end

local function summing(count, setup, statement)
  return "local t = {}\n" .. lines(count, setup) .. "return function(x)\n" .. lines(count, statement) .. "return x end"
end

local function nested_table(depth)
  return ("local t = %s1%s return function(x) return t%s end"):format(
    ("{"):rep(depth),
    ("}"):rep(depth),
    ("[x]"):rep(depth)
  )
end

local function results(count)
  return "return function(x) return x" .. (", x"):rep(count - 1) .. " end"
end

local TWICE, ONCE = "return g(x) + g(x + 1)", "if x > 0 then x = g(x - 1) end return x"

describe("the compiler #nodevice", function()
  local cases = {
    {
      "helpers that each call the next twice",
      within = chain(12, TWICE),
      beyond = chain(60, TWICE),
      "it inlines over 50000 calls; use loops",
    },
    {
      "helpers that call each other in branches",
      within = chain(45, ONCE),
      beyond = chain(100000, ONCE),
      "or that goes this deep",
    },
    {
      "captured values",
      within = summing(3990, "t.n# = 'on'", "if t.n# == 'on' then x = x + 1 end"),
      beyond = summing(4001, "t.n# = 'on'", "if t.n# == 'on' then x = x + 1 end"),
      "more than 4000 captured values; put them in a list",
    },
    {
      "captured lists",
      within = summing(20, "t.n# = {#}", "x = t.n#[x]"),
      beyond = summing(127, "t.n# = {#}", "x = t.n#[x]"),
      "arrays and captured tables, and can have at most",
    },
    { "nested tables", within = nested_table(8), beyond = nested_table(9), "cannot make a plain array" },
    { "results", within = results(32), beyond = results(33), "can return at most 32 values" },
  }
  for _, case in ipairs(cases) do
    it("takes many " .. case[1] .. ", and refuses too many with a position", function()
      assert.equal("translated", outcome_of(case.within))
      local message = outcome_of(case.beyond)
      assert.matches("^case:%d+: ", message)
      assert.matches(case[2], message, 1, true)
    end)
  end

  it("refuses large helpers that multiply, before memory runs out", function()
    local source = chain(14, "return g(g(x))", lines(500, "x = x * x + #"))
    assert.matches("the function is too large", outcome_of(source))
  end)

  it("refuses a path round a table that holds itself", function()
    local source = "local t = {} t.t = t return function(x) local p = t\n"
      .. lines(5000, "p = p.t")
      .. "return p and x end"
    assert.matches("^case:%d+: ", outcome_of(source))
  end)

  it("does not recurse along the conditions that it hoists out of a loop", function()
    local source = "local t = {1} local function add(x, k)\n"
      .. lines(8000, "x = x + t[k + #]")
      .. "return x end return function(x) for k = 1, 100 do x = add(x, k) end return x end"
    assert.equal("translated", outcome_of(source))
  end)
end)

describe("an array", function()
  it("has up to 8 dimensions", function()
    assert.equal(8, #gpu.empty({ 1, 1, 1, 1, 1, 1, 1, 2 }).shape)
    local shape = { 1, 1, 1, 1, 1, 1, 1, 1, 2 }
    fails("1 to 8 sizes", gpu.empty, shape)
    fails("1 to 8 sizes", gpu.generate, shape, math.abs)
    fails("nested more than 8 deep", gpu.array, host.evaluate("return " .. ("{"):rep(9) .. "1" .. ("}"):rep(9)))
  end)

  it("is refused by its size alone, whether or not the product overflows", function()
    fails("at most 2^56 elements", gpu.empty, { 2 ^ 28, 2 ^ 28 + 1 })
    fails("at most 2^56 elements", gpu.empty, { 2 ^ 32, 2 ^ 32, 2 ^ 32 })
    fails("at most 2^56 elements", gpu.each, { 2 ^ 32, 2 ^ 32 }, function() end)
    fails("out of device memory", gpu.empty, { 2 ^ 28, 2 ^ 28 })
  end)
end)
