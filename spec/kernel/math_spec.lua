local doubles = require("spec.support.doubles")
local gpu = require("gpu")
local host = require("spec.support.host")
local random = require("spec.support.random")
local reference = require("spec.support.reference")
local sweep = require("spec.support.math_sweep")

-- OpenCL's loosest limit, which is that of pow.
local ULPS = 16

-- The functions of kernels/helpers/cpu_math.cl serve where a CPU's compiler announces a fused multiply and add.
local function has_own_functions()
  if gpu.device().kind ~= "cpu" then
    return false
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
      assert.same({}, sweep.check(sweep.COMMON, dtype, 20000, ULPS))
      assert.same({}, sweep.check(sweep.OWN, dtype, 20000, are_own and 1.5 or ULPS))
    end)

    it("keep their special values, and our own their exact ones, in " .. doubles.tagged(dtype), function()
      local tiny = dtype == "float32" and 2 ^ -140 or 2 ^ -1060
      local xs, ys, inf = {}, {}, math.huge
      for _, x in ipairs({ 0, -1 / inf, 1, -1, 2, -2, 3, 10, 0.5, 9, 1.5, inf, -inf, 0 / 0, tiny, 1000, -1000 }) do
        for _, y in ipairs({ 0, 1, 2, 3, 10, 0.5, -1, -2, inf, -inf, 0 / 0, 2000 }) do
          xs[#xs + 1], ys[#ys + 1] = x, y
        end
      end
      assert.same({}, sweep.check_values(sweep.OWN, dtype, xs, ys, are_own and 1.5 or ULPS, are_own))
    end)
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
