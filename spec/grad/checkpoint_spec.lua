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

  it("keeps the arrays that a cooperative kernel or a filter captures", function()
    local counts, limit = gpu.array({ 1, 2 }), gpu.array({ 2 })
    local count = gpu.kernel(function()
      local i = gpu.global_id(1)
      counts[i] = counts[i] + 1
    end)
    local step = gpu.checkpoint(function(x)
      count:launch({ grid = 1, block = 2 })
      return x * counts
        :filter(function(v)
          return v > limit[1]
        end)
        :sum()
    end)
    local value, slope = gpu.grad(function(x)
      x = step(step(x))
      limit:fill(9)
      return x
    end)(1)
    assert.same({ 21, 21, { 3, 4 } }, { value, slope, counts:totable() })
  end)

  it("raises if a second run takes another operator, matrix, factor or file", function()
    local function scaled(k)
      return gpu.with_gradient(function(x)
        return x * k
      end, function(g)
        return g * k
      end)
    end
    local matrices = { gpu.sparse({ 1, 1 }, { 1 }, { 1 }, { 2 }), gpu.sparse({ 1, 1 }, { 1 }, { 1 }, { 3 }) }
    local stem = os.tmpname()
    local paths = { stem .. "1.npy", stem .. "2.npy" }
    finally(function()
      for _, path in ipairs({ stem, paths[1], paths[2] }) do
        os.remove(path)
      end
    end)
    for run, path in ipairs(paths) do
      gpu.save(path, gpu.array({ run }))
    end
    for _, choose in ipairs({
      function(x, run)
        return run == 1 and x[1] + 2 or x[1] * 2
      end,
      function(x, run)
        return matrices[run]:matmul(x)
      end,
      function(x, run)
        return scaled(run)(x)
      end,
      function(x, run)
        return x * gpu.load(paths[run])
      end,
    }) do
      -- No checkpoint can set a coroutine back.
      local next_run = coroutine.wrap(function()
        coroutine.yield(1)
        return 2
      end)
      local step = gpu.checkpoint(function(x)
        return choose(x, next_run())
      end)
      fails("did something else when it ran again", gpu.grad(step), gpu.ones(1))
    end
  end)

  it("lets the last digits of a tracked number differ in the second run #long #native", function()
    local total = gpu.zeros(1)
    local step = gpu.checkpoint(function(x)
      gpu.each(200000, function(i)
        total[1] = total[1] + x[1] / i
      end)
      local sum = total[1]
      return gpu.generate(1, function()
        return sum
      end)[1] * sum
    end)
    local value, slope = gpu.grad(step)(gpu.ones(1))
    assert.near(2 * value, slope[1], 1e-6)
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
