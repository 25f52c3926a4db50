-- What only goes wrong where the parts of a launch meet.
local checks = require("spec.support.group.scripts.checks")
local gpu = require("gpu")

local N = 12
local floor = math.floor

local function counting()
  return gpu.array(checks.counting({ N }))
end

-- Each member has the cell to itself in these races, so no part would see them.
do
  local a, far = counting(), N / 2
  checks.raises("race on 'a'", function()
    gpu.each(N, function(i)
      a[i] = a[i + far] or 0
    end)
  end)
  local order = gpu.array({ 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 1 }, "int32")
  checks.raises("race on 'a'", function()
    gpu.each(N, function(i)
      a[order[i]] = 2 * a[order[i]]
    end)
    gpu.sync()
  end)
end

-- All reads come before the writes to `out`.
do
  local a = counting()
  gpu.generate(N, function(i)
    return a[i % N + 1]
  end, { out = a })
  checks.same({ 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 1 }, a:totable())
end

-- A maximum in this spelling replaces a NaN, in whichever member's cell.
do
  local a, cells = gpu.full(N, 0 / 0), gpu.range(N, 1, -1, "int32")
  gpu.each(N, function(i)
    local k = cells[i]
    a[k] = a[k] > i and a[k] or i
  end)
  checks.same(cells:totable(), a:totable())
end

-- Each copy of a table may list its keys in another order.
do
  local list = {}
  for i = 1, 5 do
    list[i] = { a = i, b = 2 * i, c = 3 * i, d = 4 * i, e = { 5 * i, x = 6 * i }, f = 7 * i, g = 8 * i }
  end
  for i, record in ipairs(gpu.map("function(r) return r end", gpu.records(list)):totable()) do
    local values = { record.a, record.b, record.c, record.d, record.e[1], record.e.x, record.f, record.g }
    checks.same({ i, 2 * i, 3 * i, 4 * i, 5 * i, 6 * i, 7 * i, 8 * i }, values)
  end
end

-- Each argument has a gradient of its own, and a constant has none.
do
  local x = gpu.array({ 1, 2, 3 })
  local _, by_a, by_b = gpu.grad(function(a, b)
    return (a * gpu.constant(b) + 10 * b):sum()
  end)(x, x)
  checks.same({ { 1, 2, 3 }, { 10, 10, 10 } }, { by_a:totable(), by_b:totable() })
end

-- Arrays of one device stay there, and come into the group by a copy.
do
  local plain = gpu.array({ 1, 2, 3 }, { device = checks.plain })
  checks.same({ checks.plain.id, { 2, 3, 4 } }, { (plain + 1).device.id, (plain + 1):totable() })
  local copy = plain:to(checks.group)
  checks.same({ checks.group.id, { 1, 2, 3 } }, { copy.device.id, copy:totable() })
  local target = gpu.zeros({ 3, 2 })
  target[{ {}, 2 }] = copy:reshape({ 1, 3 })
  checks.same({ { 0, 1 }, { 0, 2 }, { 0, 3 } }, target:totable())
end

if checks.is_thorough then
  -- The rows between those that a part writes are not its to send back.
  local a, marks = gpu.zeros(400), {}
  local function mark(i)
    a[i], a[i + 20], a[i + 40], a[i + 60], a[i + 300] = 1, 2, 3, 4, (a[i + 10] or 0) + a[i + 30] + a[i + 50] + 5
  end
  a[200] = 9
  gpu.each(2, mark)
  for i = 1, 400 do
    marks[i] = (i - 1) % 20 < 2 and (i < 80 and floor(i / 20) + 1 or i > 300 and i < 320 and 5) or i == 200 and 9 or 0
  end
  checks.same(marks, a:totable())

  -- A checkpoint runs again from the halos that were fresh then, and with the arrays that have been freed since.
  local function smooth(u, c)
    return gpu.generate(N, function(i)
      return u[i] + c * u[i] * (u[i % N + 1] - u[(i - 2) % N + 1])
    end)
  end
  local function slopes(step, device)
    local _, by_u, by_c = gpu.grad(function(u, c)
      for _ = 1, 3 do
        local old = u
        u = step(old, c)
        old:free()
      end
      return (u * u):sum()
    end)(gpu.array(checks.counting({ N }), { device = device }) / N, 0.25)
    return by_u:to(checks.plain), by_c
  end
  local by_u, by_c = slopes(smooth, checks.plain)
  local found_by_u, found_by_c = slopes(gpu.checkpoint(smooth), checks.group)
  checks.holds(by_u:allclose(found_by_u) and math.abs(by_c / found_by_c - 1) < 1e-5, { by_c, found_by_c })

  local doubled = gpu.with_gradient(function(u)
    u[N] = 0
    return 2 * u
  end, function(g)
    return 2 * g
  end)
  checks.raises("must not change", function()
    gpu.grad(function(u)
      return doubled(u):sum()
    end)(counting())
  end)
end

checks.finish()
