-- The kernels of one operation build at the same time.
local child = require("spec.support.child")
local watched_compiler = require("spec.support.compiler.watched_compiler")

-- A scan of `a` takes three kernels or more.
local PRELUDE = [[
local ones = {}
for i = 1, 10000 do ones[i] = 1 end
local a = gpu.array(ones, "float32")
-- Runs `action` inside an operation.
local function inside(action)
  local is_first = true
  return gpu.cg(function(u)
    if is_first then is_first = false; action() end
    return u
  end, { 1, 2 })
end
]]

local function run(source, forks)
  return watched_compiler.run(PRELUDE .. source, forks)
end

describe("the kernels of one operation #nodevice", function()
  it("build side by side, on no more than the cores", function()
    local result = run([[
      local cores = require("gpu.core").capacity(gpu.device()).units
      wish(cores > 1 and "meet" or "")
      local sums
      local report = gpu.profile(function() sums = a:cumsum() end)
      local built, launched = 0, 0
      for _, row in ipairs(report.lines) do built = built + (row.cost == "compile" and row.calls or 0) end
      for _, row in ipairs(report.kernels) do launched = launched + row.calls end
      print(cores, gpu.stats().compiles, built, gpu.stats().launches, launched, sums[9999] == 9999)
    ]])
    local cores, rest = child.output(result):match("^(%d+)\t(.*)\n$")
    assert.equal("3\t3\t3\t3\ttrue", rest)
    assert.equal(math.min(tonumber(cores), 2), math.min(result.most, 2))
    assert.is_true(result.most <= tonumber(cores))
  end)

  it("raise a build's error at the call, leave older arrays as they were, and build at the next call", function()
    local output = child.output(run([[
      local target = gpu.array({ 1, 2, 3 }, "float32")
      wish("fail")
      print(select(2, pcall(function() a:cumsum() end)))
      print(select(2, pcall(function() target:scatter({ 2 }, { 7 }) end)))
      print(target:totable()[2] == 2)
      wish("")
      print(a:cumsum()[10000] == 10000, target:scatter({ 2 }, { 7 })[2] == 7)
    ]]))
    assert.equal(2, select(2, output:gsub("snippet.lua:%d+: the C compiler [^\n]*\nnot today", "")), output)
    assert.matches("\ntrue\ntrue\ttrue\n$", output)
  end)

  it("leave no table behind that a dropped launch was to make", function()
    -- A transform of a prime length keeps the transform of its chirp.
    local result = run([[
      local signal = a[{ { 1, 1009 } }]
      wish("fail")
      print((pcall(gpu.fft, signal)))
      wish("")
      print(math.abs(gpu.fft(signal)[1] - 1009) < 0.1)
    ]])
    assert.equal("false\ntrue\n", child.output(result))
  end)

  it("still run when the operation goes on to fail for another reason", function()
    local result = run([[
      local sums
      print(select(2, pcall(inside, function() sums = a:cumsum(); error("stop", 0) end)), sums[10000] == 10000)
    ]])
    assert.matches("stop\ttrue\n$", child.output(result))
  end)

  it("keep their memory while the pool is trimmed", function()
    local result = run([[
      local sums
      inside(function() sums = a:cumsum(); gpu.device():trim() end)
      print(sums[10000] == 10000)
    ]])
    assert.equal("true\n", child.output(result))
  end)

  it("are dropped at Ctrl-C", function()
    local result = run([[
      wish("interrupt")
      print(select(2, pcall(function() a:cumsum() end)):match("interrupted!$"), a:cumsum()[10000] == 10000)
    ]])
    assert.equal("interrupted!\ttrue\n", child.output(result))
  end)

  it("let the process exit, or fork, while they build", function()
    local result = run("inside(function() a:cumsum(); os.exit(3) end)")
    assert.same({ 3, "" }, { result.status, result.stderr })
    local source = [[
      local sums
      inside(function() sums = a:cumsum(); native("continue_in_child") end)
      print(sums[10000] == 10000)
    ]]
    assert.equal("true\n", child.output(run(source, true)))
  end)
end)
