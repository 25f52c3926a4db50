local algorithms = require("spec.support.group.algorithms")
local gpu = require("gpu")
local check, sample = algorithms.check, algorithms.sample

local NAMES = "sum prod min max argmin argmax any all mean var std norm logsumexp"
local ALONG = { false, 1, -1, { dim = 1, keepdim = true }, { keepdim = true }, { dim = { 1, 3 } }, { dim = { 2, 3 } } }

local function each_name(visit)
  for name in NAMES:gmatch("%S+") do
    visit(name)
  end
end

local function reducing(name, along)
  return function(a)
    return a[name](a, along or nil)
  end
end

local function weighed(value)
  return gpu.is_array(value) and (value * sample(value.shape, nil, 5)):sum() or 3 * value
end

each_name(function(name)
  for index, along in ipairs(ALONG) do
    for _, height in ipairs({ 2, 301 }) do
      check(("%s %d of %d rows"):format(name, index, height), function()
        return sample({ height, 2, 3 }) / 8 + 1
      end, reducing(name, along), { sends = name == "prod" and 9000 or 1500 })
    end
  end
  for _, dtype in ipairs({ "float32", "float16", "int8", "int64", "bool" }) do
    for _, along in ipairs({ false, 1, 2 }) do
      check(("%s of %s along %s"):format(name, dtype, along), function()
        return sample({ 7, 3 }, dtype)
      end, reducing(name, along), { tolerance = dtype:find("float") and 1e-6 })
    end
  end
  for _, along in ipairs({ false, 1, 2 }) do
    local is_free = along or not name:find("arg")
    check(("%s of a transpose along %s"):format(name, along), function()
      return (sample({ 301, 3 }) / 8 + 1):transpose()
    end, reducing(name, along), { sends = is_free and name ~= "prod" and 1500 or nil })
    check(("%s of a reversed slice along %s"):format(name, along), function()
      return sample({ 11, 4 })[{ { -2, 2, -2 }, { 2, 4 } }]
    end, reducing(name, along))
    check(("%s with NaN and infinities along %s"):format(name, along), function()
      return gpu.array({ { 1, 2, 3 }, { 1, math.huge, 0 }, { 0 / 0, 5, -math.huge }, { 1, 1, 1 }, { 0 / 0, 0, 2 } })
    end, reducing(name, along))
    check(("%s near overflow along %s"):format(name, along), function()
      return gpu.array({ { -1e308 }, { 0 }, { 1e308 }, { 1e308 }, { -5e307 }, { 0 } })
    end, reducing(name, along))
  end
  local needs_one = name:find("min") or name:find("max")
  check(name .. " of nothing", function()
    return gpu.zeros({ 0, 3 })
  end, reducing(name), { fails = needs_one ~= nil })
  check(name .. " along a dimension that is not there", function()
    return sample({ 5, 3 })
  end, reducing(name, 3), { fails = true })
  for _, along in ipairs(name:find("^a") and {} or { false, 1, 2 }) do
    check(
      ("the gradient of %s along %s"):format(name, along),
      function()
        return sample({ 7, 3 }, "int32"):astype("float64") + 1, 1.5
      end,
      gpu.grad(function(a, scale)
        return weighed(reducing(name, along)(a * scale)) * scale
      end)
    )
  end
end)

check("a sum that wraps", function()
  return gpu.full(6, 2 ^ 62, "int64") + gpu.array({ 0, 0, 0, 0, -2 ^ 62, -2 ^ 62 }, "int64")
end, reducing("sum"))

check("a long sum of float32", function()
  return gpu.full(300001, 0.1, "float32")
end, reducing("sum"), { sends = 0 })

check("the variance of a sample", function()
  return sample({ 7, 3 })
end, reducing("var", { dim = 1, correction = 1 }))

check("a wrong correction", function()
  return sample({ 7, 3 })
end, reducing("var", { correction = "x" }), { fails = true })

local function two()
  return sample({ 301, 3 }), sample({ 301, 3 }, nil, 1)
end

check("dot and allclose", two, function(a, b)
  return a:dot(b), a:dot(b, 1), a:dot({ 1, 2, 3 }, 2), a:transpose():dot(b:transpose()), a:allclose(b), a:allclose(a)
end, { sends = 500 })

check("dot of other shapes", two, function(a, b)
  return a:dot(b[1])
end, { fails = true })

check(
  "the gradient of dot, and a branch on it",
  two,
  gpu.grad(function(a, b)
    local product = a:dot(b)
    return (product * product > a:max() and product or -product) * (a - a:mean()):norm()
  end),
  { sends = 500 }
)
