-- Halos come from a kernel's indices, however those are written. It needs 3 members in one process.
local checks = require("spec.support.group.scripts.checks")
local gm = require("gpu.math")
local gpu = require("gpu")

local N = 90

local function loop(head, term)
  return ("local s = 0 for %s do s = s + (%s) end return s"):format(head, term)
end

-- The bodies of functions of `i`, with the rows that they must move across the two cuts and the ends. `r` is 2.
local COMMON = {
  { "return (x[i - r] or 0) + (x[i + 1] or 0)", 6 },
  { "return x[math.max(i - r, 1)] + x[math.min(i + r, n)]", 8 },
  { "return x[(i - 1 - r) % n + 1] + x[i % n + 1]", 9 },
  { loop("_, d in ipairs(offsets)", "x[i + d] or 0"), 6 },
}
local RARE = {
  { "return x[i == 1 and n or i - 1] + x[i == n and 1 or i + 1]", 6 },
  { "local k = i - r if k < 1 then k = k + #x end return x[k]", 6 },
  { "local k = i + r if k > n then k = 2 * n - k end return x[k]", 4 },
  { "return x[math.abs(i - 2) + 1] + x[n - math.abs(n - i - 1)]", 4 },
  { "return x[math.fmod(i, n) + 1]", 3 },
  { "return x[gm.clamp(i + r, 1, n)]", 4 },
  { "return x[(gm.vec2(i, 1) + gm.vec2(r, 0)).x] or 0", 4 },
  { "return x[i + (x[i] > 40 and 1 or -1)] or 0", 4 },
  { "return x[i + math.floor(math.max(-r, math.min(r, x[i] - 40)))] or 0", 8 },
  { loop("d = -r, r", "x[i + d] or 0"), 8 },
  { loop("k = math.max(1, i - r), math.min(n, i + r)", "x[k]"), 8 },
  { loop("k = 1, #offsets", "x[(i + offsets[k] - 1) % n + 1]"), 9 },
  { loop("_, step in ipairs(steps)", "x[i + step.x] or 0"), 4 },
}

local function function_of(body, x)
  local source = "local x, n, r, offsets, steps, gm = ... return function(i) " .. body .. " end"
  return assert(load(source))(x, N, 2, { -1, 0, 2 }, { gm.vec2(1, 0), gm.vec2(-1, 0) }, gm)
end

local function bytes_sent_by(action)
  local before = gpu.stats().bytes_sent
  local result = action()
  return gpu.stats().bytes_sent - before, result
end

local function check_form(body, moved, dtype)
  local numbers, expected = checks.counting({ N }), {}
  for i = 1, N do
    expected[i] = function_of(body, numbers)(i)
  end
  local fn = function_of(body, gpu.array(numbers, dtype))
  local bytes, result = bytes_sent_by(function()
    return gpu.generate(N, fn, { float = dtype })
  end)
  checks.same({ body, moved * (dtype == "float64" and 8 or 4), expected }, { body, bytes, result:totable() })
end

local dtype = gpu.default_dtype()
local size = dtype == "float64" and 8 or 4
for _, form in ipairs(COMMON) do
  check_form(form[1], form[2], dtype)
end
for _, list in ipairs(checks.is_thorough and { COMMON, RARE } or { { COMMON[3] } }) do
  for _, form in ipairs(list) do
    check_form(form[1], form[2], "float32")
    check_form(form[1], form[2], dtype)
  end
end

-- Only stale rows move.
local x = gpu.array(checks.counting({ N }))
local stencil = function_of(COMMON[1][1], x)
local function rows_moved()
  return bytes_sent_by(function()
    return gpu.generate(N, stencil, { float = dtype })
  end) / size
end
checks.same({ 6, 0 }, { rows_moved(), rows_moved() })
x[15] = 0
checks.same(0, rows_moved())
x[30] = -1
checks.same(2, rows_moved())
checks.same(29 + 32 - 1 + 33, gpu.generate(N, stencil, { float = dtype })[31] + gpu.generate(N, stencil)[32])

-- Any other read gathers the array, once.
local indirect = function_of("return x[math.floor(x[i]) % n + 1]", gpu.array(checks.counting({ N })))
for _, moved in ipairs({ 2 * N, 0 }) do
  checks.same(moved * size, (bytes_sent_by(function()
    return gpu.generate(N, indirect)
  end)))
end

-- Where two members store into one row, each keeps its cells, whatever those held.
for _, kind in ipairs(checks.is_thorough and { dtype, "int32" } or { dtype }) do
  local old, new = kind == "int32" and 5 or 0 / 0, kind == "int32" and 5 or -(0.0 * N)
  local function pushed(device)
    local cells = gpu.full({ N, 3 }, 0, { dtype = kind, device = device })
    cells[{ {}, 1 }] = old
    gpu.each(N, function(i)
      cells[i][1], cells[i % N + 1][2], cells[i % N + 1][3] = i, -i, new
    end)
    return cells
  end
  local bytes, cells = bytes_sent_by(pushed)
  checks.same(pushed(checks.plain):totable(), cells:totable())
  checks.same(2 * 3 * 3 * (kind == "int32" and 4 or size), bytes)
end

-- An atomic sum of integers whose result goes unused is shared out like any other sum.
local counts, launches = gpu.zeros(N, "int32"), gpu.stats().launches
gpu.each(N, function(i)
  gpu.atomic_add(counts, i % N + 1, i)
  gpu.atomic_add(counts, i, 1)
end)
checks.holds(gpu.stats().launches - launches >= 3, "a launch on each member")
checks.same({ N + 1, 2, 31, N }, { counts[1], counts[2], counts[31], counts[N] })

-- One member's share of this sum would not fit.
if checks.is_thorough then
  local narrow = gpu.array({ 0, 0, -100 }, "int8")
  gpu.each(6, function(i)
    narrow[3] = narrow[3] + (i < 3 and 100 or 0)
  end)
  checks.same(100, narrow[3])
end

checks.finish()
