-- gpu.grad itself: its arguments, tracked numbers, expressions, views and writes.
local differences = require("spec.support.differences")
local fails = require("spec.support.fails")
local gm = require("gpu.math")
local gpu = require("gpu")
local host = require("spec.support.host")

local check, sample = differences.check, differences.sample

describe("gpu.grad #doubles", function()
  it("gives the value, and a gradient in the form of each argument", function()
    local x = gpu.array({ 1, 2 })
    local value, by_x, by_model, by_label, by_count = gpu.grad(function(v, model, label, count)
      assert.same({ "a", "int32" }, { label, count.dtype })
      return (v * model.weights[1]):sum() * model.at.x
    end)(x, { weights = { gpu.array({ 3, 4 }), gpu.ones(3) }, at = gm.vec2(2, 5) }, "a", gpu.ones(1, "int32"))
    assert.same({ 22, { 6, 8 } }, { value, by_x:totable() })
    assert.same({ { 2, 4 }, { 0, 0, 0 } }, { by_model.weights[1]:totable(), by_model.weights[2]:totable() })
    assert.equal(gm.vec2(11, 0), by_model.at)
    assert.same({}, { by_label, by_count })
  end)

  it("tells two uses of one array apart, and takes a captured array for a constant", function()
    local a = gpu.array({ 1, 2 })
    local _, first, second = gpu.grad(function(x, y)
      return (x * y * y * a):sum()
    end)(a, a)
    assert.same({ { 1, 8 }, { 2, 16 } }, { first:totable(), second:totable() })
  end)

  it("needs nothing zeroed between calls, and leaves its arguments as they were", function()
    local x = gpu.array({ 1, 2 })
    local gradient = gpu.grad(function(v)
      local squares = v * v
      v:fill(7)
      return squares:sum()
    end)
    for _ = 1, 2 do
      assert.same({ 2, 4 }, select(2, gradient(x)):totable())
    end
    assert.same({ 1, 2 }, x:totable())
  end)

  it("takes records", function()
    local _, slopes = gpu.grad(function(bodies)
      return (bodies.fields.mass * bodies.fields.at.x):sum()
    end)(gpu.records({ { mass = 2, at = { x = 3 } } }))
    assert.same({ { mass = 3, at = { x = 2 } } }, slopes:totable())
  end)

  it("keeps float32, and gives float32 for halves", function()
    local _, single, half = gpu.grad(function(x, y)
      return (x * y * gpu.array({ 0.5 })):sum()
    end)(gpu.array({ 3 }, "float32"), gpu.array({ 4 }, "float16"))
    assert.same({ "float32", 2, "float32", 1.5 }, { single.dtype, single[1], half.dtype, half[1] })
  end)

  it("refuses a result that is not one number, and itself", function()
    fails("must return one number, such as a:sum(); got an array of shape {2}", gpu.grad(gpu.constant), gpu.ones(2))
    fails("no second derivatives", gpu.grad(gpu.grad(gpu.constant)), 1)
  end)

  it("works again after an error, which keeps its line", function()
    local message = fails(
      "stop",
      gpu.grad(function()
        error("stop")
      end)
    )
    assert.matches("tape_spec.lua:%d+: stop", message)
    assert.same({ 3 }, gpu.array({ 3 }):totable())
    assert.same({ 9, 6 }, { gpu.grad(function(x)
      return x * x
    end)(3) })
  end)
end)

