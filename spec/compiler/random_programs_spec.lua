local check_of = require("spec.support.fuzz.suite")
local compare = require("spec.support.fuzz.compare")
local gpu = require("gpu")
local kinds = require("spec.support.fuzz.kinds")
local program = require("spec.support.fuzz.program")
local race_oracle = require("spec.support.fuzz.race_oracle")
local reduce = require("spec.support.fuzz.reduce")
local reference = require("spec.support.fuzz.reference")
local seeds = require("spec.support.seeds")
local sorted_keys = require("spec.support.sorted_keys")

local COUNTS = { elementwise = 28, patterns = 8 }

for _, kind in ipairs(sorted_keys(kinds)) do
  describe(("a random program agrees with its oracle: %s #schedules #hosts #doubles"):format(kind), function()
    seeds.define_few(it, COUNTS[kind] or 4, check_of(kind))
  end)
end

describe("the generator of random programs", function()
  it("gives the same program for the same seed #nodevice", function()
    assert.equal(program.generate(5), (program.generate(5)))
    assert.not_equal(program.generate(5), (program.generate(6)))
  end)

  for _, name in ipairs({ "generate", "generate_cooperative" }) do
    it(
      "keeps every expression within its kind and bound, and raises only on purpose: " .. name .. " #nodevice",
      function()
        local raising = 0
        for seed = 1, 100 do
          local source, may_raise = program[name](seed, true)
          local outcome = reference.run(source, 1)
          assert.is_nil(outcome.misjudged, "seed " .. seed)
          assert(may_raise or not outcome.failures, "seed " .. seed .. " raises")
          raising = raising + (outcome.failures and 1 or 0)
        end
        assert.is_true(raising >= 3 and raising <= 30)
      end
    )
  end

  -- The reference has no gpu.sync, which lets a program behave differently on the device.
  local function kind_of_mismatch(body)
    local source = "local gpu = ...\nlocal device = gpu.sync ~= nil\nreturn gpu.generate({20}, function(i)\n%s\nend)\n"
    local mismatch = compare.mismatch(gpu, source:format(body))
    return mismatch and mismatch.kind
  end

  it("notices each way of disagreeing #doubles", function()
    assert.equal("wrong value", kind_of_mismatch("return device and i == 19 and 1 + 2 ^ -52 or 1.0"))
    assert.equal("needless error", kind_of_mismatch("assert(not device or i < 20, 'no') return i"))
    assert.equal("missed error", kind_of_mismatch("assert(device or i < 20, 'no') return i"))
    assert.equal("misplaced error", kind_of_mismatch("assert(device, 'no')\nassert(i < 20, 'no') return i"))
  end)

  it("notices a race that passes, and one that is made up #doubles", function()
    local function kind_of_race(statement)
      local source = "local gpu = ...\nlocal device, a = gpu.sync ~= nil, gpu.full(9, 1, 'float64')\n"
        .. ("gpu.each(8, function(i)\n%s\nend)\nreturn a\n"):format(statement)
      return compare.mismatch(gpu, source, race_oracle).kind
    end
    assert.equal("missed race", kind_of_race("a[i] = 2 * a[device and i or i + 1]"))
    assert.equal("false race", kind_of_race("a[i] = 2 * a[device and i + 1 or i]"))
  end)

  it("shrinks a program to what shows a fault #nodevice", function()
    local function still_runs(source)
      return source:find("local function kernel", 1, true) and pcall(reference.run, source, 3)
    end
    local source = program.generate(1)
    local reduced = reduce(source, still_runs)
    assert.is_true(still_runs(reduced))
    assert.is_true(#reduced < #source / 2)
  end)
end)
