-- Captured data as programs have it, against the interpreter.
local agrees = require("spec.cases.agrees")
local child = require("spec.support.child")
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

local getmetatable, ipairs, next, pairs, type = getmetatable, ipairs, next, pairs, type

local function range(first, last)
  local list = {}
  for number = first, last do
    list[#list + 1] = number
  end
  return list
end

local function reverse(list)
  for index = 1, math.floor(#list / 2) do
    list[index], list[#list + 1 - index] = list[#list + 1 - index], list[index]
  end
end

describe("captured values that differ #hosts", function()
  it("may be optional fields and string tags, in any order #schedules", function()
    local bonus = { archer = 2, knight = 5 }
    local units = {
      { kind = "archer", shield = 3, at = { x = 1.5 } },
      { kind = "knight", at = false },
      { kind = "cook", shield = 0.5, at = { x = 4 }, boss = true },
      { kind = "archer" },
    }
    local function strength(i)
      local unit = units[i]
      if not unit then
        return -1
      end
      return (bonus[unit.kind] or 0) + (unit.shield or 0) * 10 + (unit.at and unit.at.x or 7) + (unit.boss and 100 or 0)
    end
    agrees(range(0, 20), strength)
    reverse(units)
    units[5], units[1].shield, units[2].boss, bonus.knight = { kind = "cook", boss = true }, 8, false, 6
    assert.equal(0, counts.builds(agrees, range(0, 20), strength))
    units[1].kind = "wizard"
    agrees(range(0, 20), strength)
    units = { {}, {} }
    units[1].kind, units[2].kind = "knight", "knight"
    agrees(range(0, 20), strength)
    units = {}
    agrees(range(0, 20), strength)
  end)

  it("may be of every type, at a key that is the same for the launch or not", function()
    local values, key = { 1.5, "text", true, false, nil, { 3 }, math.abs, 7 }, 1
    local function code(value)
      if type(value) == "number" then
        return value
      elseif type(value) == "table" then
        return value[1]
      elseif type(value) == "function" then
        return value(-9)
      end
      return value == "text" and 20 or value == nil and 30 or value and 40 or 50
    end
    local function kernel(i)
      return code(values[i]) + 100 * code(values[key])
    end
    agrees(range(0, 9), kernel)
    for other = 0, 9 do
      key = other
      agrees(range(0, 9), kernel)
    end
  end)

  it("may be objects of several classes #schedules", function()
    local Shape = { gain = 1 }
    Shape.__index = Shape
    local Sphere, Plane = setmetatable({}, Shape), setmetatable({ gain = 2 }, Shape)
    Sphere.__index, Plane.__index = Sphere, Plane
    function Sphere:hit(ray)
      return self.radius * ray * self.gain
    end
    function Plane:hit(ray)
      return self.normal[2] + ray * self.gain
    end
    local objects = {
      setmetatable({ radius = 2 }, Sphere),
      setmetatable({ normal = { 0, 3 } }, Plane),
      setmetatable({ radius = 5, gain = 4 }, Sphere),
      {
        hit = function(_, ray)
          return -ray
        end,
      },
    }
    local function trace(ray)
      local sum = getmetatable(objects[ray % #objects + 1]) == Plane and 1000 or 0
      for i = 1, #objects do
        sum = sum + objects[i]:hit(ray)
      end
      return sum
    end
    agrees(range(1, 20), trace)
    reverse(objects)
    objects[5], Plane.gain = setmetatable({ normal = { 1, 8 } }, Plane), 3
    assert.equal(0, counts.builds(agrees, range(1, 20), trace))
  end)

  it("may each have a metatable to themselves", function()
    local Body, bodies = {}, {}
    function Body:twice()
      return 2 * self.mass
    end
    local function kernel(i)
      return bodies[i]:twice()
    end
    for index = 1, 600 do
      bodies[index] = setmetatable({ mass = index }, { __index = Body })
      if index == 3 or index == 300 then
        agrees(range(1, index), kernel)
      end
    end
    assert.equal(0, counts.builds(agrees, range(1, 600), kernel))
  end)

  it("may be functions, which need no build for new closures", function()
    local fns
    local function make(gain, offset)
      -- stylua: ignore
      fns = { function(x) return x * gain end, function(x) return x + offset end, math.abs }
    end
    local function kernel(x)
      return fns[x % 3 + 1](x)
    end
    make(2, 10)
    agrees(range(-5, 5), kernel)
    for round = 1, 4 do
      make(round, -round)
      reverse(fns)
      assert.equal(0, counts.builds(agrees, range(-5, 5), kernel))
    end
  end)

  it("may be gpu arrays", function()
    local layers = { gpu.array({ 1, 2 }, "int32"), gpu.array({ 10, 20, 30 }, "int32"), false }
    local function last(i)
      local layer = layers[i]
      return layer and layer[#layer] or -1
    end
    assert.same({ 2, 30, -1, -1 }, gpu.generate(4, last):totable())
    reverse(layers)
    assert.same({ -1, 30, 2, -1 }, gpu.generate(4, last):totable())
    layers[2]:free()
    fails("the array has been freed", gpu.generate, 4, last)
  end)

  it("may be 250 different strings, and no more", function()
    local names, price = {}, {}
    for index = 1, 250 do
      names[index], price["item" .. index] = "item" .. index, 3 * index
    end
    local function kernel(i)
      return price[names[i]]
    end
    agrees(range(1, 250), kernel)
    for index = 251, 100000 do
      names[index] = "item" .. index
    end
    fails("cannot use 'names': there are over 250 different strings", gpu.generate, 1, kernel)
  end)

  it("raise Lua's error only in an element that meets the wrong one", function()
    local points = { { x = 1 }, { y = 2 } }
    local function kernel(i)
      return points[i].x + 1
    end
    agrees({ 1 }, kernel)
    fails("attempt to perform arithmetic on a nil value ('points[].x')", gpu.run_on_gpu, { 1, 2 }, kernel)
  end)
end)

describe("a captured table that is not regular #hosts", function()
  it("may have ragged and absent rows #schedules", function()
    local rows, fixed = { { 1, 2, 3 }, {}, nil, { 4 }, false, { 5, 6, nil, 8 } }, 1
    local function kernel(i)
      local row, sum = rows[i], rows[fixed] and rows[fixed][fixed] or 0
      if not row then
        return sum
      end
      for index, value in ipairs(row) do
        sum = sum + 10 * index * value
      end
      return sum + 1000 * #row + 10000 * (row[i - 2] or 0) + (row[1] or 0)
    end
    agrees(range(0, 20), kernel)
    rows[2], rows[4], rows[9], fixed = { 9, 9, 9, 9, 9 }, {}, { 1 }, 2
    assert.equal(0, counts.builds(agrees, range(0, 20), kernel))
    rows[1] = { [-1] = 4, [0] = 5, 6 }
    agrees(range(0, 20), kernel)
    rows = { {}, false, {} }
    agrees(range(0, 20), kernel)
  end)

  it("may nest lists of records in records", function()
    local nodes = {
      { edges = { { to = 2, cost = { 1, 2 } }, { to = 3, cost = { 3, 4 } } } },
      { edges = { { to = 1, cost = { 5, 6 }, via = { 7 } } } },
      { edges = {} },
    }
    agrees(range(1, 3), function(i)
      local sum = 0
      for _, edge in ipairs(nodes[i].edges) do
        sum = sum + #nodes[edge.to].edges + 10 * edge.cost[i] + (edge.via and edge.via[i - 1] or 0)
      end
      return sum
    end)
  end)

  it("may have keys that are far apart #schedules", function()
    local cells = { [1] = { 1, 2 }, [1000000000] = { 3 }, [-77] = { [5] = 4, [50000] = 5 }, name = "grid" }
    local keys = { 1, 2, -77, -78, 0, 1000000000, 999999999, 1000000001, 4000000000000 }
    local function kernel(i)
      local cell = cells[keys[i % #keys + 1]]
      return cell and (cell[i % 2 + 1] or 0) + (cell[i % 2 * 49995 + 5] or 0) * 10 or -1
    end
    agrees(range(1, 40), kernel)
    for index = 1, 100 do
      cells[index * 7919], keys[#keys + 1] = { index }, index * 7919 + (index % 3 == 0 and 1 or 0)
    end
    assert.equal(0, counts.builds(agrees, range(1, 220), kernel))
    cells[4000000000000] = { 6, 7 }
    agrees(range(1, 220), kernel)
  end)

  it("finds nothing at a key that is not whole", function()
    local sparse = { [2] = 5, [1000000] = 6 }
    agrees({ 2, 2.5, 1000000, 0 / 0, math.huge }, function(key)
      return sparse[key] or -1
    end)
  end)

  it("takes room in proportion to its data", function()
    local rows, long = {}, range(1, 100000)
    for index = 1, 100000 do
      rows[index] = index % 1000 == 0 and long or index % 2 == 0 and { index }
    end
    local uploaded = counts.uploaded(agrees, { 1, 2, 1000, 99998, 100000 }, function(i)
      return rows[i] and rows[i][#rows[i]] or 0
    end)
    assert.is_true(uploaded < 40 * 100000)
  end)

  it("reports an index that is out of its own row's range", function()
    local rows = { { 1, 2, 3 }, { 4 } }
    fails("index 2 out of range 1..1 (table 'rows[]')", gpu.run_on_gpu, { 1, 2 }, function(i)
      return rows[i][i] + 1
    end)
  end)

  it("is refused by gpu.translate, which could not describe its arrays", function()
    local function refused(name, rows)
      fails(("gpu.translate cannot make a plain array of '%s'"):format(name), gpu.translate, function(i)
        return #rows[i] + rows[i].x
      end, { args = { "int32" } })
    end
    refused("rows", { { x = 1 }, nil, { x = 1 } })
    refused("rows[]", { { 1, x = 1 }, { x = 1 } })
    refused("rows[].x", { { x = 1 }, {} })
  end)
end)

describe("the keys of a captured table #hosts", function()
  it("come in the order of next, and are checked at each call", function()
    local weights = { 1, 2, a = 3, bb = 4, [true] = 5, [0.5] = 6, [100] = 7 }
    local function kernel(x)
      for _, weight in pairs(weights) do
        x = 2 * x + weight
      end
      return x + weights[next(weights)]
    end
    agrees({ 1, 2 }, kernel)
    weights.a = 9
    assert.equal(0, counts.builds(agrees, { 1, 2 }, kernel))
    weights.bb, weights.c = nil, 8
    agrees({ 1, 2 }, kernel)
  end)

  it("are those of each row of a list", function()
    local bags, worth = { { gold = 1, wood = 2 }, { wood = 3 }, {}, { 4, iron = 5 } }, { 7, gold = 100, wood = 10 }
    local function kernel(i)
      local sum = 0
      for name, count in pairs(bags[i]) do
        sum = sum + count * (worth[name] or 1000)
      end
      return next(bags[i]) == nil and -1 or sum
    end
    agrees(range(1, 4), kernel)
    reverse(bags)
    assert.equal(0, counts.builds(agrees, range(1, 4), kernel))
  end)

  it("are a loop for a plain list of any length", function()
    local lists = { range(1, 3), range(1, 5) }
    local function kernel(i)
      local sum = 0
      for _, list in pairs(lists) do
        for key, value in pairs(list) do
          sum = sum + key * i + value
        end
      end
      return sum
    end
    agrees({ 1, 2 }, kernel)
    lists[3] = range(1, 2000)
    assert.equal(0, counts.builds(agrees, { 1, 2 }, kernel))
    lists[3][1000] = nil
    fails("it has over 1024 keys to go through", gpu.run_on_gpu, { 1 }, kernel)
    lists = { { 1, nil, 3 }, extra = { n = 0 } }
    lists.extra = setmetatable({ 5 }, { __index = { 6, 7 } })
    agrees({ 1, 2 }, kernel)
  end)

  it("are refused if one is a table", function()
    local set = { [{}] = true }
    fails("a key must be a number, a string or a boolean, and it has a table", gpu.generate, 1, function()
      return next(set) == nil
    end)
  end)
end)

describe("captured tables that are linked #hosts", function()
  local make = host.evaluate([[
    local function tree(depth, first)
      if depth == 0 then return {value = first} end
      local half = 2 ^ (depth - 1)
      return {split = first + half, left = tree(depth - 1, first), right = tree(depth - 1, first + half)}
    end
    return function(depth)
      local root = tree(depth, 0)
      return function(x)
        local node = root
        while node.split do node = x < node.split and node.left or node.right end
        return node.value
      end
    end]])

  it("can be walked while they are few", function()
    agrees(range(-1, 17), make(4))
    local ring = { value = 1, next = { value = 2, next = { value = 3 } } }
    ring.next.next.next = ring
    local chains = { { value = 1 }, { value = 2, next = { value = 3, next = { value = 4 } } } }
    agrees(range(1, 7), function(steps)
      local node, link, sum = ring, chains[steps % 2 + 1], 0
      for _ = 1, steps do
        node = node.next
      end
      while link do
        sum, link = sum + link.value, link.next
      end
      return node.value + 10 * sum
    end)
  end)

  it("are refused when they are many", function()
    fails("keep them in a list, and choose by index", gpu.run_on_gpu, { 1 }, make(12))
    local head
    for value = 1, 1000 do
      head = { value = value, next = head }
    end
    local heads = { head, head.next }
    fails("keep them in one list, and link them by index", gpu.generate, 2, function(i)
      local node = heads[i]
      while node.value > i do
        node = node.next
      end
      return node.value
    end)
  end)
end)

describe("captured data that changes #hosts", function()
  it("is read afresh from a long list of records, whichever field changes its type #doubles", function()
    local bodies = {}
    for i = 1, 100 do
      bodies[i] = { x = i / 4, count = i, id = 7 }
    end
    local function total(i)
      local body = bodies[i]
      return body.x + 2 * body.count + (body.id or -1)
    end
    local changes = { { "x", 3 }, { "count", 40000 }, { "count", 2 ^ 40 }, { "count", 0.5 }, { "id" }, { "x", -0.25 } }
    for _, change in ipairs(changes) do
      bodies[77][change[1]] = change[2]
      local expected = {}
      for i = 1, 100 do
        expected[i] = total(i)
      end
      assert.same(expected, gpu.generate(100, total):totable())
    end
  end)

  it("is named as the reason for another build", function()
    local data
    local function kernel(i)
      local sum = #data[i] + (data[i].x or 0)
      for _, value in pairs(data[1]) do
        sum = sum + value
      end
      return sum
    end
    local function explains(text, changed)
      data = changed
      local report = gpu.profile(function()
        gpu.generate(1, kernel)
      end)
      assert.matches(text, tostring(report), 1, true)
    end
    data = { { 1 }, { 2 } }
    gpu.generate(1, kernel)
    explains("'data[1]' is no longer a plain list", { { 1, y = 1 }, { 2 } })
    explains("'data[]' now has holes", { { 1 }, false })
  end)

  it("under a finalizer gives a result or an error, at whichever allocation", function()
    child.output(child.run([[
      local gpu = require("gpu")
      local rows, countdown
      local function kernel(i)
        local row = rows[i]
        return row and (row[1000] or row[1] or 0) + #row + (row.tag == "a" and 1 or 0) or 0
      end
      local function reset() rows = {{1, tag = "a"}, false, {2, [1000] = 3, tag = "b"}} end
      local function meddle()
        for key = 1, 50 do rows[1][key], rows[3][key * 999] = key, key end
        rows[2], rows[4], rows[3].tag = {4, 5}, {6}, "c"
      end
      reset(); gpu.generate(3, kernel); meddle(); gpu.generate(3, kernel)
      countdown = -1
      require("spec.support.eager_collector")(function()
        countdown = countdown - 1
        if countdown == 0 then meddle() end
      end)
      collectgarbage()
      local delay = 0
      repeat
        delay, countdown = delay + 1, -1
        reset()
        countdown = delay
        local ok, result = pcall(gpu.generate, 3, kernel)
        local has_meddled = countdown <= 0
        countdown = -1
        assert(ok and #result:totable() == 3 or result:find("changed during the call"), result)
      until not has_meddled
      assert(delay > 1, "no finalizer ran")]]))
  end)
end)
