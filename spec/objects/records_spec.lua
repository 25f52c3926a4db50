local child = require("spec.support.child")
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")

local classes = host.evaluate([[
  local Vec, Body = {}, {}
  Vec.__index, Body.__index = Vec, Body
  local function vec(x, y) return setmetatable({x = x, y = y}, Vec) end
  function Vec.__add(a, b) return vec(a.x + b.x, a.y + b.y) end
  function Vec.__mul(a, s) return vec(a.x * s, a.y * s) end
  function Body:move(dt) self.at = self.at + self.speed * dt end
  function Body:energy() return self.mass * (self.speed.x ^ 2 + self.speed.y ^ 2) / 2 end
  local function body(at, speed, mass)
    local fields = {at = at, speed = speed, mass = mass, awake = mass > 2, kind = "body", trail = {0.5, 1.5}}
    return setmetatable(fields, Body)
  end
  return {Vec = Vec, Body = Body, vec = vec, body = body}
]])
local vec = classes.vec

local function bodies(count)
  local list = {}
  for i = 1, count do
    list[i] = classes.body(vec(i / 2, -i), vec(i % 3 - 1, 0.25), i % 4 + 1.0)
  end
  return list
end

local function kernel(source, ...)
  local names = "local classes, r, other = ...; local vec, body = classes.vec, classes.body; "
  return host.evaluate(names .. "return function(i) " .. source .. " end", "case", classes, ...)
end

