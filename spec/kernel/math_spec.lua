local doubles = require("spec.support.doubles")
local gpu = require("gpu")
local host = require("spec.support.host")
local random = require("spec.support.random")
local reference = require("spec.support.reference")
local sweep = require("spec.support.math_sweep")

-- OpenCL's loosest limit, which is that of pow.
local ULPS = 16

local ATAN2 = host.is_jit and "math.atan2(x, y)" or "math.atan(x, y)"
local ANGLES = { "math.tan(x)", "math.asin(x)", "math.acos(x)", "math.atan(x)", ATAN2 }
local GROWTH = { "math.log(x, 2)", "math.log(x, 10)" }

-- Lua 5.4 has these only when it is built for compatibility.
local has_old_functions = rawget(math, "sinh") ~= nil
if has_old_functions then
  GROWTH = { "math.log(x, 2)", "math.log10(x)", "math.sinh(x)", "math.cosh(x)", "math.tanh(x)" }
end

for _, name in ipairs({ "erf", "log1p", "expm1" }) do
  GROWTH[#GROWTH + 1] = ("gpu.%s(x)"):format(name)
end

-- Every x with every y.
local function product(firsts, seconds)
  local xs, ys = {}, {}
  for _, x in ipairs(firsts) do
    for _, y in ipairs(seconds) do
      xs[#xs + 1], ys[#ys + 1] = x, y
    end
  end
  return xs, ys
end

-- Numbers at which some function changes its way, with both signs, and NaN.
local function edges(dtype)
  local least, most, overflow = 2 ^ -1074, (2 - 2 ^ -52) * 2 ^ 1023, 710.2
  if dtype == "float32" then
    least, most, overflow = 2 ^ -149, (2 - 2 ^ -23) * 2 ^ 127, 89.2
  end
  local values = { 0 / 0 }
  for _, sizes in ipairs({
    { 0.0, least, 3 * least, 5 * least, 1e-30, 0.5, 0.625, 1.0, 1.0000002, math.pi / 2, 2.0, 3.0 },
    { overflow, overflow + 1, 2 ^ 23 + 1, 1e30, 0.75 * most, most, math.huge },
  }) do
    for _, size in ipairs(sizes) do
      values[#values + 1] = gpu[dtype](size)
      values[#values + 1] = -gpu[dtype](size)
    end
  end
  return values
end

-- The functions of cpu_math.cl and cpu_trig.cl serve where a CPU's compiler announces a fused multiply and add.
local function has_own_functions()
  local device = gpu.device()
  if device.kind ~= "cpu" then
    return false
  elseif device.backend == "native" then
    return (device.name:find("avx%d+$") or device.name:find("neon$")) ~= nil
  end
  local source = [[
    kernel void probe(global int *has_fma) {
    #if defined(__FMA__) || defined(__aarch64__)
      *has_fma = 1;
    #endif
    }]]
  local has_fma = gpu.zeros(1, "int32")
  gpu.program({ opencl = source }):kernel("probe", { "int32[]" }):launch({ grid = 1, block = 1 }, has_fma)
  return has_fma[1] == 1
end

describe("math functions, with unlike values in neighbouring lanes #backends", function()
  local are_own
  lazy_setup(function()
    are_own = has_own_functions()
  end)

  for _, dtype in ipairs({ "float32", "float64" }) do
    it("are exact where Lua's are, in " .. doubles.tagged(dtype), function()
      assert.same({}, sweep.check(sweep.EXACT, dtype, 20000, 0))
    end)

    it("give exact remainders beside a multiple of the divisor, in " .. doubles.tagged(dtype), function()
      local generator, digits = random.new(7), dtype == "float32" and 24 or 53
      local xs, ys = {}, {}
      for i = 1, 12000 do
        -- Quotients grow slowly, so that whole vectors stay on the fast path up to its limit.
        local quotient = math.floor(2 ^ (digits * i / 12000) * (1 + generator:fraction())) * 0.5
        ys[i] = gpu[dtype](2 ^ generator:integer(-30, 30) * (i % 3 == 0 and 1 or 1 + generator:fraction()))
        xs[i] = gpu[dtype](generator:pick({ -1, 1 }) * quotient * ys[i] * (1 + generator:integer(-2, 2) * 2 ^ -digits))
      end
      assert.same({}, sweep.check_values(sweep.EXACT, dtype, xs, ys, 0, false))
    end)

    it("stay within OpenCL's limits in " .. doubles.tagged(dtype), function()
      assert.same({}, sweep.check(ANGLES, dtype, 20000, are_own and 2.5 or ULPS))
      assert.same({}, sweep.check(GROWTH, dtype, 20000, are_own and 2.5 or ULPS))
      assert.same({}, sweep.check(sweep.OWN, dtype, 20000, are_own and 1.5 or ULPS))
    end)

    it("keep their special values, and our own their exact ones, in " .. doubles.tagged(dtype), function()
      local tiny = dtype == "float32" and 2 ^ -140 or 2 ^ -1060
      local inf = math.huge
      local xs, ys = product(
        { 0, -1 / inf, 1, -1, 2, -2, 3, 10, 0.5, 9, 1.5, inf, -inf, 0 / 0, tiny, 1000, -1000 },
        { 0, 1, 2, 3, 10, 0.5, -1, -2, inf, -inf, 0 / 0, 2000 }
      )
      assert.same({}, sweep.check_values(sweep.OWN, dtype, xs, ys, are_own and 1.5 or ULPS, are_own))
    end)

    it("follow C at the ends of their ranges, in " .. doubles.tagged(dtype), function()
      local xs, ys = product(edges(dtype), edges(dtype))
      for _, expressions in ipairs({ sweep.OWN, ANGLES, GROWTH }) do
        assert.same({}, sweep.check_values(expressions, dtype, xs, ys, are_own and 2.5 or ULPS))
      end
    end)

    it("keep zeros, and our own the angles of axes and diagonals, in " .. doubles.tagged(dtype), function()
      local inf = math.huge
      local sides = { 0.0, -1 / inf, 1, -1, inf, -inf, 0 / 0 }
      local xs, ys = product(sides, sides)
      local exact = { "math.asin(x)", "math.acos(x)", "math.atan(x)", ATAN2 }
      assert.same({}, sweep.check_values(exact, dtype, xs, ys, are_own and 0 or ULPS))
      for _, expressions in ipairs({ ANGLES, GROWTH }) do
        assert.same({}, sweep.check_values(expressions, dtype, xs, ys, ULPS, are_own))
      end
    end)

    it("give whole logarithms for powers of two and ten, in " .. doubles.tagged(dtype), function()
      local is_wide, xs, ys = dtype == "float64", {}, {}
      for n = is_wide and -1074 or -149, is_wide and 1023 or 127 do
        xs[#xs + 1], ys[#ys + 1] =
          2 ^ n, gpu[dtype](tonumber("1e" .. n % (is_wide and 616 or 76) - (is_wide and 307 or 37)))
      end
      local expressions = { "math.log(x, 2)", has_old_functions and "math.log10(y)" or "math.log(y, 10)" }
      assert.same({}, sweep.check_values(expressions, dtype, xs, ys, are_own and 0 or ULPS))
    end)

    it("give the same results whatever the other lanes hold, in " .. doubles.tagged(dtype), function()
      local generator, xs, ys, special = random.new(3), {}, {}, edges(dtype)
      for i = 1, 512 do
        xs[i] = generator:chance(0.1) and generator:pick(special) or generator:fraction() * 3 - 1
        ys[i] = generator:chance(0.1) and generator:pick(special) or generator:integer(-8, 8) / 2
      end
      local x, y = gpu.array(xs, dtype), gpu.array(ys, dtype)
      for _, expressions in ipairs({ sweep.OWN, ANGLES, GROWTH }) do
        local source = ("local gpu = ... return function(x, y) return %s end"):format(table.concat(expressions, ", "))
        local fn = host.evaluate(source, nil, gpu)
        local together = { gpu.map(fn, x, y) }
        for i = 1, #xs, 3 do
          -- Two elements are too few for a vector.
          for r, alone in ipairs({ gpu.map(fn, gpu.array({ xs[i], 1 }, dtype), gpu.array({ ys[i], 1 }, dtype)) }) do
            local a, b = alone[1], together[r][i]
            assert(
              a == b and 1 / a == 1 / b or a ~= a and b ~= b,
              ("%s at %.17g, %.17g"):format(expressions[r], xs[i], ys[i])
            )
          end
        end
      end
    end)

    if has_old_functions then
      it("take numbers apart and scale them exactly, in " .. doubles.tagged(dtype), function()
        local exponents =
          { -5000, -2098, -1075, -1074, -1023, -277, -150, -149, -127, -2, -1, 0, 1, 127, 276, 1023, 2097, 5000 }
        local xs, ys = product(edges(dtype), exponents)
        local expressions = { "(math.frexp(x))", "select(2, math.frexp(x)) * 1.0", "math.ldexp(x, y)" }
        assert.same({}, sweep.check_values(expressions, dtype, xs, ys, 0, true))
      end)
    end
  end
end)

describe("division of integers #backends", function()
  -- Dividends at and beside multiples of their divisors, which grow slowly so that whole vectors take each path.
  local function pairs_up_to(top, bits)
    local generator, xs, ys = random.new(bits), {}, {}
    local function draw(size)
      local value = math.floor(2 ^ (size * generator:fraction()))
      return generator:chance(0.5) and value or -value
    end
    for i = 1, 16000 do
      local y = draw(math.min(bits - 0.001, bits * i / 14000))
      local x = i % 5 == 0 and generator:pick({ top, -top, -top - 1, 0 }) or draw(bits - 0.001)
      local near = x - math.fmod(x, y) + generator:integer(-1, 1)
      xs[i], ys[i] = i % 2 == 0 and near >= -top - 1 and near <= top and near or x, y
    end
    return xs, ys
  end

  local function assert_exact(expressions, dtype, xs, ys)
    local fn = host.evaluate(("return function(x, y) return %s end"):format(table.concat(expressions, ", ")))
    local options = gpu.device().float64 and { float = "float64" } or { dtype = "int64" }
    for number, result in ipairs({ gpu.map(fn, gpu.array(xs, dtype), gpu.array(ys, dtype), options) }) do
      local expected = reference.nest({ #xs }, function(i)
        return (select(number, fn(xs[i], ys[i])))
      end)
      reference.assert_list(expected, result, expressions[number])
    end
  end

  it("is exact over all of 32 bits", function()
    local half = host.is_jit and "math.floor(%s / 2)" or "(%s // 2)"
    local x, size = half:format("x"), "(math.abs(y % 1073741824) + 1)"
    local expressions = { x .. " % " .. size, ("math.abs(%s) %% %s"):format(x, size), x .. " % 1000", "x % " .. size }
    if not host.is_jit then
      table.insert(expressions, "(x // 2) // (y // 2 | 1)")
      table.insert(expressions, "(x // 2) % (y // 2 | 1)")
      table.insert(expressions, "(x & 0x3FFFFFFF) // " .. size)
    end
    assert_exact(expressions, "int32", pairs_up_to(2147483647, 31))
  end)

  if not host.is_jit then
    it("is exact over all of 64 bits", function()
      local expressions = { "x // y", "x % y", "x % 1000003", "(x >> 1) // ((y & 0xFFFFFFFFFFFFFF) + 1)" }
      assert_exact(expressions, "int64", pairs_up_to(rawget(math, "maxinteger"), 63))
    end)
  end
end)
