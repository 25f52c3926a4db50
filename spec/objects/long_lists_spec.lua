-- Long lists whose keys depend on data. They lie in private arrays, which must not show in any answer.
local conformance = require("spec.cases.conformance")
local gpu = require("gpu")
local host = require("spec.support.host")

local HISTOGRAM = [[return function(n)
  local bins, best = {}, 1
  for i = 1, 100 do bins[i] = 0 end
  for k = 1, n do
    local bin = (k * k * 7 + n) % 100 + 1
    bins[bin] = bins[bin] + 1
  end
  for i = 2, #bins do
    if bins[i] > bins[best] then best = i end
  end
  return best * 1000 + bins[best] + (bins[n * 9] or 0.5)
end]]

local SOURCES = {
  ["a histogram"] = HISTOGRAM,
  ["a stack, which starts with integers and takes floats"] = [[return function(n)
    local stack, top, sum = {}, 1, 0
    for i = 0, 31 do stack[i] = 0 end
    stack[1] = n
    while top > 0 do
      local v = stack[top]
      top, sum = top - 1, sum + v
      if v > 3 then stack[top + 1], stack[top + 2], top = v / 2, math.floor(v / 3), top + 2 end
    end
    return sum + stack[0] + stack[31]
  end]],
  ["booleans"] = [[return function(n)
    local is_prime, count = {}, 0
    for i = 2, 80 do is_prime[i] = true end
    for i = 2, n % 9 do
      for j = i * i, 80, i do is_prime[j] = false end
    end
    for i = 1, n do count = count + (is_prime[i] and 1 or is_prime[i] == nil and 100 or 0) end
    return count
  end]],
  ["elements that become nil, strings or tables, and move"] = [[return function(n)
    local t = {}
    for i = 1, 30 do t[i] = i * n end
    t[n % 30 + 1] = t[n * 7 % 30 + 1] + 1
    if n % 2 == 0 then table.remove(t, n % 30 + 1) else table.insert(t, n % 30 + 1, -5) end
    if n % 3 == 0 then t[4] = {v = t[5]} elseif n % 3 == 1 then t[n % 29 + 1] = "gone" end
    local sum = #t
    for i, v in ipairs(t) do sum = sum * 3 % 1009 + (type(v) == "table" and v.v or v == "gone" and i or v) end
    return sum
  end]],
  ["a list from the iteration before"] = [[return function(n)
    local before
    for k = 0, n % 4 do
      local now = {}
      for i = 1, 28 do now[i] = i + k end
      now[n % 28 + 1] = before and before[(n + k) % 28 + 1] * 2 or 0
      before = now
    end
    return before[n % 28 + 1] + before[3]
  end]],
  ["two lists from one helper, and a choice between them"] = [[
    local function counted(from)
      local t = {}
      for i = 1, 27 do t[i] = from + i end
      return t
    end
    return function(n)
      local a, b = counted(0), counted(100)
      local picked = n % 2 == 0 and a or b
      for k = 1, n % 5 do
        picked[(n + k) % 27 + 1] = a[n % 27 + 1] + b[k]
        a, b = b, a
      end
      if n > 6 then picked = {7, 8, 9} end
      return a[(n + 1) % 27 + 1] * 1000 + b[(n + 2) % 27 + 1] + picked[2] * 1e6
    end]],
}

describe("a long list with keys from data #schedules #hosts #doubles", function()
  local cases = {}
  for name, source in pairs(SOURCES) do
    cases[#cases + 1] = { name = name, source = source, input = { 0, 1, 2, 3, 4, 5, 6, 7, 11, 12, 30, 44, 97 } }
  end
  conformance(it, cases)
end)

describe("the code for a long list #nodevice", function()
  it("compares a key with none of the others", function()
    local source = gpu.translate(host.evaluate(HISTOGRAM), { args = { "int32" } })
    assert.matches("bins_%d+%[100%]", source)
    assert.not_matches("== 57", source)
  end)
end)