describe("a tracked number #doubles #hosts", function()
  it("has arithmetic and the methods of arrays", function()
    local function formula(x, y)
      local sum = -x + 2 / y - x ^ y + 2 ^ x + (7 * x) % y + x:sqrt():log() + y:log(x + 1) + x:atan(y)
      for _, name in ipairs({ "exp", "sin", "cos", "tan", "asin", "acos", "sinh", "cosh", "tanh", "erf", "log1p" }) do
        sum = sum + x[name](x)
      end
      return sum + x:maximum(y) * x:minimum(y) + (x - y):abs() * y:floor() + y:clamp(0, x) + gpu.expm1(x)
    end
    local value, by_x, by_y = gpu.grad(formula)(0.7, 2.25)
    local x, y = gpu.array({ 0.7 }), gpu.array({ 2.25 })
    assert.near(formula(x, y)[1], value, 1e-12)
    assert.near((formula(x + 1e-6, y) - formula(x - 1e-6, y))[1] / 2e-6, by_x, 1e-6)
    assert.near((formula(x, y + 1e-6) - formula(x, y - 1e-6))[1] / 2e-6, by_y, 1e-6)
  end)

  it("compares with numbers, and prints", function()
    check(function(x)
      assert.same({ true, true, false, "x=" .. gpu.constant(x) }, { x < 1, 0 <= x, x > x, "x=" .. x })
      return x
    end, 0.5)
  end)

  it("mixes with arrays", function()
    check(function(a, k)
      return k * a + a / k - (k ^ a):maximum(k) + gpu.full(3, a[2]) * { k, 1, a[3] }
    end, sample({ 3 }), 1.2)
  end)

  it("stays a float beside integers, even if it is whole", function()
    local counts = gpu.array({ 1, 5 }, "int32")
    local value, slope = gpu.grad(function(s)
      return (counts * s):sum() + counts:minimum(s):sum() + gpu.where(counts:gt(2), s, 0):sum() + s:max(0)
    end)(2)
    assert.same({ 19, 9 }, { value, slope })
  end)

  it("is named where only a plain number will do", function()
    fails("gpu.float32 needs a number or a boolean, got a tracked number", gpu.grad(gpu.float32), 2)
    fails("must be an integer, got a tracked number", gpu.grad(gpu.ones(2).roll), gpu.ones(2), 1)
  end)

  it("never turns into a plain one unseen", function()
    local function within(action)
      return gpu.grad(function(a)
        return action(a)
      end), gpu.ones(2)
    end
    for _, name in ipairs({ "totable", "tobytes", "buffer" }) do
      local method = gpu.ones(1)[name]
      fails("no rule for a:" .. name .. ", which would turn tracked values into plain ones", within(method))
    end
    fails(
      "no rule for gpu.save",
      within(function(a)
        gpu.save("unwritten.npz", { a = a })
      end)
    )
    fails(
      "number expected",
      within(function(a)
        return math.sqrt(a[1])
      end)
    )
    fails(
      "must return one number",
      within(function(a)
        return tonumber(a[1])
      end)
    )
  end)

  it("is let go of by gpu.constant", function()
    local _, slopes = gpu.grad(function(a)
      assert.same({ { 2, 3 }, 5 }, { gpu.constant(a):totable(), gpu.constant(a:sum()) })
      return (a * gpu.constant(a)):sum()
    end)(gpu.array({ 2, 3 }))
    assert.same({ 2, 3 }, slopes:totable())
  end)

  it("is a constant to a later call, if the script has kept it", function()
    local kept
    local gradient = gpu.grad(function(x)
      kept = kept or x
      return kept * x
    end)
    assert.same({ 9, 6 }, { gradient(3) })
    assert.same({ 6, 3 }, { gradient(2) })
    assert.equal(4, kept + 1)
  end)
end)

