local fails = require("spec.support.fails")
local gpu = require("gpu")
local precision = require("spec.support.precision")

local f32, function_of = precision.f32, precision.function_of

describe("a float32 loop", function()
  local ROOT = "local r = x\nwhile math.abs(r * r - x) > c do\nr = (r + x / r) / 2\nend return r"

  it("that makes no progress raises, and names the remedy #schedules", function()
    gpu.map(function_of(ROOT, 1e-9), f32({ 4, 2, 10 }))
    assert.matches('^case:3: .*float = "float64"', fails("makes no progress in float32", gpu.sync))
    assert.near(math.sqrt(2), gpu.map(function_of(ROOT, 1e-4), f32({ 4, 2, 10 }))[2], 1e-4)
  end)

  it("raises in a long cycle, and with a count that steers nothing #emulator", function()
    gpu.map(function_of("local n = 0 repeat x, n = (x + 1) % 37, n + 1 until x == 0.5 return n"), f32({ 1 }))
    fails("makes no progress in float32", gpu.sync)
    gpu.map(function_of("for _ = 1, math.huge do x = x / 2 if x < 0 then break end end return x"), f32({ 1 }))
    fails("makes no progress in float32", gpu.sync)
    local bounded = function_of("local n = 0 while x > 0 and n < 100 do x, n = x * 1, n + 1 end return n")
    assert.equal(100, gpu.map(bounded, f32({ 1 }))[1])
  end)

  local STUCK = {
    ["a limit of math.huge"] = [[local r, n = x, 0
      while math.abs(r * r - x) > c and n < math.huge do r, n = (r + x / r) / 2, n + 1 end return r]],
    ["a limit that is turned off"] = [[local r, n = x, 0
      while math.abs(r * r - x) > c do r, n = (r + x / r) / 2, n + 1 if n == -1 then break end end return r]],
    ["a ramp with a captured step"] = [[local r, t = x, 0.0
      while math.abs(r * r - x) > c do t = t + c * 1e8
      r = r - (r * r - x) / (2 * r) * math.min(1, t / 5) end return r]],
    ["a least number of steps"] = [[local r, n = x, 0
      while n < 3 or math.abs(r * r - x) > c do r, n = (r + x / r) / 2, n + 1 end return r]],
    ["a test at every tenth step"] = [[local r = x
      for n = 1, math.huge do
        r = (r + x / r) / 2
        if n % 10 == 0 and math.abs(r * r - x) < c then break end
      end return r]],
    ["the terms of a series"] = [[local sum, term, n = 0, x / x, 0
      repeat sum, n = sum + term, n + 1 term = term * math.log(x) / (2 * n) until math.abs(sum * sum - x) < c
      return sum]],
    ["a private array"] = [[local r = d.private(2, "float32") r[1], r[2] = x, x
      repeat
        local worst = 0
        for k = 1, 2 do r[k] = (r[k] + x / r[k]) / 2 worst = math.max(worst, math.abs(r[k] * r[k] - x)) end
      until worst < c return r[1] ]],
    ["a flag over a private array"] = [[local r = d.private(2, "float32") r[1], r[2] = x, x
      repeat
        local done = true
        for k = 1, 2 do r[k] = (r[k] + x / r[k]) / 2 if math.abs(r[k] * r[k] - x) > c then done = false end end
      until done return r[1] ]],
  }
  for steered_by, source in pairs(STUCK) do
    it("raises where it is also steered by " .. steered_by .. " #schedules #long", function()
      gpu.map(function_of(source, 1e-9, gpu), f32({ 2 }))
      fails("makes no progress in float32", gpu.sync)
      assert.near(math.sqrt(2), gpu.map(function_of(source, 1e-5, gpu), f32({ 2 }))[1], 1e-4)
    end)
  end

  it("raises where its state is a cell of an array #schedules #long", function()
    local roots, abs = f32({ 2 }), math.abs
    gpu.each(1, function(i)
      while abs(roots[i] * roots[i] - 2) > 1e-9 do
        roots[i] = (roots[i] + 2 / roots[i]) / 2
      end
    end)
    fails("makes no progress in float32", gpu.sync)
  end)

  it("goes on while it waits for a count, however long its floats stand still #schedules #long", function()
    local waits =
      function_of("local n = 0 repeat x, n = math.sqrt(x), n + 1 until x < 2 and n >= c or x < 0 return n", 3e6)
    assert.equal(3e6, gpu.map(waits, f32({ 1 }))[1])
  end)

  it("goes on while its counter may yet bring something new #schedules #long", function()
    local weights = gpu.zeros(1500000, "float32")
    weights[1500000] = 1
    for _, body in ipairs({
      "x = x + c[n]",
      "x = x + (n / 1e6 >= 1.5 and 1 or 0)",
      "x = x + math.max(0, n - 1499999)",
      "if n % 1500000 == 0 then x = x + 1 end",
      "if math.abs(n - 1500001) < 2 then x = x + 1 end",
      "x = x * 0.5 if n / 1e6 >= 1.5 * c[#c] or x > 5 then break end",
    }) do
      local search = function_of("local n = 0 while x < 1 do n = n + 1 " .. body .. " end return n", weights)
      assert.equal(1500000, gpu.map(search, f32({ 0 }))[1], body)
    end
  end)

  it("ends by any test of its count, long after its floats have come to rest #schedules #hosts", function()
    for _, loop in ipairs({
      "while x < 100 do n, x = n + 1, x * 0.5 + 1 if n % 100 == 0 then break end end",
      "while n * n * n <= 1000000 and x < 100 do n, x = n + 1, x * 0.5 + 1 end",
      "while math.abs(n - 90) > 2 and x < 100 do n, x = n + 1, x * 0.5 + 1 end",
      "for _ = 0, 365 * 86400000, 86400000 do n, x = n + 1, x * 0.5 + 1 if x > 100 then break end end",
    }) do
      local count = function_of("local n = 0 " .. loop .. " return n")
      assert.equal(count(1), gpu.map(count, f32({ 1 }))[1], loop)
    end
  end)

  it("may accumulate a maximum as it goes #schedules", function()
    local largest, starts = f32({ 0 }), f32({ 3, 40, 500 })
    gpu.each(3, function(i)
      local x = starts[i]
      while x > 1 do
        x = x / 2
        if x > largest[1] then
          largest[1] = x
        end
      end
    end)
    assert.equal(250, largest[1])
  end)
end)
