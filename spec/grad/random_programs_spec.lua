local check = require("spec.support.fuzz.suite")("gradients")
local compare = require("spec.support.fuzz.compare")
local dual = require("spec.support.fuzz.gradients.dual")
local generate = require("spec.support.fuzz.gradients.program")
local gpu = require("gpu")
local oracle = require("spec.support.fuzz.gradients.oracle")
local seeds = require("spec.support.seeds")

describe("the gradient of a random program agrees with dual numbers #schedules #hosts #doubles #costly", function()
  -- The first seeds of every kind are in spec/compiler/random_programs_spec.lua.
  seeds.define_few(it, 8, function(seed)
    check(100 + seed)
  end)
end)

describe("the oracle of gradients", function()
  -- The oracle has no gpu.sync, which lets a program behave differently on the device.
  local function program(loss)
    local source = "local gpu = ...\nlocal device = gpu.sync ~= nil\n"
      .. "return function(a, k)\n%s\nend, gpu.array({0.5, 1.5, 2.5}), 3\n"
    return source:format(loss)
  end

  it("gives the slopes that differences of its values do #nodevice", function()
    for seed = 1, 40 do
      -- Differences would see through gpu.constant.
      local source, h = generate(seed):gsub("gpu%.constant%((%a)%)", "%1"), 1e-7
      local outcome = oracle.run(source, 3)
      local function moved(by)
        return (
          oracle.differentiate(source, 3, function(path, number)
            return dual.new(number + by * outcome.direction[path], 0)
          end)
        )
      end
      local tolerance = 1e-5 * math.max(1, math.abs(outcome.slope))
      assert.near((moved(h) - moved(-h)) / (2 * h), outcome.slope, tolerance, "seed " .. seed)
    end
  end)

  it("turns down a program at a kink, or whose derivative rounding would decide #nodevice", function()
    local function reason(loss)
      return oracle.run(program(loss), 1).undefined
    end
    assert.is_nil(reason("return k > 2 and math.max(k, k) * a[1] or 0"))
    assert.matches("comparison", reason("return k > 2 * a[2] and k or 0"))
    assert.matches("extreme", reason("return math.abs(k - 3)"))
    assert.matches("whole", reason("return math.floor(k)"))
    assert.matches("not finite", reason("return math.sqrt(k - 3)"))
    assert.matches("ill conditioned", reason("return math.sin(1e5 * k)"))
  end)

  it("notices a small error in one entry of a gradient, and in the value #doubles", function()
    local function mismatch(term)
      return compare.mismatch(gpu, program("return a:sum() * k + (device and " .. term .. " or 0)"), oracle)
    end
    assert.is_nil(mismatch("0"))
    assert.equal("wrong value", mismatch("1e-7").kind)
    local found = mismatch("1e-8 * (a[2] - gpu.constant(a[2]))")
    assert.equal("wrong gradient", found.kind)
    assert.matches("the derivative by argument[1][2] is 3.00000000", found.detail, 1, true)
  end)
end)
