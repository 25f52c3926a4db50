-- What the runtime does with a kernel's failure. One kernel serves all of these.
local child = require("spec.support.child")
local gpu = require("gpu")
local host = require("spec.support.host")
local process = require("spec.support.process")
local fails = require("spec.support.fails")

local HALVE = [[
return function(v)
  assert(v >= 0, "negative")
  return v * 0.5
end]]
local halve = host.evaluate(HALVE, "halve.lua")

local function good()
  return gpu.array({ { 2, 4, 6 }, { 8, 10, 12 } }, "float32")
end

local function bad()
  return gpu.array({ { 2, 4, 6 }, { 8, 10, -1 } }, "float32")
end

local HALVES = { { 1, 2, 3 }, { 4, 5, 6 } }

describe("a failed kernel #backends", function()
  it("is reported once, by the next call that waits, with its line and element", function()
    bad():map(halve)
    assert.matches("^halve%.lua:2: negative at element %[2%]%[3%]$", fails("negative", gpu.sync))
    gpu.sync()
    local unrelated = good()
    bad():map(halve)
    fails("negative", unrelated.totable, unrelated)
    assert.same(HALVES, unrelated:map(halve):totable())
  end)

  it("spoils what it and the work behind it wrote, and nothing else", function()
    local input, earlier, filled = bad(), good():map(halve), good()
    local failed = input:map(halve)
    local uploaded = good()
    local spoiled = { failed, failed[1], uploaded:map(halve), uploaded:clone(), filled:fill(1) }
    fails("negative", gpu.sync)
    for _, array in ipairs(spoiled) do
      fails("spoiled", array.totable, array)
      fails("spoiled", array.clone, array)
    end
    fails("spoiled", failed.map, failed, halve)
    assert.same({ HALVES, -1, 12 }, { earlier:totable(), input[2][3], uploaded[2][3] })
  end)

  it("leaves arrays that only a full overwrite mends", function()
    local a, b, c = bad():map(halve), bad():map(halve), bad():map(halve)
    fails("negative", gpu.sync)
    a[1]:fill(0)
    a[2][1] = 0
    fails("spoiled", a.totable, a)
    assert.equal(7, a:fill(7)[1][1])
    assert.same(HALVES, b:assign(HALVES):totable())
    assert.same(HALVES, good():map(halve, { out = c }):totable())
  end)

  it("is kept, however much is queued behind it", function()
    local input, out = good(), good()
    bad():map(halve)
    for _ = 1, 2500 do
      input:map(halve, { out = out })
    end
    fails("negative at element [2][3]", gpu.sync)
    fails("spoiled", out.totable, out)
  end)

  local UNCOLLECTED = ('require("gpu").full({ 2, 3 }, -1, "float32"):map(load(%q, "=halve.lua")()) '):format(HALVE)
  local REPORT = "^lua%-gpu: uncollected error: halve%.lua:2: negative at element [^\n]*\n$"

  for ending, status in pairs({ [""] = 1, ["os.exit(0)"] = 1, ["os.exit(true, true)"] = 1, ["os.exit(3)"] = 3 }) do
    local tag = status ~= 1 and " #posix" or ""
    it(("is printed, and fails the interpreter, if nothing collects it before '%s'"):format(ending) .. tag, function()
      local result = child.run(UNCOLLECTED .. 'io.write("written") ' .. ending)
      assert.same({ status, "written" }, { result.status, result.stdout })
      assert.matches(REPORT, result.stderr)
    end)
  end

  it("is printed, and leaves the status alone, in a program that embeds Lua #posix", function()
    local result = process.run_embedded(1, 1, UNCOLLECTED)
    assert.equal(0, result.status)
    assert.matches(REPORT, result.stderr)
  end)
end)

describe("a launch #backends", function()
  it("outlives its input, and leaves earlier results alone", function()
    local first = gpu.run_on_gpu(good(), halve)
    host.collect()
    gpu.run_on_gpu(gpu.ones({ 2, 3 }, "float32"), halve)
    assert.same(HALVES, first:totable())
  end)

  it("does not depend on the locale's decimal point #posix", function()
    local source = 'print(require("gpu").run_on_gpu({ 4 }, function(x) return x * 0.75 end)[1] == 3)'
    assert.equal("true\n", child.output(process.run_with_decimal_comma(source)))
  end)
end)
