-- Tables and closures where paths meet. Most of these are random programs, reduced.
local conformance = require("spec.cases.conformance")

local INPUT = { 0, 1, 2, 3, 4, 5, 6, 7, 11, 12, 30 }

local function cases_of(sources)
  local cases = {}
  for index, source in ipairs(sources) do
    cases[index] = { name = source[1], source = source[2], input = INPUT }
  end
  return cases
end

local CASES = cases_of({
  {
    "a closure keeps the counter of a loop that has a break",
    [[local function half(x) return x * 0.5 end
      return function(n)
        local g = ({ half, math.abs, half })[n % 3 + 1]
        for k = 1, n % 4 do
          g = function(x) return x + k end
          if n > 5 then break end
        end
        return g(2)
      end]],
  },
  {
    "a captured number ends a recursion",
    [[local depth = 2
      local function walk(x, left) if left == 0 then return x end return walk(x * 3, left - 1) end
      return function(n) return walk(n, depth) end]],
  },
  {
    "two variables that are each assigned under a condition settle in a loop",
    [[return function(n)
        local current, best = { x = 1 }, { x = 2 }
        for k = 1, n do
          if k % 2 == 0 then current = { x = k } end
          if k % 3 == 0 then best = current end
          current.x = current.x + 100
        end
        current.x = current.x + 1000
        return best.x * 10 + (best == current and 1 or 0)
      end]],
  },
  {
    "tables that hold tables stay aliased when they share a stand-in",
    [[return function(n)
        local a, b, c = { at = { 1 } }, { at = { 2 } }, { at = { 3 } }
        for k = 1, n do
          if k % 2 == 0 then a = { at = k % 4 == 0 and b.at or { k } } end
          if k % 3 == 0 then b = a end
          if k % 5 == 0 then c = b end
          b.at[1] = b.at[1] + 7
        end
        a.at[1] = a.at[1] + 1000
        return a.at[1] + 3 * b.at[1] + 5 * c.at[1] + (a == b and 0.5 or 0) + (b.at == c.at and 0.25 or 0)
      end]],
  },
  {
    "a table that met a captured one keeps fields that can be written",
    [[local NONE = { at = { x = 0 }, size = 5 }
      return function(n)
        local hit = NONE
        for k = 1, n % 4 do hit = { at = { x = k }, size = k } end
        if hit ~= NONE then hit.at.x = hit.at.x + 10 end
        return hit.at.x * 100 + hit.size
      end]],
  },
  {
    "a captured number ends a recursion that calls another",
    [[local depth = 2
      local function inner(x, left) if left == 0 then return x end return inner(x + 1, left - 1) end
      local function outer(x, left) if left == 0 then return x end return outer(2 * inner(x, 3), left - 1) end
      return function(n) return outer(n, depth) end]],
  },
  {
    "tables are removed from a list in a loop",
    [[return function(n)
        local list = { { x = 1 }, { x = 2 }, { x = 3 }, { x = 4 } }
        local kept = list[n % 4 + 1]
        for round = 1, n % 3 do
          for k = #list, 1, -1 do
            if (list[k].x + n) % 4 == round then table.remove(list, k) end
          end
        end
        kept.x = 9
        local digits = 0
        for _, item in ipairs(list) do digits = digits * 10 + item.x end
        return digits
      end]],
  },
  {
    "a test of the length bounds an insertion at the front",
    [[return function(n)
        local t = {}
        while n > 0 do
          if #t < 4 then table.insert(t, 1, n) end
          n = n - 2
        end
        return #t * 1000 + (t[1] or 0) + 10 * (t[4] or 0)
      end]],
  },
  {
    "a loop that could not be unrolled is not asked again from within an unrolled one",
    [[return function(n)
        local t = { 4, 5, 6 }
        while n > 0 do
          n = n - 3
          for _ = 1, n % 4 do
            if #t < 4 then t[#t + 1] = n end
          end
        end
        return t[4] or 99
      end]],
  },
  {
    "a remainder with a fraction bounds a key",
    [[return function(n)
        local t, x = {}, n * 0.3
        t[math.floor(x % 1 * 4)] = 1
        t[math.floor((x - math.floor(x)) * 3) + 4] = 10
        t[math.floor(math.fmod(x - 2, 2)) + 9] = 100
        t[math.floor(math.random() * 2) + 20] = 1000
        return (t[0] or 0) + 2 * (t[3] or 0) + (t[6] or 0) + (t[7] or 0) + 2 * (t[10] or 0) + (t[20] or t[21])
      end]],
  },
  {
    "a counter with a fraction fills a list as far as its limit",
    [[return function(n)
        local t = {}
        for x = 0, n % 2 == 0 and 1.5 or 0.5, 0.5 do t[#t + 1] = x end
        return #t + t[#t]
      end]],
  },
})

describe("tables and closures in control flow #schedules #hosts #doubles", function()
  conformance(it, CASES)
end)
