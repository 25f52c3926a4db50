-- table.sort of the lists that a kernel makes.
local conformance = require("spec.cases.conformance")
local fails = require("spec.support.fails")
local gpu = require("gpu")

local INPUT = { 0, 1, 2, 3, 4, 5, 6, 7, 11, 12, 30, 101 }

local function case(name, fill)
  local digest = " local s = 0 for i = 1, #t do s = (s * 31 + t[i]) % 1000003 end return s end"
  return { name = name, source = "return function(x) local t = {} " .. fill .. digest, input = INPUT }
end

describe("table.sort orders #schedules #hosts #doubles", function()
  conformance(it, {
    case("nine numbers", "for i = 1, 9 do t[i] = (x * i * 37 + i * i) % 23 end table.sort(t)"),
    case(
      "a list whose length depends on data, by a function",
      [[for i = 1, 6 do if (x + i) % 3 > 0 and i <= x then t[#t + 1] = x * i * 37 % 23 + 0.5 end end
      table.sort(t, function(a, b) return a > b end)]]
    ),
    case(
      "objects, which keep their identity",
      [[local list = {}
      for i = 1, 5 do list[i] = {d = (x * i * 37 + i * i) % 23 * 8 + i} end
      local first = list[1]
      table.sort(list, function(a, b) return a.d < b.d end)
      first.d = -1
      for i = 1, 5 do t[i] = list[i].d end]]
    ),
  })
end)

describe("table.sort #backends", function()
  -- A network that sorts every list of zeros and ones sorts every list.
  it("orders every list of up to 11 bits", function()
    local source = [[function(bits, length)
      local t, ones = {}, 0
      for i = 1, 11 do
        if i > length then break end
        t[i] = math.floor(bits / 2 ^ (i - 1)) % 2
        ones = ones + t[i]
      end
      table.sort(t)
      for i = 1, #t do if t[i] ~= (i > #t - ones and 1 or 0) then return false end end
      return #t == length
    end]]
    local lengths = gpu.range(0, 11, 1, "int32"):reshape({ 12, 1 })
    assert.is_true(gpu.map(source, gpu.range(0, 2047, 1, "int32"), lengths, { float = "float32" }):all())
  end)

  it("names what it cannot order", function()
    fails("holds NaN", gpu.run_on_gpu, { 0.5 }, "function(x) local t = {1, (x - x) / 0} table.sort(t) return 1 end")
    fails("attempt to compare", gpu.run_on_gpu, { 1 }, "function(x) local t = {{x}, {}} table.sort(t) return 1 end")
    fails("has not made itself", gpu.run_on_gpu, { 1 }, "function(x) table.sort(package.loaded) return 1 end")
  end)
end)
