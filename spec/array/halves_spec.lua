local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local halves = require("spec.support.algorithms.halves")
local host = require("spec.support.host")
local passes = require("spec.support.passes")

local INF, NAN = math.huge, 0 / 0

local function assert_identical(expected, got, inputs)
  assert.equal(#expected, #got)
  for i, wanted in ipairs(expected) do
    if not (got[i] == wanted and 1 / got[i] == 1 / wanted or wanted ~= wanted and got[i] ~= got[i]) then
      error(("item %d, from %.17g: %.17g, not %.17g"):format(i, (inputs or expected)[i], got[i], wanted))
    end
  end
end

for _, dtype in ipairs({ "float16", "bfloat16" }) do
  local largest = dtype == "float16" and 65504 or (2 - 2 ^ -7) * 2 ^ 127

  describe(dtype .. " on the host #hosts", function()
    it("has the format's value for every pattern of bits, and gives the bits back", function()
      local bytes, values = halves.patterns(dtype, 1)
      assert_identical(values, gpu.frombytes(bytes, #values, dtype):totable())
      assert_identical(values, gpu.array(values, dtype):totable())
    end)

    it("rounds a double once, and a tie to the even", function()
      local inputs, expected = halves.near_ties(dtype, 2 ^ -50, 7)
      local got = {}
      for i, value in ipairs(inputs) do
        got[i] = gpu[dtype](value)
      end
      assert_identical(expected, got, inputs)
      assert_identical(
        { INF, -INF, NAN, 1 },
        { gpu[dtype](1e300), gpu[dtype](-INF), gpu[dtype](NAN), gpu[dtype](true) }
      )
    end)

    it("is made, written and shown like any other dtype", function()
      local a = gpu.full({ 2, 2 }, 1.5, dtype)
      a[1][2] = 1 + 2 ^ -12
      a[2] = { -3, largest }
      assert.same({ { 1.5, -3 }, { 1, largest } }, a:transpose():clone():totable())
      assert.equal(8, #a:tobytes())
      assert.matches(" of " .. dtype .. " on .*\n{1.5,   1}$", tostring(a[1]))
      assert.same({ 0, 1 }, { gpu.zeros(1, dtype)[1], gpu.ones(1, dtype)[1] })
      fails("an array of " .. dtype .. " cannot hold", gpu.full, 1, 2 * largest, dtype)
      fails("an array of " .. dtype .. " cannot hold", gpu.array, { 1, 2 * largest }, dtype)
    end)

    it("keeps its name in the parameters of translated source", function()
      local options = { args = { dtype }, dtype = dtype, target = "cuda" }
      local source, _, parameters = gpu.translate(math.abs, options)
      assert.matches("const unsigned short %*", source)
      assert.same({ dtype, dtype }, { parameters[3].dtype, parameters[4].dtype })
    end)

    it("is refused as a precision to compute in", function()
      fails("must be float32 or float64", gpu.default_dtype, dtype)
      fails('must be "float32" or "float64"', gpu.generate, 1, math.sin, { float = dtype })
      fails("only for storage", gpu.cfunction, { params = { dtype .. " x" }, returns = "float32", body = "return x;" })
      fails("holds float32 or float64", gpu.sparse, { 1, 1 }, { 1 }, { 1 }, { 1 }, dtype)
    end)
  end)

  describe(dtype .. " in kernels #schedules", function()
    it("is read as the float32 that it equals", function()
      local bytes, values = halves.patterns(dtype, 7)
      local wide = gpu.frombytes(bytes, #values, dtype):astype("float32")
      assert_identical(values, wide:totable())
    end)

    for source, gap in pairs({ float32 = 2 ^ -23, float64 = 2 ^ -50 }) do
      it("is rounded once from " .. doubles.tagged(source), function()
        local inputs, expected = halves.near_ties(dtype, gap, 61)
        assert_identical(expected, gpu.array(inputs, source):astype(dtype):totable(), inputs)
      end)
    end

    it("is rounded once from an integer", function()
      local digits = dtype == "float16" and 11 or 8
      local inputs, expected = { 0, -1 }, { 0, -1 }
      for top = digits + 1, dtype == "float16" and 15 or host.is_jit and 52 or 62 do
        local power, half_step = math.floor(2 ^ top), math.floor(2 ^ (top - digits))
        for offset, steps in pairs({ [-1] = 0, [0] = 0, [1] = 2 }) do
          for sign = -1, 1, 2 do
            inputs[#inputs + 1] = sign * (power + half_step + offset)
            expected[#inputs] = sign * (power + steps * half_step) + 0.0
          end
        end
      end
      assert_identical(expected, gpu.array(inputs, "int64"):astype(dtype):totable(), inputs)
      assert_identical(expected, gpu.array(inputs, dtype):totable(), inputs)
    end)

    it("is computed in float32, cast as on the host, and stored under branches and by index", function()
      local cast, count = gpu[dtype], 100
      local values, expected, stored = {}, {}, {}
      for i = 1, count do
        values[i] = cast(i * 1.25)
        expected[i] = cast(values[i] * 1025) + cast(0.1) * 1024
        stored[count + 1 - i] = i % 3 == 0 and cast(values[i] + 1 / 64) or 0
      end
      local a, out, tenth = gpu.array(values, dtype), gpu.zeros(count, dtype), 0.1
      local results = gpu.generate(count, function(i)
        if i % 3 == 0 then
          out[count + 1 - i] = a[i] + 1 / 64
        end
        return cast(a[i] * 1025) + cast(tenth) * 1024
      end)
      assert.equal("float32", results.dtype)
      assert.same({ expected, stored }, { results:totable(), out:totable() })
    end)

    it("gives float32 in expressions that do not only pick, and rounds a lazy function's result", function()
      local a = gpu.array({ 256, -0.5 }, dtype)
      local squares = a * a + 2 ^ -6
      assert.same({ "float32", "float32" }, { squares.dtype, gpu.where(a:gt(0), a, 0.1).dtype })
      assert.same({ dtype, { 256, 0 } }, { a:maximum(0).dtype, a:maximum(0):totable() })
      local thirds = a:map(function(v)
        return v / 3
      end, { dtype = dtype, lazy = true })
      assert.same(
        { 65536 + 2 ^ -6 + gpu[dtype](256 / 3), 0.25 + 2 ^ -6 + gpu[dtype](-0.5 / 3) },
        (squares + thirds):totable()
      )
    end)

    it("takes infinities in a store, and refuses a finite number that would become one", function()
      local out = gpu.zeros(3, dtype)
      out:assign(gpu.array({ INF, NAN, -largest }, "float32"))
      assert_identical({ INF, NAN, -largest }, out:totable())
      fails("does not fit in " .. dtype, function()
        out:assign(gpu.array({ 1, largest * (1 + 2 ^ -8.5), 2 }, "float32")):totable()
      end)
    end)
  end)
end

describe("lower_halves #nodevice", function()
  it("leaves only the bits of a half that is copied", function()
    local function lowered(fn)
      for _, step in ipairs(passes.list(fn, { args = { "float16" }, dtype = "float16" })) do
        if step.pass == "lower_halves" then
          return step.listing
        end
      end
    end
    assert.matches("i32 = load.*from_float16.*to_float16", lowered(math.abs))
    assert.not_matches("_float16", lowered(gpu.float16))
  end)
end)

describe("accumulations into 16-bit floats #schedules", function()
  it("work where each element has its own cell, and are refused with advice where a cell is shared", function()
    local totals, keys = gpu.ones(3, "float16"), gpu.array({ 3, 1, 2 }, "int32")
    local function add(i)
      totals[keys[i]] = totals[keys[i]] + i
    end
    gpu.each(3, add)
    assert.same({ 3, 4, 2 }, totals:totable())
    keys:fill(1)
    fails("add up in one of float32", function()
      gpu.each(3, add)
      gpu.sync()
    end)
  end)
end)
