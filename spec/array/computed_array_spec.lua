-- Constructors and conversions that run a translated kernel.
local child = require("spec.support.child")
local gpu = require("gpu")
local fails = require("spec.support.fails")

local function mean_and_variance(array)
  local sum, squares = 0, 0
  for _, value in ipairs(array:totable()) do
    sum, squares = sum + value, squares + value * value
  end
  return sum / #array, squares / #array - (sum / #array) ^ 2
end

describe("long sequences", function()
  it("are computed on the device", function()
    local before = gpu.stats().bytes_uploaded
    local range, spaced = gpu.range(10, 300010, 3, "int32"), gpu.linspace(-1, 1, 131073, "float32")
    assert.equal(before, gpu.stats().bytes_uploaded)
    assert.same({ 100001, 10, 13, 300010 }, { #range, range[1], range[2], range[100001] })
    assert.same({ -1, 0, 0.5, 1 }, { spaced[1], spaced[65537], spaced[98305], spaced[131073] })
  end)
end)

describe("random arrays #backends", function()
  it("follow the host's generator until gpu.seed, and only that seed afterwards", function()
    local source = [[
      local gpu = require("gpu")
      local function draw(host_seed)
        math.randomseed(host_seed)
        local first = gpu.rand(4):tobytes()
        assert(first ~= gpu.rand(4):tobytes())
        return first
      end
      print(draw(1) == draw(1), draw(1) ~= draw(2))
      gpu.seed(3)
      local seeded, next_on_host = draw(1), math.random()
      gpu.seed(3)
      print(seeded == draw(2))
      math.randomseed(1)
      print(math.random() == next_on_host)
    ]]
    assert.equal("true\ttrue\ntrue\ntrue\n", child.output(child.run(source)))
  end)

  it("are uniform, differ from call to call, and repeat after gpu.seed", function()
    gpu.seed(5)
    local first, second = gpu.rand(20000), gpu.rand(20000)
    gpu.seed(5)
    assert.is_true(first:tobytes() == gpu.rand(20000):tobytes())
    assert.is_true(first:tobytes() ~= second:tobytes())
    local mean, variance = mean_and_variance(first)
    assert.near(1 / 2, mean, 0.01)
    assert.near(1 / 12, variance, 0.003)
    fails("gives floats, not int32", gpu.rand, 3, "int32")
  end)

  it("are normal from gpu.randn", function()
    gpu.seed(6)
    local mean, variance = mean_and_variance(gpu.randn(20000, "float32"))
    assert.near(0, mean, 0.03)
    assert.near(1, variance, 0.05)
  end)
end)

describe("changing the dtype", function()
  it("truncates and wraps in astype, which always copies", function()
    local a = gpu.array({ 1.9, -1.9, 300, 0 / 0 }, "float32")
    assert.same({ 1, 255, 44, 0 }, a:astype("uint8"):totable())
    a:astype("float32"):fill(0)
    assert.equal(300, a[3])
    fails("unknown dtype", a.astype, a, "byte")
  end)

  it("checks that each value fits in assign", function()
    local target = gpu.zeros({ 2, 2 }, "uint8")
    assert.same({ { 1, 2 }, { 1, 2 } }, target:assign(gpu.array({ 1, 2 }, "float32")):totable())
    fails("256", function()
      return target:assign(gpu.array({ 1, 256 }, "float32")):totable()
    end)
  end)

  it("gives the widest float when arrays are joined", function()
    local joined = gpu.concat({ gpu.array({ 3 }, "uint8"), gpu.array({ 0.5 }, "float32") })
    assert.same({ "float32", { 3, 0.5 } }, { joined.dtype, joined:totable() })
  end)
end)
