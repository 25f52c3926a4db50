-- Lua's collector cannot see device memory, so the module runs it. Each script here has a heap of its own.
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

-- Makes `count` arrays of 2 MB in turn beside a heap of some 15 MB, and gives the device's counters.
local function after_dropping(count, setup)
  local output = child.output(child.run(([[
    local gpu = require("gpu")
    local world = {}
    for i = 1, 200000 do world[i] = { i } end
    %s
    collectgarbage()
    collectgarbage("stop")
    local u
    for _ = 1, %d do u = gpu.empty(2e6, "uint8") end
    local stats = gpu.stats()
    print(stats.collections, stats.collector_steps, stats.bytes_peak, collectgarbage("isrunning"), #world, #u)
  ]]):format(setup or "", count)))
  local collections, steps, peak, is_running = output:match("(%d+)\t(%d+)\t(%d+)\t(%a+)")
  assert.equal("false", is_running)
  return { collections = tonumber(collections), steps = tonumber(steps), peak = tonumber(peak) }
end

describe("dropped arrays beside a large heap #hosts", function()
  for _, mode in ipairs(host.is_jit and { "incremental" } or { "incremental", "generational" }) do
    it("are collected in short steps by the " .. mode .. " collector, which stays stopped", function()
      local stats = after_dropping(1500, not host.is_jit and ("collectgarbage(%q)"):format(mode) or nil)
      assert.is_true(stats.steps > 0)
      -- A machine that is busy gets less done in each step, and may need a full collection now and then.
      assert.is_true(stats.collections <= 3)
      assert.is_true(stats.peak < 1.3e9)
    end)
  end

  it("are left alone after gpu.auto_collect(false)", function()
    local stats = after_dropping(100, "assert(gpu.auto_collect() and not gpu.auto_collect(false))")
    assert.same({ 0, 0 }, { stats.collections, stats.steps })
    assert.is_true(stats.peak >= 200e6)
  end)

  it("are collected even then, once memory runs out", function()
    local stats = after_dropping(100, "gpu.auto_collect(false); gpu.device():limit(50e6)")
    assert.equal(0, stats.steps)
    assert.is_true(stats.collections >= 3 and stats.collections <= 5)
  end)

  it("take true or false", function()
    fails("true or false", gpu.auto_collect, "off")
    assert.is_true(gpu.auto_collect())
  end)
end)
