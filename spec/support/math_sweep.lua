-- Holds a device's math functions against the host's, with small, huge and special values side by side in each
-- vector: drivers have had faults that only show when lanes differ.
local gpu = require("gpu")
local host = require("spec.support.host")

local sweep = {}

local SPECIAL = { 0.0, 1.0, -1.0, 0.5, 2.0, 1 / 0, -1 / 0, 0 / 0, 1e-5, 1e10, -3e7, 99999.0, 1e30, 1e-30, 88.0 }

local function inputs(dtype, count, seed)
  local function draw()
    seed = seed * 48271 % 2147483647
    return seed / 2147483647
  end
  local values = {}
  for i = 1, count do
    -- The first half has only moderate values, which take the drivers' fast paths.
    local is_wild = i > count / 2
    local magnitude = is_wild and 10 ^ (draw() * 24 - 12) or 10 ^ (draw() * 4 - 2)
    local special = is_wild and draw() < 0.3 and SPECIAL[math.floor(draw() * #SPECIAL) + 1]
    values[i] = gpu[dtype](special or (draw() < 0.4 and -magnitude or magnitude))
  end
  return values
end

local EPSILON = { float32 = 2 ^ -23, float64 = 2 ^ -52 }
local TINY = { float32 = 2 ^ -126, float64 = 2 ^ -1022 }

-- `expressions` are in x and y, and may be off by `ulps`. One kernel computes them all.
-- With `keeps_exact`, a result that is a zero, or the same in both float types, must be the host's.
function sweep.check_values(expressions, dtype, xs, ys, ulps, keeps_exact)
  local source = ("local gpu = ... return function(x, y) return %s end"):format(table.concat(expressions, ", "))
  local fn = host.evaluate(source, nil, gpu)
  local results = { gpu.map(fn, gpu.array(xs, dtype), gpu.array(ys, dtype), { dtype = dtype }) }
  local faults = {}
  for r, result in ipairs(results) do
    for i, got in ipairs(result:totable()) do
      local precise = select(r, fn(xs[i] * 1.0, ys[i]))
      local wanted, is_exact = gpu[dtype](precise), keeps_exact and precise == gpu.float32(precise)
      local allowed = is_exact and 0 or ulps * (math.abs(wanted) * EPSILON[dtype] + TINY[dtype])
      local is_same = got == wanted and (not is_exact or 1 / got == 1 / wanted)
      if not (is_same or got ~= got and wanted ~= wanted or math.abs(got - wanted) < allowed) then
        faults[#faults + 1] = ("%s at %.17g, %.17g: %.17g, not %.17g"):format(expressions[r], xs[i], ys[i], got, wanted)
        break
      end
    end
  end
  return faults
end

function sweep.check(expressions, dtype, count, ulps)
  return sweep.check_values(expressions, dtype, inputs(dtype, count, 1), inputs(dtype, count, 77), ulps)
end

sweep.EXACT =
  { "math.fmod(x, y)", "math.sqrt(x)", "x / y", "math.floor(x) * 0.5", "math.ceil(x) * 0.5", "(math.modf(x)) * 0.5" }

sweep.OWN = { "math.sin(x)", "math.cos(x)", "math.exp(x)", "math.log(x)", "x ^ y" }

sweep.COMMON = { "math.tan(x)" }

sweep.OTHERS = {
  "gpu.erf(x)",
  "gpu.log1p(x)",
  "gpu.expm1(x)",
  "math.asin(x)",
  "math.acos(x)",
  "math.atan(x)",
  "math.log(x, 2)",
  "math.log(x, 10)",
  "math.log(x, y)",
  "x ^ 0.5",
  "x ^ 3",
  "x ^ 8",
  "x ^ -1",
  "math.deg(x)",
  "math.rad(x)",
  host.is_jit and "math.atan2(x, y)" or "math.atan(x, y)",
}

-- Lua 5.4 has these only when it is built for compatibility.
if rawget(math, "sinh") then
  for _, expression in ipairs({
    "math.sinh(x)",
    "math.cosh(x)",
    "math.tanh(x)",
    "math.log10(x)",
    "math.pow(y, x)",
    "(math.frexp(x))",
    "math.ldexp(x, 7)",
  }) do
    table.insert(sweep.OTHERS, expression)
  end
end

return sweep
