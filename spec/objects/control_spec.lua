-- Tables and closures where paths meet. Most of these are random programs, reduced.
local conformance = require("spec.cases.conformance")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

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
  {
    "a recursion counts up to a captured limit",
    [[local settings = { bounces = 3 }
      local function trace(x, depth)
        if depth > settings.bounces then return 0 end
        return 0.5 * trace(x + 1, depth + 1) + x
      end
      return function(n) return trace(n, 0) end]],
  },
  {
    "ipairs over a row that data picks fills a list",
    [[local palette = { { 0, 0, 1 }, { 0, 3, 0 }, { 5, 1, 2 } }
      return function(n)
        local doubled = {}
        for j, c in ipairs(palette[n % 3 + 1]) do doubled[j] = c * 2 end
        return #doubled + doubled[1] * 100 + doubled[3] * 10
      end]],
  },
  {
    "a loop that starts from a length fills a list",
    [[return function(n)
        local t, r = { 1, 2 }, {}
        if n % 2 == 0 then t[3] = n end
        for i = #t, 1, -1 do r[#r + 1] = t[i] end
        for i = n % 3 + 0.5, 2.75 do r[#r + 1] = i end
        return #r * 100 + r[1] + r[#r] / 8
      end]],
  },
  {
    "the three best stay three",
    [[return function(n)
        local best = { { d = 99 }, { d = 99 }, { d = 99 } }
        for i = 1, n do
          local d, k = i * 7 % 11, 1
          while k <= 3 and best[k].d <= d do k = k + 1 end
          table.insert(best, k, { d = d })
          table.remove(best)
        end
        return #best + best[1].d * 10 + best[3].d * 1000
      end]],
  },
  {
    "a long stack holds tables",
    [[return function(n)
        local stack, top, sum, shared = {}, 1, 0, { visits = 0 }
        for i = 1, 40 do stack[i] = { at = { depth = 0 }, weight = 0, shared = shared } end
        stack[1] = { at = { depth = n % 5 }, weight = 1, shared = shared }
        while top > 0 do
          local entry = stack[top]
          top, sum = top - 1, sum + entry.weight
          entry.shared.visits = entry.shared.visits + 1
          for weight = 1, entry.at.depth > 0 and 2 or 0 do
            top = top + 1
            stack[top] = { at = { depth = entry.at.depth - 1 }, weight = weight, shared = shared }
          end
        end
        return sum * 100 + shared.visits
      end]],
  },
  {
    "a table that is stored by a key from data keeps its identity",
    [[return function(n)
        local t, k = { { v = 0 }, { v = 0 }, { v = 0 } }, n % 3 + 1
        local kept, inner, ring = { v = 1 }, { v = 2 }, { v = 3 }
        t[k] = kept
        t[k].v = 10
        ring.next = ring
        t[k % 3 + 1] = ring
        t[k % 3 + 1].next.v = 30
        t[(k + 1) % 3 + 1] = { a = inner, b = inner }
        local pair = t[(k + 1) % 3 + 1]
        pair.a.v = 200
        return kept.v + t[k % 3 + 1].v + pair.b.v
      end]],
  },
  {
    "the iterators of a captured list can be called by hand",
    [[local list = { 4, 5 }
      return function(n)
        local step, state, first = pairs(list)
        local each = ipairs(list)
        return (step == next and first == nil and 100 or 0) + step(state) + 10 * select("#", each(list, n % 3))
      end]],
  },
  {
    "a write under a captured flag that is off is no reason to refuse",
    [[local options, cache = { caches = false }, {}
      return function(n)
        if n > 2 and options.caches then cache[n] = n end
        return n
      end]],
  },
})

describe("a kernel that misuses a table #hosts #backends", function()
  local function run(source, input)
    return gpu.run_on_gpu(input or { 1 }, host.evaluate(source, "case"))
  end

  it("fails for a key that is NaN", function()
    fails("table index is NaN", run, "return function(x) local t = {1}; t[x / x] = nil; return 1 end", { 0.0 })
  end)

  it("is refused for a builtin that is its own metamethod", function()
    local source = "local t = setmetatable({}, {__tostring = tostring}) return function(x) error(tostring(t)) end"
    fails("is too long, or has a loop", run, source)
  end)

  it("follows the host where __call is a table", function()
    local source = [[local inner = setmetatable({}, {__call = function(_, _, x) return x + 1 end})
      local outer = setmetatable({}, {__call = inner})
      return function(x) return (outer(x)) end]]
    if host.is_jit then
      fails("attempt to call", run, source)
    else
      assert.same({ 2 }, run(source))
    end
  end)
end)

describe("tables and closures in control flow #schedules #hosts #doubles", function()
  conformance(it, CASES)
end)
