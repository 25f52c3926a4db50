-- Gradients through a script's own functions, against central differences.
local differences = require("spec.support.differences")
local fails = require("spec.support.fails")
local gm = require("gpu.math")
local gpu = require("gpu")

local check, sample = differences.check, differences.sample
local ipairs, math = ipairs, math

describe("the gradient of a function #doubles #schedules", function()
  it("goes through every math function", function()
    check(function(x, k)
      return x:map(function(v)
        local u = v / 2
        local whole, part = math.modf(3 * v)
        local trig = math.sin(v) * math.cos(k * v) + math.tan(u) + math.asin(u) * math.acos(u) + math.atan(v)
        local powers = v ^ k + k ^ v + v ^ 3 + math.sqrt(v) / math.exp(v) + math.log(v) + math.log(v + 1, k)
        local pieces = math.abs(v - 1) + math.max(v, 1) * math.min(v, k - 1) + v % (k / 7) + math.fmod(v, 0.3)
        return trig + powers + pieces + part * whole + gpu.erf(v) + gpu.log1p(v) * gpu.expm1(-v)
      end)
    end, sample({ 7 }), 2)
  end)

  it("goes to operands that are broadcast, numbers or tables, and from each result", function()
    check(function(m, row, k, list)
      return gpu.map(function(a, b, c, d)
        return a * b * c, a > 1 and b * d or c, a < 1
      end, m, row, k, list)
    end, sample({ 4, 3 }), sample({ 3 }, 2), 3, { 1, 2.5, 3 })
  end)

  it("gives tables for a table", function()
    check(function(t, k)
      local r = gpu.run_on_gpu(t, function(v, i, j)
        return v * v * k + i * j
      end)
      return r[1][2] * r[2][1]
    end, { { 1, 2 }, { 3, 4 } }, 0.5)
  end)

  it("goes to the fields and the elements of captured tables", function()
    check(function(model, which)
      local at = gpu.constant(which) > 0 and 2 or 1
      return gpu.generate(5, function(i)
        local total = model.taps[at] * model.scale
        for _, body in ipairs(model.bodies) do
          total = total * body.mass + model.taps[i % 3 + 1] * body.at.x
        end
        return total
      end)
    end, {
      scale = 2,
      taps = { 1, 0.5, 3 },
      bodies = { { mass = 1, at = gm.vec2(1, 2) }, { mass = 0.7, at = gm.vec2(3, 4) } },
    }, 1)
  end)

  it("takes nothing from a branch that is not taken, or from a result that goes unused", function()
    local _, slopes = gpu.grad(function(x)
      local guarded, bare = x:map(function(v)
        local root = math.sqrt(v)
        if v > 0 then
          return root + math.log(v), root
        end
        return 3 * v, root
      end)
      return guarded:sum() + gpu.where(x:gt(0), bare, 0):sum()
    end)(gpu.array({ -4, 0, 4 }))
    assert.same({ 3, 3, 0.75 }, slopes:totable())
  end)

  it("follows objects, closures and returned lists", function()
    check(function(points, turn)
      return gpu.generate(3, function(i)
        local p = gm.vec2(points[i][1], points[i][2])
        local function spin(v)
          return gm.mat2(math.cos(turn), -math.sin(turn), math.sin(turn), math.cos(turn)) * v
        end
        local q = spin(p):normalize() * p:length() ^ 2
        return { q.x, q.y }
      end)
    end, sample({ 3, 2 }), 0.3)
  end)

  it("draws the same random numbers on the way back", function()
    local noise
    local _, slopes = gpu.grad(function(x)
      local y = x:map(function(v)
        return v * math.random()
      end)
      noise = gpu.constant(y)
      return y:sum()
    end)(gpu.ones(5))
    assert.same(noise:totable(), slopes:totable())
  end)
end)