describe("the gradient of an expression #doubles", function()
  it("goes through each elementwise method", function()
    check(function(x, y)
      local u = x / 2
      local _, fraction = (3 * x):modf()
      local angles = x:sin() * y:cos() + u:tan() + u:asin() * u:acos() + x:atan() + x:atan(y) + x:deg() * y:rad()
      local powers = x ^ y + x ^ 2 + x:sqrt() / y:exp() + x:log() + x:log(y + 1) + x:log2() * y:log10() + x:ldexp(2)
      local others = x:sinh() * y:cosh() + x:tanh() + x:erf() + x:log1p() * (-y):expm1() + (x:frexp()) + fraction
      return angles + powers + others + (x - y):abs() + (5 * x) % y + x:minimum(y) + x:clamp(0.8, y) + x:floor()
    end, sample({ 2, 3 }), sample({ 3 }, 2))
  end)

  it("takes nothing from the side of gpu.where that is not chosen", function()
    local _, slopes = gpu.grad(function(w)
      local measured = gpu.array({ 1, 0 / 0, 4 })
      return gpu.where(measured:isnan(), 0, (w - measured) ^ 2):sum() + gpu.where(w:gt(0), w:sqrt(), 0):sum()
    end)(gpu.array({ -1, 0, 4 }))
    assert.same({ -4, 0, 0.25 }, slopes:totable())
  end)

  it("goes through views and copies", function()
    check(function(m)
      local turned = m:transpose():reshape({ 2, 3 })
      return turned * m[{ { 2, 1, -1 } }] * m[2] + m[{ {}, 1 }]:unsqueeze(2):broadcast_to({ 2, 3 }) * m[{ -1, -1 }],
        gpu.stack({ m[1], gpu.array(m[2]):astype("float64") })
    end, sample({ 2, 3 }))
  end)

  it("follows writes, through any view and to any array", function()
    check(function(m, k)
      local other = gpu.ones({ 2, 3 })
      local row = other[2]
      other[{ {}, { 2, 3 } }] = m[{ {}, { 1, 2 } }] * k
      m[1][2] = m[2][3] * row[2]
      m[2] = { k, 1, m[1][2] }
      m[{ {}, { 2, 3 } }]:assign(m[{ {}, { 1, 2 } }])
      row:assign(row * m[1])
      other[1]:fill(k)
      return m, other
    end, sample({ 2, 3 }), 1.5)
  end)

  it("outlasts the freeing of its operands", function()
    local _, slopes = gpu.grad(function(x)
      local y = x:exp():eval()
      local total = (y * y):sum()
      x:free()
      y:free()
      host.collect()
      return total
    end)(gpu.zeros(2))
    assert.same({ 2, 2 }, slopes:totable())
  end)
end)

describe("gpu.with_gradient #doubles", function()
  local cube = gpu.kernel(function(from, to)
    local i = gpu.global_id(1)
    to[i] = from[i] ^ 3
  end)

  local function cubed(x)
    local y = gpu.empty(x.shape)
    cube:launch({ grid = 1, block = #x }, x, y)
    return y
  end

  it("supplies the rule that a cooperative kernel lacks", function()
    fails("gpu.grad has no rule for kernel:launch", gpu.grad(cubed), gpu.ones(4))
    local ruled = gpu.with_gradient(cubed, function(g, y, x)
      return 3 * g * y / x
    end)
    check(function(x)
      local y = ruled(x)
      x:fill(0)
      return y
    end, sample({ 4 }))
  end)

  it("takes and gives numbers and tables", function()
    local polar = gpu.with_gradient(function(point)
      return { r = math.sqrt(point.x ^ 2 + point.y ^ 2), unused = 1 }
    end, function(g, result, point)
      assert.equal(0, g.unused)
      return { x = g.r * point.x / result.r, y = g.r * point.y / result.r }
    end)
    check(function(x, y)
      return polar({ x = x, y = y * y }).r
    end, 3, 2)
  end)

  it("raises where a gradient would be lost", function()
    local function gradient_with(make, rule)
      return gpu.grad(function(x)
        return gpu.with_gradient(make(x), rule)(x):sum()
      end), gpu.ones(2)
    end
    local function copying()
      return gpu.constant
    end
    fails("must give a gradient for all of argument 1", gradient_with(copying, function() end))
    fails(
      "gave shape {3} for argument 1, which has {2}",
      gradient_with(copying, function()
        return gpu.ones(3)
      end)
    )
    fails(
      "not one of its arguments",
      gradient_with(function(captured)
        return function(x)
          return x * captured
        end
      end, error)
    )
    fails(
      "must not change or free an argument",
      gradient_with(function()
        return function(x)
          return x:fill(0)
        end
      end, error)
    )
    local copy_into = gpu.with_gradient(function(x, out)
      return out:assign(x)
    end, error)
    fails(
      "must not change or free an argument",
      gpu.grad(function(x)
        local out = gpu.zeros(2)
        copy_into(x, out)
        return out:sum()
      end),
      gpu.ones(2)
    )
  end)
end)
