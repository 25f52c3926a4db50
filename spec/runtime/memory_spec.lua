local child = require("spec.support.child")
local gpu = require("gpu")
local host = require("spec.support.host")
local fails = require("spec.support.fails")

local MB = 1000000

local function bytes(count)
  return gpu.empty(count, "uint8")
end

local function held()
  local stats = gpu.stats()
  return stats.bytes_live + stats.bytes_idle
end

describe("the pool #backends", function()
  before_each(function()
    host.collect()
    gpu.device():trim()
  end)

  after_each(function()
    gpu.device():limit(math.huge)
  end)

  it("reuses a released block for a similar size, and gives it back on trim", function()
    local before = gpu.stats()
    bytes(100000):free()
    bytes(99000):free()
    local after = gpu.stats()
    assert.same({ 1, 1 }, { after.allocations - before.allocations, after.reuses - before.reuses })
    assert.is_true(after.bytes_idle >= 100000 and after.bytes_idle <= 112500)
    gpu.device():trim()
    assert.equal(0, gpu.stats().bytes_idle)
  end)

  it("counts the bytes of arrays that cross the bus", function()
    local before = gpu.stats()
    gpu.array({ 1, 2, 3 }, "int16"):clone()[{ { 1, 2 } }]:totable()
    local after = gpu.stats()
    assert.same(
      { 6, 4 },
      { after.bytes_uploaded - before.bytes_uploaded, after.bytes_downloaded - before.bytes_downloaded }
    )
  end)

  -- The heap of the specs is large enough to be collected in steps, as in collection_spec.lua.
  it("collects dropped arrays unasked, and leaves a stopped collector stopped", function()
    local output = child.output(child.run([[
      local gpu = require("gpu")
      collectgarbage("stop")
      for _ = 1, 200 do
        gpu.empty(16e6, "uint8")
      end
      print(gpu.stats().bytes_peak <= 128e6, collectgarbage("isrunning"))
    ]]))
    assert.equal("true\tfalse\n", output)
  end)

  it("collects, and does not grow, when a settled loop's collector is late", function()
    local output = child.output(child.run([[
      local gpu = require("gpu")
      collectgarbage("stop")
      local function drop(count)
        for _ = 1, count do
          gpu.empty(2 ^ 15, "uint8")
        end
      end
      for _ = 1, 2 do
        drop(100)
        collectgarbage()
        collectgarbage("stop")
      end
      local before = gpu.stats().allocations
      drop(1000)
      io.write(gpu.stats().allocations - before)
    ]]))
    assert.equal("0", output)
  end)

  it("does not pile up sizes that are no longer asked for", function()
    for size = 1, 60 do
      bytes(size * MB):free()
    end
    assert.is_true(held() < 400 * MB, held())
  end)

  it("makes room under a limit by collecting and trimming", function()
    gpu.device():limit(100 * MB)
    assert.equal(100 * MB, gpu.device():limit())
    bytes(60 * MB)
    local large = bytes(90 * MB)
    local rest = bytes(10 * MB)
    fails("under a limit of 100000000", bytes, 1)
    assert.equal(100 * MB, #large + #rest)
    large:free()
    assert.same({ 1 }, gpu.ones(1):totable())
  end)

  it("sheds memory when the limit is lowered", function()
    local live = bytes(2 * MB)
    bytes(3 * MB):free()
    gpu.device():limit(MB)
    assert.equal(0, gpu.stats().bytes_idle)
    live:free()
    assert.equal(0, held())
    fails("must not be negative", gpu.device().limit, gpu.device(), -1)
  end)

  it("takes its first limit from LUA_GPU_MEMORY_LIMIT", function()
    local source = 'print(require("gpu").device():limit())'
    assert.equal("5000\n", child.output(child.run(source, { env = { LUA_GPU_MEMORY_LIMIT = "5000" } })))
    local result = child.run(source, { env = { LUA_GPU_MEMORY_LIMIT = "5 GB" } })
    assert.matches("must be a number of bytes, not '5 GB'", result.stderr, 1, true)
  end)
end)

describe("queued work #backends", function()
  it("keeps its order over more writes than the queue holds", function()
    local a, expected = gpu.zeros(3000, "int32"), {}
    for i = 1, 3000 do
      a[i], expected[i] = i, i
    end
    assert.same(expected, a:totable())
  end)

  it("is not disturbed when its input is freed and the memory used again", function()
    local source = gpu.full({ 300, 300 }, 3, "int32")
    local copy = source:transpose():clone()
    source:free()
    gpu.zeros({ 300, 300 }, "int32")
    assert.is_true(copy:tobytes() == gpu.full({ 300, 300 }, 3, "int32"):tobytes())
  end)
end)
