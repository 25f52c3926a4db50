-- A kernel's error reaches every rank once, as one device would word it, and the script can go on.
local checks = require("spec.support.group.scripts.checks")
local gpu = require("gpu")

local same, raises = checks.same, checks.raises
local numbers, bad = checks.counting({ 7, 3 }), 0

local function picky(v)
  return assert(v ~= bad, "a bad number") and 2 * v
end

local a = gpu.array(numbers, "float32")
local plain = gpu.array(numbers, { dtype = "float32", device = checks.plain })
local doubled = plain:map(picky):totable()

local function smooth(b)
  return gpu.generate({ 7, 3 }, function(i, j)
    return b[math.max(i - 1, 1)][j] + b[math.min(i + 1, 7)][j]
  end)
end

local WAITS = {
  gpu.sync,
  function(b)
    return b[1][1]
  end,
  function(b)
    smooth(b):totable()
  end,
  function(b)
    return b:totable()
  end,
  function(b)
    return b:sum()
  end,
  function(b)
    return tostring(b)
  end,
  function()
    return a[1][1]
  end,
}

for index = 1, checks.is_thorough and #WAITS or 3 do
  for _, value in ipairs(checks.is_thorough and { 1, 11, 20 } or { 20 }) do
    local b = gpu.zeros({ 7, 3 }, "float32")
    bad = value
    local expected = select(
      2,
      pcall(function()
        plain:map(picky):totable()
      end)
    )
    same(
      expected,
      raises("a bad number", function()
        a:map(picky, { out = b })
        if index == 1 then
          gpu.sync()
        end
        WAITS[index](b)
      end, picky)
    )
    gpu.sync()
    same(numbers, a:totable())
    raises("spoiled", function()
      b:totable()
    end)
    for _, row in ipairs({ 1, 7 }) do
      raises("spoiled", function()
        local _ = b[row][1]
      end)
      raises("spoiled", function()
        b[row]:totable()
      end)
    end
    bad = 0
    a:map(picky, { out = b })
    same(doubled, b:totable())
    same(doubled[2][1] + doubled[4][1], smooth(b)[3][1])
  end
end

-- What a failed call was to make or overwrite must not pass for its result, once the error has been caught.
local spoiled, target, sums = gpu.zeros({ 7, 3 }, "float32"), a:clone(), nil
bad = 20
raises("a bad number", function()
  a:map(picky, { out = spoiled })
  gpu.sync()
end, picky)
raises("spoiled", function()
  sums = spoiled:cumsum(2)
  gpu.sync()
end)
checks.holds(not sums or not pcall(sums.totable, sums), "the sums of a spoiled array can be read")
raises("spoiled", function()
  target:assign(spoiled[{ { 7, 1, -1 } }])
  gpu.sync()
end)
local is_readable, left = pcall(target.totable, target)
same(numbers, is_readable and left or numbers)
same(numbers, target:assign(a):totable())

-- An expression names the element of the whole, whichever call comes to compute it.
local divisors = gpu.array({ 1, 2, 3, 4, 5, 0, 7 }, "int32")
local function shifted(b)
  return gpu.generate(7, function(i)
    return b[i % 7 + 1]
  end)
end
for _, use in ipairs({ shifted, divisors.eval, divisors.squeeze }) do
  local ok, message = pcall(function()
    return use(divisors % divisors)[6]
  end)
  checks.holds(not ok and message:find("at element [6]", 1, true), message)
end

-- The errors of a call itself are raised at once, on the script's line.
raises("shape", function()
  local _ = a + gpu.zeros({ 2, 2 })
end)
raises("out of range", function()
  a[8] = 1
end)
raises("gpu.prepare takes", function()
  gpu.prepare(print)
end)
raises("device:buffer cannot work on a group", function()
  checks.group:buffer(8)
end)
same(numbers, a:totable())
checks.finish()
