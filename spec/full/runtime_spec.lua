local child = require("spec.support.child")
local gpu = require("gpu")

describe("an array of more than 2^31 elements #heavy #backends", function()
  it("is right at both ends, through a strided view too", function()
    local count = 2 ^ 31 + 6
    local a = gpu.zeros(count, "uint8")
    a[1], a[count] = 3, 4
    a[{ { 2, -2, 2 } }]:fill(9)
    assert.same({ 3, 9, 0 }, a[{ { 1, 3 } }]:totable())
    assert.same({ 4, 0, 9, 0 }, a[{ { -1, -4, -1 } }]:clone():totable())
    a:free()
    gpu.device():trim()
  end)
end)

describe("long runs #backends", function()
  it("of 5,000 steps on 16 MB arrays stay under 128 MB without collectgarbage #heavy", function()
    local source = [[
      local gpu = require("gpu")
      local u = gpu.zeros({ 2048, 2048 }, "float32")
      for _ = 1, 5000 do u = gpu.run_on_gpu(u, function(v) return v + 1 end) end
      local stats = gpu.stats()
      print(u[2048][2048] == 5000, stats.bytes_peak <= 128e6, stats.compiles + stats.disk_hits, stats.bytes_downloaded)
    ]]
    assert.equal("true\ttrue\t1\t0\n", child.output(child.run(source)))
  end)

  it("of a million launches with no read keep host memory flat", function()
    local source = [[
      local gpu = require("gpu")
      local a = gpu.zeros(8, "float32")
      local function kilobytes_after(launches)
        for _ = 1, launches do a = a:map(function(v) return v + 1 end) end
        return tonumber(io.open("/proc/self/status"):read("*a"):match("VmRSS:%s*(%d+)"))
      end
      local warm = kilobytes_after(200000)
      print(kilobytes_after(800000) - warm < 20000, a[8] == 1000000)
    ]]
    assert.equal("true\ttrue\n", child.output(child.run(source)))
  end)
end)

describe("two devices #backends", function()
  it("exchange arrays with a:to, and refuse to mix them", function()
    local source = [[
      local gpu = require("gpu")
      local one, other = gpu.devices()[1], assert(gpu.devices()[2], "this needs PoCL, or two devices")
      local a = gpu.frombytes(("abcdefg"):rep(3e6), { 3e6, 7 }, { dtype = "uint8", device = one }):transpose()
      local moved = a:to(other)
      print(moved.device == other, moved:tobytes() == a:tobytes(), gpu.device() == one)
      local function names_both(_, message) return message:find(one.id .. ".*" .. other.id) ~= nil end
      print(names_both(pcall(moved.assign, moved, a)))
      print(names_both(pcall(gpu.stack, { a, moved })))
    ]]
    local output = child.output(child.run(source, child.SEVERAL_DEVICES))
    assert.equal("true\ttrue\ttrue\ntrue\ntrue\n", output)
  end)
end)
