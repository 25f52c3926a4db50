local child = require("spec.support.child")
local differences = require("spec.support.differences")
local fails = require("spec.support.fails")
local gpu = require("gpu")

local check, math, sample = differences.check, math, differences.sample

describe("gpu.checkpoint #doubles", function()
  it("leaves a gradient as it was, also inside another", function()
    check(function(u, rate)
      local step = gpu.checkpoint(function(v, t)
        return (v * rate + t):sin(), v[1] * t
      end)
      local steps = gpu.checkpoint(function(v, first)
        local total = 0
        for t = first, first + 1 do
          local term
          v, term = step(v, t)
          total = total + term
        end
        return v * total
      end)
      return steps(steps(u, 1), 3)
    end, sample({ 3 }), 0.7)
  end)

  it("follows a function that changes arrays, upvalues and fields, and leaves those as the script did", function()
    local state, clock = {}, 0
    check(function(x, rate)
      state.now, state.next, clock = x, gpu.zeros(#x), 0
      local advance = gpu.checkpoint(function()
        for _ = 1, 3 do
          clock = clock + 0.5
          gpu.each(#x, function(i)
            state.next[i] = math.sin(state.now[i] * rate + clock) + (state.now[i + 1] or 0)
          end)
          state.now, state.next = state.next, state.now
        end
      end)
      for _ = 1, 3 do
        advance()
      end
      return state.now
    end, sample({ 4 }), 0.7)
    assert.equal(4.5, clock)
  end)

  it("draws the same random numbers again, with or without a seed", function()
    local result = child.run([[
      local gpu = require("gpu")
      local noisy = gpu.checkpoint(function(x) return x * gpu.rand(3) end)
      for _ = 1, 2 do
        local noise
        local _, slopes = gpu.grad(function(x)
          local y = noisy(noisy(x))
          noise = gpu.constant(y)
          return y:sum()
        end)(gpu.ones(3))
        print(slopes:allclose(noise))
        gpu.seed(1)
      end]])
    assert.equal("true\ntrue\n", child.output(result))
  end)

  it("does without the arguments that the script has freed", function()
    check(function(u)
      local step = gpu.checkpoint(u.sin)
      for _ = 1, 2 do
        local old = u
        u = step(old)
        old:free()
      end
      return u
    end, sample({ 3 }))
  end)

  it("raises if the function does something else the second time", function()
    for _, scale in ipairs({
      function(x, k)
        return x * k
      end,
      function(x, k)
        local factors = { k, k }
        return gpu.generate(2, function(i)
          return x[i] * factors[i]
        end)
      end,
    }) do
      local step = gpu.checkpoint(function(x)
        return scale(x, math.random()):sum()
      end)
      fails("did something else when it ran again", gpu.grad(step), gpu.ones(2))
    end
  end)

  it("fits 10,000 steps in the memory of 300 #long #native", function()
    local function peak(call)
      return tonumber(child.output(child.run([[
        local gpu = require("gpu")
        local function advance(u, rate, steps)
          for _ = 1, steps do
            u = gpu.run_on_gpu(u, function(v, i) return v + rate * ((u[i - 1] or 0) + (u[i + 1] or 0) - 2 * v) end)
          end
          return u
        end
        local function checkpointed(u, rate)
          for _ = 1, 100 do u = gpu.checkpoint(advance)(u, rate, 100) end
          return u
        end
        gpu.grad(function(u, rate) return ]] .. call .. [[:sum() end)(gpu.ones(16384, "float32"), 0.2)
        print(gpu.stats().bytes_peak)]])))
    end
    local many, few = peak("checkpointed(u, rate)"), peak("advance(u, rate, 300)")
    assert.is_true(many < few, ("%d against %d"):format(many, few))
  end)
end)
