-- Functions defined inside kernels, held against the host running the same source.
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local INPUT = { -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 40 }

local AGREE = {
  ["see the latest value of a local"] = [[
    return function(x)
      local k = 1
      local function add(v) return v + k end
      local first = add(x)
      if x > 2 then k = 10 end
      for _ = 1, 2 do k = k * 2; first = first + add(0) end
      return first * 1000 + add(x)
    end]],
  ["keep a local alive that only they read"] = [[
    return function(x)
      local hidden = x * 7
      local function get() return hidden end
      local s = 0
      while s < x do if s % 2 == 0 then s = s + 3 else s = s + 1 end end
      return s + get()
    end]],
  ["are passed down, also in a tail call"] = [[
    local function twice(f, v) return f(f(v)) end
    return function(x)
      local step = x % 3
      if x > 10 then return twice(function(v) return v - step end, x) end
      return twice(function(v) return twice(function(w) return w * 2 + step end, v) end, x)
    end]],
  ["reach upvalues and globals through two levels"] = [[
    local scale, weights = 3, { 1, 2, 4 }
    return function(x)
      local function outer(a)
        local function inner(b) return math.abs(a - b) * scale + weights[x % 3 + 1] end
        return inner(1) + inner(x)
      end
      return outer(5)
    end]],
  ["are made anew in each pass of a loop"] = [[
    return function(x)
      local s = 0
      for i = 1, 4 do
        local square = i * i
        local function term() return square * x + i end
        if term() > 100 then break end
        if i == 2 then goto continue end
        s = s + term()
        ::continue::
      end
      return s
    end]],
  ["outlive a scope whose locals they do not use"] = [[
    return function(x)
      local f
      do local unused = x; local function g() return unused end; f = function(v) return v + x end; x = g() + 1 end
      return f(2)
    end]],
  ["may be nil on some paths, and have a type"] = [[
    return function(x)
      local f = x > 3 and function() return x end or nil
      return (f and f() or -1) + (type(f) == "function" and 100 or 0)
    end]],
  ["serve as iterators"] = [[
    return function(x)
      local s = 0
      for i in function(_, last) if last < x then return last + 1 end end, nil, 0 do s = s + i end
      return s
    end]],
  ["in one helper at two depths are no recursion"] = [[
    local function apply(f, v) return f(v) end
    local function plus_one(f, v) return apply(function(w) return f(w) + 1 end, v) end
    return function(x) return plus_one(function(v) return plus_one(math.abs, v) * 2 end, x) end]],
  ["assign to the kernel's locals"] = [[
    return function(x)
      local s = 0
      local function bump() s = s + 1 end
      bump()
      return s
    end]],
  ["are returned"] = [[
    local function adder(k) return function(v) return v + k end end
    return function(x) return adder(x)(1) end]],
  ["outlive the locals that they use"] = [[
    return function(x)
      local f
      do local k = x; f = function() return k end end
      return f()
    end]],
  ["keep the variable of an earlier iteration"] = [[
    return function(x)
      local previous
      for i = 1, 3 do
        if previous then x = x + previous() end
        previous = function() return i end
      end
      return x
    end]],
  ["are chosen by data"] = [[
    return function(x)
      local f = x > 0 and function() return 1 end or function() return 2 end
      return f()
    end]],
}

local REFUSED = {
  {
    "case:2: a kernel cannot use recursion that depends on data, or that goes this deep (count -> count)",
    [[return function(x)
        local function count(n) if n <= 0 then return 0 end return 1 + count(n - 1) end
        return count(x)
      end]],
  },
}

describe("functions defined inside a kernel #schedules", function()
  for name, source in pairs(AGREE) do
    it(name, function()
      local fn, expected = host.evaluate(source), {}
      for index, value in ipairs(INPUT) do
        expected[index] = fn(value)
      end
      assert.same(expected, gpu.run_on_gpu(INPUT, fn))
    end)
  end

  it("work in stripped code", function()
    local fn = host.evaluate("return function(x) local k = x + 1; local function f() return k * 2 end; return f() end")
    assert.same({ 4, 6 }, gpu.run_on_gpu({ 1, 2 }, load(string.dump(fn, true))))
  end)
end)

describe("functions defined inside a kernel #hosts", function()
  for _, case in ipairs(REFUSED) do
    it("are refused with " .. case[1], function()
      fails(case[1], gpu.run_on_gpu, INPUT, host.evaluate(case[2]))
    end)
  end
end)
