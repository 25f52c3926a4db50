local Random = require("spec.support.random")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local sorting = require("spec.support.algorithms.sorting")

describe("sort and argsort of random shapes #backends", function()
  local is_cpu = gpu.device().kind == "cpu"
  local patterns = {}
  for name in pairs(sorting.PATTERNS) do
    patterns[#patterns + 1] = name
  end
  table.sort(patterns)

  for dtype in pairs(sorting.SIZES) do
    it("agree with plain Lua on " .. dtype, function()
      local random = Random.new(#dtype + dtype:byte(1) + dtype:byte(-1))
      for _, pattern in ipairs(patterns) do
        for _, longest in ipairs({ 300, 5000, is_cpu and 150000 or 10000 }) do
          local shape = { random:integer(1, 2), random:integer(math.floor(longest / 3), longest) }
          sorting.check_pattern(dtype, shape, pattern, random:chance(0.5), random)
        end
      end
    end)
  end
end)

describe("sorting billions of elements #heavy #backends", function()
  it("is right for the longest row and for more in all, and refuses a longer row", function()
    local longest = 2 ^ 31
    local a = gpu.zeros(longest + 256, "uint8")
    fails("cannot sort 2147483904 elements in one row: the limit is 2147483648", a.sort, a)
    a[1], a[longest - 5], a[longest + 1] = 9, 4, 7

    local row = a[{ { 1, longest } }]:sort()
    assert.same({ 0, 0, 4, 9 }, { row[1], row[longest - 2], row[longest - 1], row[longest] })
    row:free()

    local rows = a:reshape({ 2, a.count / 2 }):sort()
    assert.same({ { 0, 0, 9 }, { 0, 4, 7 } }, rows[{ {}, { -3, -1 } }]:totable())
    rows:free()
    a:free()
    gpu.device():trim()
  end)
end)