describe("gpu.records #hosts", function()
  it("keeps an array for each field, and gives the records back with their classes", function()
    local r = gpu.records(bodies(3), { mass = "int32", at = "float32", speed = { y = "float32" } })
    assert.equal(3, #r)
    assert.same({ 2, 3, 4 }, r.fields.mass:totable())
    local fields, float = r.fields, gpu.default_dtype()
    assert.same(
      { "int32", "float32", float, "float32", "bool" },
      { fields.mass.dtype, fields.at.y.dtype, fields.speed.x.dtype, fields.speed.y.dtype, fields.awake.dtype }
    )
    local back = r:totable()
    assert.same(bodies(3), back)
    assert.equal(classes.Body, getmetatable(back[2]))
    assert.equal(classes.Vec, getmetatable(back[2].at))
    assert.truthy(tostring(r):find("gpu.records {3} of {at.x: float32, ", 1, true))
  end)

  it("takes one dtype for all numbers, a grid, and no records at all", function()
    local grid = gpu.records({ { { v = 1, on = true }, { v = 2, on = false } } }, "int16")
    assert.same({ 1, 2 }, grid.shape)
    assert.same({ "int16", "bool" }, { grid.fields.v.dtype, grid.fields.on.dtype })
    assert.same({ { { v = 1, on = true }, { v = 2, on = false } } }, grid:totable())
    assert.same({}, gpu.records({}):totable())
  end)

  it("names what it cannot keep", function()
    fails("r[i].x is a number in record 1, and a nil in record 2", gpu.records, { { x = 1 }, {} })
    fails("only some have r[i].y: record 2 does", gpu.records, { { x = 1 }, { x = 1, y = 2 } })
    fails("r[i].name is another string in record 2", gpu.records, { { name = "a" }, { name = "b" } })
    fails("r[i].at has another metatable in record 2", gpu.records, { { at = vec(1, 2) }, { at = { x = 1, y = 2 } } })
    fails("a dtype for r[i].z", gpu.records, { { x = 1 } }, { z = "int32" })
    fails("use gpu.array for numbers", gpu.records, { 1, 2 })
    fails("needs a list of records", gpu.records, { x = 1 })
    fails("make the table rectangular", gpu.records, { { { x = 1 } }, { { x = 1 }, { x = 2 } } })
    local ring = { x = 1 }
    ring.next = ring
    fails("cannot hold itself", gpu.records, { ring })
    fails("use r.fields.x[i] or r:totable()", function()
      return gpu.records({ { x = 1 } })[1]
    end)
  end)
end)

describe("a kernel with gpu.records does what Lua does with the list #schedules #doubles", function()
  local function agrees(source)
    local list, r = bodies(21), gpu.records(bodies(21))
    local expected, plain = {}, kernel(source, list, bodies(21))
    for i = 1, #list do
      expected[i] = plain(i)
    end
    assert.same(expected, gpu.generate(#r, kernel(source, r, gpu.records(bodies(21)))):totable())
    assert.same(list, r:totable())
  end

  it("for fields, methods and whole records", function()
    agrees([[
      local b = r[i]
      b:move(0.5)
      if b.awake then r[i].at.y = b:energy() else r[i] = body(b.speed + b.at, vec(i, 0), 7) end
      r[i].trail[i % 2 + 1] = #r + #r[i].trail
      return r[i].at.x + (r[i + 21] and 1 or 0) + (r[i].kind == "body" and 10 or 0) + (r[i].missing or 100)
    ]])
  end)

  it("for a table that is read after its place has been given another", function()
    agrees([[
      local b, before = r[i], r[i].at
      b.at = before + b.speed
      b.speed, b.at = b.at, b.speed
      if i % 2 == 0 then r[i] = body(vec(0, 0), b.at, 1) end
      return before.x * 1000 + b.at.y * 100 + b.mass * 10 + r[i].speed.y
    ]])
  end)

  it("for a record that is changed through one name and read through another", function()
    agrees([[
      local a, b = r[i], r[i]
      a.mass = a.mass + 1
      r[i] = a
      a.at.x = 50
      return b.mass + b.at.x + (a == b and 100 or 0) + (a.at == b.speed and 1000 or 0)
    ]])
  end)

  it("for a table that has been stored, when its place is written to", function()
    agrees([[
      local b, at = r[i], r[i].at + r[i].speed
      b.at = at
      if i % 2 == 0 then b.at.y = -1 end
      for k = 1, i % 3 do r[i].at.x = r[i].at.x + k end
      if i % 5 == 0 then b.at = vec(3, 4) end
      b.at.y = b.at.y * 2
      local whole = body(vec(i, 1), vec(2, 3), 4)
      if i > 15 then r[i] = whole end
      r[i].speed.x, r[i].mass = 8, 9
      if i > 18 then r[i].at = vec(6, 7) end
      return at.x * 1000 + at.y * 100 + whole.speed.x * 10 + whole.mass + whole.at.y / 8
    ]])
  end)

  it("for the identity of a table that has been stored or moved", function()
    agrees([[
      local b, new = r[i], vec(i, 1)
      local at, speed = b.at, b.speed
      b.at, b.speed = speed, at
      local score = (b.at == speed and 1 or 0) + (b.at == at and 2 or 0)
      b.speed = new
      b.at.x = 50
      return score + (b.speed == new and 4 or 0) + (b.speed == at and 8 or 0) + speed.x * 16
    ]])
  end)

  it("for records that a loop chooses among, and sums", function()
    agrees([[
      local heaviest, sum, count = nil, other[i].at, 0
      for j, b in ipairs(other) do
        if j <= i and (not heaviest or b.mass > heaviest.mass) then heaviest = b end
        if b ~= other[i] then sum = sum + b.at * b.mass end
      end
      for _, v in pairs(heaviest.at) do count = count + v end
      r[i].speed = sum
      return heaviest.at.y + count
    ]])
  end)
end)

describe("gpu.records in a kernel", function()
  local function run(source, r)
    r = r or gpu.records(bodies(4))
    gpu.each(4, kernel(source, r))
    gpu.sync()
    return r
  end

  it("accumulate into fields, and are checked for races", function()
    assert.equal(2 + 10, run("r[1].mass = r[1].mass + i").fields.mass[1])
    fails("race on 'r.at.", run, "r[i].at = r[5 - i].at")
  end)

  it("read whatever arrays their fields now have", function()
    local r = gpu.records(bodies(4))
    r.fields.mass, r.fields.charge = r.fields.mass * 2, gpu.ones(4)
    assert.same({ 5, 7, 9, 3 }, run("r.fields.mass[i] = r[i].mass + r[i].charge", r).fields.mass:totable())
    r.fields.charge = gpu.ones(3)
    fails("the array of 'r.charge' must have the shape of its records", run, "r[i].mass = r[i].charge", r)
    fails("the array of r[i].charge has shape {3}", r.totable, r)
  end)

  it("give the same source in each process, whose tables have orders of their own #backends", function()
    local function sources()
      return files.with_folder(function(folder)
        local result = child.run(
          [=[load([[local gpu = require("gpu")
          local r = gpu.records({ { a = 1, b = 2, c = 3, d = 4, e = 5, f = 6 } }, "float32")
          gpu.each(1, function(i) r[i] = { a = i, b = 0, c = 1, d = 2, e = 3, f = 4 } end)]], "=case")()]=],
          { env = { LUA_GPU_DUMP = folder } }
        )
        assert.equal(0, result.status, result.stderr)
        local texts = {}
        for index, path in ipairs(files.list(folder)) do
          texts[index] = files.read(path)
        end
        return assert(texts[1] and texts)
      end)
    end
    assert.same(sources(), sources())
  end)

  it("need no new kernel for another length", function()
    local function step(count)
      gpu.each(count, kernel("r[i]:move(1)", gpu.records(bodies(count))))
    end
    step(5)
    assert.equal(0, counts.builds(step, 9))
  end)

  it("refuse what an array for each field could not show", function()
    fails("'r.colour' has no array", run, "r[i].colour = 1")
    fails("'r.at.z' has no array", run, "r[i].at = {x = 1, y = 2, z = 3}")
    fails("'r.kind' has no array", run, "r[i].kind = 'ghost'")
    fails("attempt to store a nil value ('r.at.y')", run, "r[i].at = {x = 1}")
    fails("another metatable", run, "r[i].at = setmetatable({x = 1, y = 2}, classes.Body)")
    fails("index 5 out of range 1..4 (records 'r')", run, "r[i + 1].at.x = r[i + 1].at.x")
    fails("once it has been stored", run, "local v = vec(i, 0); r[i].at = v; v.x = 0")
    fails("cannot change the length or the metatable", run, "table.insert(r[i].trail, 1)")
  end)
end)

describe("records as operands and results #schedules #doubles", function()
  local advanced = host.evaluate(
    [[
    local body = ...
    return function(b) return body(b.at + b.speed * 0.5, b.speed, b.mass), b:energy() end
  ]],
    "case",
    classes.body
  )
  local function expected(count)
    local moved, energies = {}, {}
    for i, b in ipairs(bodies(count)) do
      moved[i], energies[i] = advanced(b)
    end
    return moved, energies
  end

  it("go through run_on_gpu as lists, and come back with their classes", function()
    local moved, energies = gpu.run_on_gpu(bodies(19), advanced)
    assert.same({ expected(19) }, { moved, energies })
    assert.equal(classes.Body, getmetatable(moved[19]))
    assert.equal(classes.Vec, getmetatable(moved[19].speed))
  end)

  it("stay on the device through map", function()
    local moved, energies = gpu.map(advanced, gpu.records(bodies(19)))
    assert.same({ expected(19) }, { moved:totable(), energies:totable() })
  end)

  it("may be returned as they are, with all that is nested in them", function()
    local list, r = bodies(5), gpu.records(bodies(5))
    local reversed = gpu.generate(5, kernel("r[6 - i]:move(1) return {body = r[6 - i]}", r)):totable()
    for i, body in ipairs(list) do
      body:move(1)
      assert.same({ body = body }, reversed[6 - i])
    end
    assert.equal(classes.Vec, getmetatable(reversed[1].body.at))
    assert.same(list, gpu.map("function(b) return b end", r):totable())
  end)

  it("keep a field that refers to their class", function()
    local Point = host.evaluate([[local Point = {methods = {}}
      Point.methods.__index, Point.methods.owner = Point.methods, Point
      function Point.new(x) return setmetatable({class = Point, x = x}, Point.methods) end
      return Point]])
    local r = gpu.records({ Point.new(1), Point.new(2) })
    gpu.each(2, kernel("r[i] = r[i].class.new(r[i].x + 10)", r))
    gpu.map("function(p) return p.class.new(p.x * 2) end", r, { out = r })
    local point = r:totable()[2]
    assert.equal(24, point.x)
    assert.equal(Point, point.class)
    assert.equal(Point.methods, getmetatable(point))
  end)

  it("may be lists, if they have operators", function()
    local z = host.evaluate([[local Z = {}
      local function z(re, im) return setmetatable({re, im}, Z) end
      function Z.__mul(p, q) return z(p[1] * q[1] - p[2] * q[2], p[1] * q[2] + p[2] * q[1]) end
      return z]])
    local square = "function(v) return v * v end"
    assert.same({ z(-3, 4), z(-7, 24) }, gpu.run_on_gpu({ z(1, 2), z(3, 4) }, square))
    assert.same({ { 1, 4 } }, gpu.run_on_gpu({ setmetatable({ 1, 2 }, { __index = table }) }, square))
  end)

  it("are rounded only by the arrays of an out, whose other fields must agree", function()
    local r = gpu.records({ { x = 0.1, id = 16777217, state = "alive", at = vec(1, 2) } }, { id = "int32" })
    local function run(fields, options)
      return gpu.map(kernel("return {x = i.x, id = i.id, " .. fields .. "}"), r, options or { out = r })
    end
    run("state = 'alive', at = i.at", { out = r, float = "float32" })
    assert.same({ 0.1, 16777217 }, { r.fields.x[1], r.fields.id[1] })
    fails("keeps one r[i].state", run, "state = 'dead', at = i.at")
    fails("keeps one r[i].note", run, "state = 'alive', note = '', at = i.at")
    fails("the class of r[i].at", run, "state = 'alive', at = setmetatable({x = 1, y = 2}, classes.Body)")
  end)

  it("may lie in a grid, beside positions and other operands", function()
    local grid = { { { v = 1, name = "a" }, { v = 2 } }, { { v = 3, name = "c" }, { v = 4 } } }
    local function cell(c, x, y)
      return { v = c.v * 100 + x * 10 + y, named = c.name ~= nil }
    end
    assert.same({ v = 321, named = true }, gpu.run_on_gpu(grid, cell)[2][1])
    local sums = gpu.map("function(c, w) return c.v * w end", grid, gpu.array({ 10, 100 }))
    assert.same({ { 10, 200 }, { 30, 400 } }, sums:totable())
  end)

  it("may be written in place, or through the option out", function()
    local r = gpu.generate(5, kernel("return {at = vec(i / 2, 0.5), speed = vec(1.5, i / 4)}"))
    local function swapped(b)
      return { at = b.speed, speed = b.at }
    end
    assert.equal(r, gpu.map(swapped, r, { out = r }))
    assert.same({ at = vec(1.5, 1.25), speed = vec(2.5, 0.5) }, r:totable()[5])
    gpu.map(function(b)
      b.at.x = b.speed.x
      return true
    end, r)
    assert.same({ 0.5, 1, 1.5, 2, 2.5 }, r.fields.at.x:totable())
  end)
end)

describe("a returned record is refused", function()
  it("where arrays cannot hold it", function()
    local function run(source, options)
      return gpu.generate(3, kernel(source), options)
    end
    fails("result.kind cannot be kept in an array", run, "return {v = i, kind = i > 1 and 'a' or 'b'}")
    fails("the same metatable on every path", run, "return i > 1 and vec(i, i) or {x = i, y = i}")
    fails("the option 'out' must be gpu.records", run, "return vec(i, i)", { out = gpu.zeros(3) })
    fails(
      "only one has r[i].z",
      run,
      "return {x = i, z = i}",
      { out = gpu.records({ { x = 1 }, { x = 2 }, { x = 3 } }) }
    )
    fails(
      "attempt to return a nil value ('result.y')",
      gpu.run_on_gpu,
      { 1, 2 },
      kernel("return {x = i, y = i > 1 and i or nil}")
    )
    fails("cannot assign to a plain table", gpu.run_on_gpu, { { x = 1 } }, "function(p) p.x = 2; return p end")
    fails("cannot be stretched", gpu.map, "function(p, w) return p.x * w end", { { x = 1 } }, { 1, 2 })
  end)
end)