describe("the gradient of a loop #doubles #schedules #costly", function()
  it("is right where the length is not a constant", function()
    local counts = gpu.array({ 0, 1, 3, 16, 17, 33, 256, 257, 5000 }, "int32")
    local _, slopes = gpu.grad(function(x)
      return gpu
        .generate(#x, function(i)
          local power = 1
          for _ = 1, counts[i] do
            power = power * x[i]
          end
          return power
        end)
        :sum()
    end)(gpu.full(#counts, 1.001))
    for i, count in ipairs(counts:totable()) do
      assert.near(count * 1.001 ^ (count - 1), slopes[i], 1e-11 * slopes[i])
    end
  end)

  it("follows nested loops, with exits at any depth", function()
    check(function(x, rate)
      return x:map(function(v)
        local total, state = 0, v
        for i = 1, 40 do
          local steps = 0
          while true do
            state, steps = math.sin(state * rate) + v / i, steps + 1
            if steps > i / 2 then
              break
            elseif i == 37 and v > 1 and steps == 3 then
              return total * state
            end
          end
          total = total + state * state
        end
        return total
      end)
    end, sample({ 5 }), 0.8)
  end)

  it("follows sums over other arrays", function()
    check(function(a, b)
      return gpu.generate({ 2, 3 }, function(i, j)
        local total = 0
        for k = 1, #b do
          total = total + a[i][k] * b[k][j]
        end
        return total
      end)
    end, sample({ 2, 20 }), sample({ 20, 3 }, 2))
  end)

  it("follows what it writes and reads back, in a row or in a private array", function()
    check(function(m)
      gpu.each(#m, function(i)
        local row, own = m[i], gpu.private(4)
        for j = 2, #row do
          row[j] = row[j] * math.cos(row[j - 1]) + own[j % 4 + 1]
          own[(j * j) % 4 + 1] = math.sin(row[j] * own[(j * j) % 4 + 1]) / 2 + row[j] / 4
        end
      end)
      return m
    end, sample({ 2, 40 }))
  end)
end)

describe("the gradient of a write #doubles #schedules #costly", function()
  it("is right after an update in place", function()
    local value, slopes = gpu.grad(function(x)
      gpu.each(#x, function(i)
        x[i] = x[i] * x[i]
      end)
      return x:sum()
    end)(gpu.array({ 3, 4 }))
    assert.same({ 25, { 6, 8 } }, { value, slopes:totable() })
  end)

  it("follows `out`, also where that overlaps what is read", function()
    check(function(x)
      local y = gpu.ones(6)
      gpu.map(math.sin, x[{ { 1, 3 } }], { out = y[{ { 1, 5, 2 } }] })
      gpu.map(math.sin, y, { out = y })
      gpu.map(math.sin, x[{ { 1, 5 } }], { out = x[{ { 2, 6 } }] })
      return x * y
    end, sample({ 6 }))
  end)

  it("follows sums, maxima and atomics into cells that elements share", function()
    local bins = gpu.array({ 1, 2, 1, 3, 2, 1 }, "int32")
    check(function(x, sums, tops)
      local lows, counts = gpu.full(3, 9), gpu.zeros(3, "int32")
      gpu.each(#x, function(i)
        local k = bins[i]
        sums[k], counts[k] = sums[k] + x[i] * x[i], counts[k] + 1
        if x[i] > tops[k] then
          tops[k] = x[i]
        end
        gpu.atomic_min(lows, k, math.cos(x[i]))
      end)
      return sums / counts, tops, lows
    end, sample({ 6 }), sample({ 3 }), gpu.array({ 0, 7, 0 }))
  end)

  it("follows records", function()
    check(function(x, k)
      local bodies = gpu.generate(3, function(i)
        return { at = gm.vec2(x[i], k), heat = 1.5 }
      end)
      gpu.each(3, function(i)
        local body = bodies[i]
        body.at = body.at * body.heat * body.at.x
        body.heat = body.at:length()
      end)
      gpu.map(function(body)
        return { at = body.at * body.heat, heat = body.at.y }
      end, bodies, { out = bodies })
      return bodies.fields.at.x, bodies.fields.heat
    end, sample({ 3 }), 0.7)
  end)

  it("goes through complex numbers on the real axis", function()
    check(function(e)
      return gpu.generate(1, function()
        return gm.complex(2, e):arg() + (gm.complex(4, e) ^ 0.5).im + (gm.complex(e, 3) ^ 1.5).re
      end)
    end, 0)
  end)

  it("is refused through the svd of gpu.math, whose slopes fail at equal values", function()
    for _, make in ipairs({ gm.mat2, gm.mat3 }) do
      fails(
        "no rule for the svd of gpu.math",
        gpu.grad(function(k)
          return gpu
            .generate(1, function()
              local u, _, v = make(k):svd()
              return (u * v:transpose())[1][2]
            end)
            :sum()
        end),
        1
      )
    end
  end)

  it("follows an update of a cell that was stored to in between", function()
    check(function(x)
      local z, order = x * x, gpu.array({ 2, 3, 1 }, "int32")
      gpu.each(#z, function(i)
        local old = z[i][order[i]]
        z[i][order[i]] = x[i][1]
        z[i][order[i]] = old + 3 * x[i][2]
      end)
      return z
    end, sample({ 3, 3 }))
  end)

  it("is refused where the order of elements decides it", function()
    local places = gpu.array({ 1, 2, 1 }, "int32")
    local function gradient_of(step)
      return function()
        gpu.grad(function(x)
          local y, count = gpu.zeros(3), gpu.zeros(1, "int32")
          gpu.each(3, step(x, y, count))
          return y:sum()
        end)(gpu.ones(3))
      end
    end
    fails(
      "several elements store to one cell",
      gradient_of(function(x, y)
        return function(i)
          y[places[i]] = x[i]
        end
      end)
    )
    fails(
      "the result of an atomic",
      gradient_of(function(x, y, count)
        return function(i)
          y[gpu.atomic_add(count, 1, 1) + 1] = x[i]
        end
      end)
    )
  end)
end)

describe("the gradient of a stencil #doubles #schedules #costly", function()
  it("is right with nil at the borders", function()
    check(function(u, rate)
      for _ = 1, 3 do
        u = gpu.run_on_gpu(u, function(v, i, j)
          local up, down = u[i - 1] and u[i - 1][j] or 0, u[i + 1] and u[i + 1][j] or 0
          return v + rate * (up * down + (u[i][j - 1] or 0) + (u[i][j + 1] or 0) - 4 * v)
        end)
      end
      return u
    end, sample({ 4, 5 }), 0.2)
  end)

  it("is right with indices that are clamped, wrap round or come from a loop", function()
    check(function(u)
      local n = #u
      return gpu.generate(n, function(i)
        local total = u[i % n + 1] * u[math.max(i - 2, 1)]
        for k = -1, 1 do
          total = total + math.sin(u[i + k] or 0)
        end
        return total
      end)
    end, sample({ 19 }))
  end)

  it("is right between two buffers, whose borders stay", function()
    check(function(u, before)
      for _ = 1, 4 do
        gpu.each(#u - 2, function(i)
          before[i + 1] = 2 * u[i + 1] - before[i + 1] * 0.9 + 0.1 * (u[i] * u[i + 2])
        end)
        u, before = before, u
      end
      return u, before
    end, sample({ 9 }), sample({ 9 }, 2))
  end)

  it("is right along a history, of which it keeps only rows", function()
    local function simulate(start, rate, steps)
      local x = gpu.zeros({ steps + 1, #start })
      x[1] = start
      for t = 1, steps do
        gpu.each(#start, function(i)
          x[t + 1][i] = math.sin(x[t][i]) + rate * (x[t][i + 1] or 0)
        end)
      end
      return x[steps + 1]
    end
    check(function(start, rate)
      return simulate(start, rate, 12)
    end, sample({ 5 }), 0.3)
    local live
    gpu.grad(function(start, rate)
      local before = gpu.stats().bytes_live
      local last = simulate(start, rate, 100)
      live = gpu.stats().bytes_live - before
      return last:sum()
    end)(gpu.ones(128), 0.3)
    assert.is_true(live < 5 * 101 * 128 * 8, live)
  end)
end)
