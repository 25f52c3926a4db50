local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local NAN, INF = 0 / 0, math.huge
local exp, log = math.exp, math.log
local atan2 = host.is_jit and rawget(math, "atan2") or math.atan

-- Several expressions from one kernel, which saves building one for each.
local function together(arrays)
  local names = {}
  for i = 1, #arrays do
    names[i] = "v" .. i
  end
  local list = table.concat(names, ", ")
  local results = { gpu.map(("function(%s) return %s end"):format(list, list), host.unpack(arrays)) }
  for i, result in ipairs(results) do
    results[i] = result:totable()
  end
  return results
end

local function texts(list)
  local words = {}
  for i, value in ipairs(list) do
    words[i] = value ~= value and "nan" or type(value) == "number" and ("%g"):format(value) or tostring(value)
  end
  return table.concat(words, " ")
end

describe("the elementary functions in plain Lua #hosts", function()
  it("give the values of published tables", function()
    assert.near(0.5204998778130465, gpu.erf(0.5), 1e-15)
    assert.near(-0.9953222650189527, gpu.erf(-2), 1e-15)
    assert.near(9.9999999995e-11, gpu.log1p(1e-10), 1e-25)
    assert.near(1.00000000005e-10, gpu.expm1(1e-10), 1e-25)
  end)

  it("take an array as its method does, and refuse anything else", function()
    assert.same({ false, true }, gpu.isnan(gpu.array({ 1, NAN }, "float32")):totable())
    fails("gpu.erf needs a number or an array, got the string '1'", gpu.erf, "1")
    fails("too many arguments", gpu.sign, 1, 2)
  end)

  it("agree with kernels about classes and signs", function()
    local function describe_number(x)
      return gpu.isnan(x), gpu.isinf(x), gpu.isfinite(x), gpu.sign(x)
    end
    local values = { NAN, INF, -INF, 0.0, -2.5, 1e-30 }
    local expected = {
      "true false false false false false",
      "false true true false false false",
      "false false false true true true",
      "nan 1 -1 0 -1 1",
    }
    for k, result in ipairs({ gpu.map(describe_number, gpu.array(values, "float32")) }) do
      local on_host = {}
      for i, value in ipairs(values) do
        on_host[i] = select(k, describe_number(value))
      end
      assert.same({ expected[k], expected[k] }, { texts(result:totable()), texts(on_host) })
    end
    local _, _, are_finite, signs = gpu.map(describe_number, gpu.array({ -7, 0, 9 }, "int32"))
    assert.same({ { true, true, true }, { -1, 0, 1 } }, { are_finite:totable(), signs:totable() })
  end)
end)

describe("the elementary methods of arrays #schedules", function()
  for dtype, tolerance in pairs({ float32 = 1e-6, float64 = 1e-14 }) do
    it("agree with Lua in " .. doubles.tagged(dtype), function()
      local xs, ys = { 0.25, 0.75, 0.875, 0.5 }, { 3, -2, 5, 7 }
      local a, b = gpu.array(xs, dtype), gpu.array(ys, dtype)
      -- stylua: ignore
      local cases = {
        { a:asin(), math.asin }, { a:acos(), math.acos }, { a:deg(), math.deg }, { a:rad(), math.rad },
        { a:atan(), function(x) return math.atan(x) end }, { a:atan(b), atan2 }, { a:atan2(b), atan2 },
        { a:sinh(), function(x) return (exp(x) - exp(-x)) / 2 end },
        { a:cosh(), function(x) return (exp(x) + exp(-x)) / 2 end },
        { a:log2(), function(x) return log(x) / log(2) end }, { a:log(2), function(x) return log(x) / log(2) end },
        { a:log10(), function(x) return log(x) / log(10) end }, { a:log(7), function(x) return log(x) / log(7) end },
        { a:log(b:abs()), function(x, y) return log(x) / log(math.abs(y)) end },
        { a:log1p(), function(x) return log(1 + x) end }, { a:expm1(), function(x) return exp(x) - 1 end },
        { a:erf(), function(x) return gpu.erf(x) end }, { a:pow(b), function(x, y) return x ^ y end },
        { b:fmod(a), function(x, y) return math.fmod(y, x) end }, { a:ldexp(b), function(x, y) return x * 2 ^ y end },
      }
      local arrays = {}
      for k, case in ipairs(cases) do
        arrays[k] = case[1]
        assert.equal(dtype, case[1].dtype)
      end
      for k, got in ipairs(together(arrays)) do
        for i, x in ipairs(xs) do
          local wanted = cases[k][2](x, ys[i])
          assert.near(wanted, got[i], tolerance * math.abs(wanted), "case " .. k)
        end
      end
    end)
  end

  it("split numbers, and tell their classes and signs", function()
    local a = gpu.array({ -2.75, 12, 0, INF, NAN }, "float32")
    local whole, fraction = a:modf()
    local mantissa, exponent = a:frexp()
    assert.same({ "float32", "int32", "bool" }, { mantissa.dtype, exponent.dtype, a:isnan().dtype })
    local got = together({ whole, fraction, mantissa, exponent, a:sign(), a:isnan(), a:isinf(), a:isfinite() })
    for k, list in ipairs(got) do
      got[k] = texts(list)
    end
    assert.same({
      "-2 12 0 inf nan",
      "-0.75 0 0 0 nan",
      "-0.6875 0.75 0 inf nan",
      "2 4 0 0 0",
      "-1 1 0 1 nan",
      "false false false false true",
      "false false false true false",
      "true true true false false",
    }, got)
  end)

  it("keep integers as integers", function()
    local a = gpu.array({ -7, 0, 7 }, "int8")
    assert.same({ "int8", "int8", "int64" }, { a:sign().dtype, a:trunc().dtype, a:fmod(3).dtype })
    assert.same(
      { { -1, 0, 1 }, { -7, 0, 7 }, { -1, 0, 1 }, { false, false, false }, { true, true, true } },
      together({ a:sign(), a:trunc(), a:fmod(3), a:isnan(), a:isfinite() })
    )
  end)

  it("raise where Lua does", function()
    local a = gpu.array({ 1, 2 }, "int32")
    fails("bad argument #2 to 'fmod' (zero)", a.totable, a:fmod(0))
    fails("no integer representation", a.totable, a:ldexp(0.5))
    fails("a:pow takes 1 argument", a.pow, a)
    fails("too many arguments", a.log, a, 2, 3)
  end)
end)
