-- Structs and arrays of LuaJIT's FFI, against the interpreter.
local child = require("spec.support.child")
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")

if not host.is_jit then
  return
end

local ffi = require("ffi")

-- Busted makes ffi.typeof and ffi.metatype remember their results by the first argument, so no text is used twice.
local name = "spec_vec"
ffi.cdef("typedef struct { double x, y; } spec_vec;")

local names = host.evaluate(
  [[
  local ffi, name = ...
  local Vec, methods, events = ffi.typeof(name), {unit = 1}, {}
  function methods:dot(other) return self.x * other.x + self.y * other.y end
  events.__index = methods
  function events.__add(a, b) return Vec(a.x + b.x, a.y + b.y) end
  function events.__mul(a, b)
    if not ffi.istype(name, a) then a, b = b, a end
    return ffi.new(name, a.x * b, a.y * b)
  end
  function events.__unm(a) return Vec(-a.x, -a.y) end
  function events.__eq(a, b) return ffi.istype(Vec, a) and ffi.istype(Vec, b) and a.x == b.x and a.y == b.y end
  function events.__tostring(a) return "(" .. a.x .. ", " .. a.y .. ")" end
  ffi.metatype(Vec, events)

  local function worth(v) return type(v) == "number" and v or type(v) == "cdata" and 100 or v == nil and 7 or 9 end
  local Odd = ffi.metatype("struct { int32_t n; }", {
    __new = function(ctype, n) return ffi.new(ctype, (n or 5) + 1) end,
    __index = function(self, key) if key ~= "none" then return key == "twice" and self.n * 2 or worth(key) end end,
    __newindex = function(self, key, value) self.n = worth(key) + value end,
    __call = function(self, a, b) return self.n + a, b end,
    __len = function(self, other) return self.n + worth(other) end,
    __eq = function(a, b) return worth(a) - worth(b) > 50 and a.n > 2 end,
    __lt = function(a, b) return worth(a) < worth(b) end,
    __sub = function(a, b) return worth(a) - 2 * worth(b) end,
    __concat = function(a, b) return worth(a) - 3 * worth(b) end,
    __ipairs = function(self) return ipairs({self.n, 4}) end,
  })

  local Point = ffi.typeof("struct /* Point */ { double x, y; }")
  local Line = ffi.typeof("struct /* Line */ { $ from, to; }", Point)
  local Cell = ffi.typeof("struct { float f; int8_t s; uint8_t b; int16_t h; int32_t i; uint32_t u; bool on; }")
  local Body = ffi.typeof("struct { $ at; int32_t tags[3]; const uint8_t kind; }", Vec)
  local Rich = ffi.typeof("struct { int32_t n; struct { float a, b; }; void *p; int64_t big; int bits : 3; "
    .. "union { int32_t i; float f; }; static const int N = 4; }")
  local bodies = ffi.new(ffi.typeof("$[?]", Body), 4)
  for i = 0, 3 do
    bodies[i].at, bodies[i].tags = Vec(i + 0.5, -i), {i, 10 * i, 7}
  end
  return {
    ffi = ffi, name = name, Vec = Vec, Odd = Odd, Point = Point, Line = Line, Cell = Cell, Body = Body, Rich = Rich,
    ZERO = Vec(), bodies = bodies, third = bodies[2], line = Line({1, 2}, {3, 4}), rich = Rich(3, 0.1, 2),
    grid = ffi.new("const double[4][2]", {1, 2}, {3.5, 4}, {5, 6}, {7, 8}),
    cells = ffi.new(ffi.typeof("$[2 + 2]", Cell), {{0.1, -1, 255, -300, -7, 4e9, true}, {2.5}}),
    empty = ffi.new("double[?]", 0),
    rows = {{1, 2}, {3, 4}, {5, 6}, {7, 8}},
    units = {{at = Vec(1, 2), aim = Vec(5, 6)}, {at = bodies[1].at}, {at = Vec(3, 4), aim = Point(7, 8)},
      {at = Vec(), aim = {x = 9}, body = bodies[3]}},
    lists = {ffi.new("int16_t[?]", 2, 1, 2), ffi.new("int16_t[?]", 2, 3, 4)},
    ragged = {ffi.new("int16_t[?]", 2), ffi.new("int16_t[?]", 3)},
    pointer = ffi.cast(ffi.typeof("$ *", Body), bodies), big = ffi.new("int64_t", 1),
    Owner = ffi.metatype("struct { int32_t handle; }", {__gc = function() end}),
  }]],
  "types",
  ffi,
  name
)
local Vec, Body = names.Vec, names.Body

local function kernel_of(body)
  local environment = setmetatable({}, { __index = host.globals })
  for key, value in pairs(names) do
    environment[key] = value
  end
  return setfenv(host.evaluate("return function(n) " .. body .. " end"), environment)
end

local INPUTS = { 0, 1, 2, 3 }

local function agrees(kernel, inputs)
  local expected = {}
  for index, input in ipairs(inputs or INPUTS) do
    expected[index] = kernel(input)
  end
  assert.same(expected, gpu.run_on_gpu(inputs or INPUTS, kernel))
end

local function each_agrees(cases)
  for title, body in pairs(cases) do
    it(title, function()
      agrees(kernel_of(body))
    end)
  end
end

describe("cdata that a kernel makes #hosts #doubles", function()
  each_agrees({
    ["converts what is stored #x86"] = [[
      local x = n * 100.75 - 130.1
      local c = Cell(x, x, x, x * 300, x * 1e7, x * 1e7, n)
      return c.f + c.s * 3 + c.b * 5 + c.h * 7 + c.i + c.u * 0.5 + (c.on and 0.25 or 0)]],
    ["stores booleans as numbers"] = [[
      local c, p = Cell(n > 1, true), Point(n > 0 and 2.5, n == 2)
      c.on = n > 2 or n * 0.5 - 0.5
      return c.f + c.s * 2 + p.x * 4 + p.y * 32 + (c.on and 64 or 0)]],
    ["fills an array from one value or one element"] = [[
      local a, b = ffi.new("int32_t[3]", {n}), ffi.new("double[2][2]", {{n, 5}})
      local c, d = ffi.new("double[?]", 3, n), ffi.new("uint8_t[3]", {[0] = n, 4})
      return a[2] + b[1][0] * 4 + b[1][1] * 16 + c[2] * 100 + d[1] * 1000 + d[2] + d[0] * 0.5]],
    ["takes a table by position before by name, and ignores a struct's extra elements"] = [[
      local a, b, c = Point({n, y = 9}), Point({[0] = n, 2, 3}), Point({[2] = 7, y = n, z = 1})
      return a.x + a.y * 4 + b.x * 16 + b.y * 64 + c.x * 256 + c.y * 1024]],
    ["takes initializers that depend on data"] = [[
      local list = {n > 0 and 5 or nil, n > 1 and 6 or nil, n > 2 and 7 or nil, y = 8}
      local a, p = ffi.new("int32_t[3]", list), Point(list)
      local q = Point(n == 0 and 3 or n == 1 and p or n == 2 and {y = 4} or line.to)
      return a[0] + a[1] * 10 + a[2] * 100 + p.x * 1e3 + p.y * 1e4 + q.x * 1e5 + q.y * 1e6]],
    ["takes rows of a captured list"] = "local p = Point(rows[n + 1]) return p.x * 10 + p.y",
    ["clears a struct before it reads the table that is assigned to it"] = [[
      local l = ffi.new(Line, {n, 1}, {2, 3})
      l.from = {y = l.from.x}
      local b = Body(Vec(1, 2), {4, 5, 6})
      b.tags = {n, 1}
      return l.from.x + l.from.y * 10 + b.tags[0] * 100 + b.tags[2] * 1000]],
    ["drops the fraction of an index"] = [[
      local a = ffi.new("int32_t[3]", 4, 5, 6)
      a[n * 0.9 - 0.5] = 9
      return a[0] + a[1] * 10 + a[n * 0.7] * 100 + grid[n * 0.8][1.5] * 1000]],
    ["keeps references into an array of structs"] = [[
      local l = Line()
      local ends = {l.from, l.to}
      local b, copy = Body(), ffi.new("int32_t[2][2]")
      local row = copy[n % 2]
      for k = 1, n do
        ends[k % 2 + 1].x, row[k % 2], b.tags[k - 1] = k, k + 4, k
        if k == 2 then l.from = l.to copy[1] = copy[0] end
      end
      return l.from.x + l.to.x * 10 + copy[0][1] * 100 + copy[1][0] * 1000 + b.tags[1] * 1e4]],
    ["is equal by address without __eq"] = [[
      local l, p = Line(), Point()
      local q = n == 0 and l.from or n == 1 and l.to or n == 2 and p or nil
      return (q == l and 1 or 0) + (q == l.to and 2 or 0) + (q == p and 4 or 0) + (q == nil and 8 or 0)
        + (q == line.to and 16 or 0) + (p == 0 and 32 or 0)]],
    ["may have members that a kernel cannot use"] = [[
      local r, s = Rich(n, 0.1), Rich(rich)
      r.b = s.a
      return r.n + r.a + r.b + s.n + rich.b]],
    ["has a type and a size"] = [[
      local v = n == 0 and Vec() or n == 1 and Point() or n == 2 and third.at or {}
      return (ffi.istype(name, v) and 1 or 0) + (ffi.istype(line.to, v) and 2 or 0) + (ffi.istype(Vec, Vec) and 4 or 0)
        + (type(v) == "cdata" and 8 or 0) + (getmetatable(v) == "ffi" and 16 or 0) + (tonumber(v) or 0.5)
        + 100 * (ffi.sizeof(Cell) + ffi.sizeof("float") + ffi.sizeof(bodies) + ffi.sizeof(empty))]],
    ["runs __new, __index, __newindex, __call and __len"] = [[
      local o = Odd(n)
      local before = o.twice + o[n] + o[true] + (o.none or 0.5) + Odd().n + Odd.other
      o[2] = n
      local a, b = o(1, 2)
      for _, v in ipairs(o) do a = a + v end
      return before + 100 * a + 1e4 * b + 1e5 * #o]],
    ["asks __eq about any operand"] = [[
      local o, sum = n > 0 and Odd(n) or nil, 0
      if o == nil then sum = o and o.n or 0.5 end
      return sum + (o == 3 and 10 or 0) + (o == o and 20 or 0) + (o ~= "a" and 40 or 0) + (o == {} and 80 or 0)]],
    ["leaves tables their own __eq"] = [[
      local events = {__eq = function() return true end}
      return (n > 1 and Point() or setmetatable({}, events)) == setmetatable({}, events)]],
    ["gives operators any other operand"] = [[
      local o, t = Odd(n), setmetatable({}, {__sub = function() return 0.5 end, __lt = function() return false end})
      return (o - n) + (nil - o) * 2 + (t - o) + (o - t) * 3 + (o .. "a") * 5 + (n .. o) * 7 + (Point() - o)
        + (n < o and 1e4 or 0) + (t < o and 2e4 or 0) + (o < n and 4e4 or 0)]],
    ["runs a metatype's methods"] = [[
      local v = -(Vec(n, 1) * 2 + 3 * third.at)
      return v:dot(ZERO + v) + v.unit + Vec.unit + (v == v * 1 and 0.5 or 0)]],
  })

  it("costs nothing where a loop starts from a captured constant", function()
    local function selections(first)
      local kernel = kernel_of(("local sum = %s for k = 1, n do sum = sum + sum * k end return sum.x"):format(first))
      local source = gpu.translate(kernel, { target = "cuda", args = { "float64" } })
      return select(2, source:gsub("%?", ""))
    end
    assert.equal(selections("Vec(ZERO.x, ZERO.y)"), selections("ZERO"))
    agrees(kernel_of("local sum = ZERO for k = 1, n do sum = sum + bodies[k].at end return sum.x + sum.y * 10"))
  end)

  it("is shown by its __tostring", function()
    fails("at (2, 0.5)", gpu.run_on_gpu, { 2 }, kernel_of("error('at ' .. tostring(Vec(n, 0.5)))"))
  end)
end)

describe("captured cdata #hosts #doubles", function()
  each_agrees({
    ["has members of every width"] = [[
      local c = cells[n]
      return c.f * 3 + c.s + c.b * 2 + c.h * 5 + c.i * 7 + c.u + (c.on and 0.5 or 0) + cells[0].f + cells[0].u]],
    ["nests arrays and structs"] = [[
      return bodies[n].tags[n % 3] + bodies[3 - n].at.x * 10 + grid[n][n % 2] * 100 + third.tags[n % 3] * 1e3
        + bodies[1].tags[1] + line.to.y + lists[n % 2 + 1][n / 2] * 1e5]],
    ["is found in lists, where it may be absent or of several types"] = [[
      local unit = units[n + 1]
      return unit.at:dot(unit.at) + (unit.aim and unit.aim.x or 0.5) * 100 + (unit.body and unit.body.tags[n - 2] or 0)
        + (ffi.istype(Vec, unit.aim) and 1e4 or 0)]],
    ["is equal by address, also where the other may be the kernel's own"] = [[
      local a, b = n > 1 and line or Line(), n % 2 == 0 and line or line.to
      return (a == line and 1 or 0) + (a == b and 2 or 0) + (a == a.from and 4 or 0) + (grid == grid[n] and 8 or 0)]],
    ["is chosen, carried and copied"] = [[
      local best = bodies[0]
      for k = 1, n do if bodies[k].at.y > -2.5 then best = bodies[k] end end
      local end_ = n % 2 == 0 and line.from or line.to
      local copy = Body(best)
      copy.tags[0] = end_.x
      return copy.tags[0] + copy.tags[1] + best.tags[0] * 100 + (best == third and 1e3 or 0)
        + (end_ == line and 1e4 or 0)]],
  })

  it("is read anew by each launch, which builds again only for another type", function()
    local held, list = names.Point(1, 2), ffi.new("int32_t[?]", 4, 5)
    local function kernel(n)
      return held.x + list[n] * 10
    end
    agrees(kernel)
    local line = names.Line({ { 0.5 } })
    held, list = line.from, ffi.new("int32_t[?]", 9, 1, 2, 3, 4)
    assert.equal(0, counts.builds(agrees, kernel))
    assert.equal(0.5, line.from.x)
    held, list = ffi.new("struct { int32_t w; float x; }", 3, 0.1), ffi.new("float[4]", 0.1)
    agrees(kernel)
  end)

  it("does not mistake two parts for one once they differ", function()
    local a = names.Line({ 1 }, { 2 })
    local b = a
    local function kernel(n)
      return (n > 1 and a.to or b.to).x
    end
    agrees(kernel)
    b = names.Line({ 3 }, { 4 })
    agrees(kernel)
  end)

  it("sees a metatype that is set later", function()
    local Late = ffi.typeof("struct /* Late */ { double x; }")
    local function kernel(n)
      return Late(n) == nil and 1 or 0
    end
    agrees(kernel)
    ffi.metatype(Late, { __eq = host.evaluate("return function(a) return a.x > 1 end") })
    jit.flush() -- A trace takes the metatype for fixed.
    agrees(kernel)
  end)

  it("uploads only the members that data picks from", function()
    local many = ffi.new(ffi.typeof("$[1000]", names.Cell))
    local function kernel(n)
      return many[n].b + many[999].i
    end
    agrees(kernel)
    assert.is_true(counts.uploaded(agrees, kernel) < 1200)
  end)

  it("is read at once by a lazy call", function()
    local held = names.Point(1, 2)
    local result = gpu.map(function(n)
      return n + held.x
    end, gpu.array({ 1, 2 }), { lazy = true })
    held.x = 50
    assert.same({ 2, 3 }, result:totable())
  end)

  it("is refused where this LuaJIT cannot be read", function()
    local output = child.output(child.run([[
      local gpu, ffi = require("gpu"), require("ffi")
      local p = ffi.new("struct { double x; }")
      ffi.typeinfo = nil
      print(pcall(gpu.run_on_gpu, {1}, function() return p.x end))]]))
    assert.matches("lacks ffi.typeinfo", output, 1, true)
  end)

  it("gives its type to ffi.typeof in a kernel", function()
    local output = child.output(child.run([[
      local gpu, ffi = require("gpu"), require("ffi")
      io.write(gpu.run_on_gpu({300}, function(n) return ffi.typeof("uint8_t[2]")(n)[1] end)[1])]]))
    assert.equal("44", output)
  end)

  it("leaves the FFI unloaded in a script that has none", function()
    local output = child.output(child.run([[
      require("gpu").run_on_gpu({1}, function(n) return math.sqrt(n) end)
      io.write(tostring(package.loaded.ffi))]]))
    assert.equal("nil", output)
  end)
end)

describe("cdata in and out of a launch #hosts #doubles", function()
  local function numbers_of(list)
    local numbers = {}
    for index, v in ipairs(list) do
      assert.is_true(ffi.istype(Vec, v))
      numbers[index] = { v.x, v.y }
    end
    return numbers
  end

  it("may be the elements, and the results", function()
    local results =
      gpu.run_on_gpu({ Vec(1, 2), names.third.at, Vec(-1, 0.5) }, kernel_of("return n.x > 0 and n * 2 or ZERO"))
    assert.same({ { 2, 4 }, { 5, -4 }, { 0, 0 } }, numbers_of(results))
  end)

  it("comes back with its nested and constant members", function()
    local kernel = kernel_of("return {body = Body(Vec(n, 1), {n, 2}, n + 254), at = bodies[n].at, cell = Cell(0.1)}")
    local last = gpu.map(kernel, INPUTS):totable()[4]
    assert.is_true(ffi.istype(Body, last.body))
    assert.same({ { 3, 1 }, { 3.5, -3 } }, numbers_of({ last.body.at, last.at }))
    assert.same({ 3, 2, 0, 1 }, { last.body.tags[0], last.body.tags[1], last.body.tags[2], last.body.kind })
    assert.same({ names.Cell(0.1).f, false }, { last.cell.f, last.cell.on })
  end)

  it("may be fields of gpu.records", function()
    local r = gpu.records({ { at = Vec(1, 2), speed = Vec(1, 0) }, { at = Vec(3, 4), speed = Vec(0, 2) } })
    gpu.each(2, function(i)
      local old = r[i].at
      r[i].at = r[i].at + r[i].speed * 0.5
      r[i].speed.x = old.x
    end)
    local list = r:totable()
    assert.same(
      { { 1.5, 2 }, { 1, 0 }, { 3, 5 }, { 3, 2 } },
      numbers_of({ list[1].at, list[1].speed, list[2].at, list[2].speed })
    )
    fails("'table', in place of a 'struct", function()
      gpu.each(2, function(i)
        r[i].at = { x = 1, y = 2 }
      end)
      gpu.sync()
    end)
  end)

  it("may be gpu.records, whose nested structs are assigned in place", function()
    local function step(list, i)
      local body = list[i]
      local view = body.at
      body.at = body.at * 2
      body.tags[i] = view.x + 0.75
      if i == 2 then
        list[i] = Body(-view, body.tags, 9)
      end
    end
    local list = { Body(Vec(1, 2), { 1 }), Body(Vec(3, 4), { 2 }) }
    local r = gpu.records(list)
    gpu.each(2, function(i)
      step(r, i)
    end)
    for i, body in ipairs(r:totable()) do
      step(list, i)
      assert.same(numbers_of({ list[i].at }), numbers_of({ body.at }))
      assert.same({ list[i].tags[1], list[i].tags[2], list[i].kind }, { body.tags[1], body.tags[2], body.kind })
    end
  end)

  it("is refused by gpu.records where arrays cannot hold it", function()
    fails("another C type in record 2", gpu.records, { Vec(), names.Point() })
    fails("r[i].a has a part that is a pointer", gpu.records, { { a = names.rich } })
    fails("no struct or array of a fixed size", gpu.records, { names.big })
    fails("has a __gc", gpu.records, { names.Owner() })
  end)
end)

describe("cdata in a kernel #hosts #doubles", function()
  -- The interpreter fails too, for the last input.
  for _, case in ipairs({
    { "has no member named 'z'", "return n > 2 and Point().z or 0" },
    { "has no member named 'z'", "return n > 2 and third.at.z or 0" },
    { "has no member named 'z'", "if n > 2 then Point().z = 1 end return 0" },
    { "cannot be indexed with 'number'", "return Vec()[n]" },
    { "too many initializers", "return Point(1, 2, n).x" },
    { "too many initializers", "return ffi.new('int32_t[2]', {1, 2, n > 2 and 3 or nil})[0]" },
    { "set a C 'double' to a nil value", "return Point(1, n < 3 and 2 or nil).x" },
    { "set a C 'double' to a string value", "return Point(n < 3 and 2 or '2').x" },
    { "to a number value", "local l = Line() l.to = n return 0" },
    { "cannot convert", "local l = Line() l.to = n > 2 and Vec() or Point() return 0" },
    { "constant location", "local b = Body() b.kind = n return 0" },
    { "constant location", "ffi.new('const spec_vec').x = n return 0" },
    { "attempt to compare a cdata value", "return Odd(n) <= Odd(n)" },
    { "attempt to get length of a cdata value", "return #cells" },
    { "attempt to call a cdata value", "return ZERO(n)" },
    { "no '__ipairs'", "for _ in ipairs(cells) do end return 0" },
    { "with a cdata value", "return unpack(Odd(n))" },
  }) do
    it("fails for " .. case[2], function()
      local kernel = kernel_of(case[2])
      assert.is_false((pcall(kernel, 3)))
      assert.matches("case:1:", fails(case[1], gpu.run_on_gpu, INPUTS, kernel), 1, true)
    end)
  end

  -- The interpreter's result is undefined, or a kernel has no way to it.
  for _, case in ipairs({
    { "index 4 out of range 0..3", "return bodies[n + 1].at.x" },
    { "out of range 0..-1", "return empty[n]" },
    { "index 3 out of range 0..2", "local b = Body() b.tags[n] = 1 return 0" },
    { "converting 3000000000 to 'int' is undefined", "return Cell({i = n * 1e9}).i" },
    { "is undefined", "return Cell({b = n / 0}).b" },
    { "leaves the rest", "return ffi.new('double[?]', 3, {n})[2]" },
    { "cannot assign to cdata ('line.to')", "line.to.x = n return 0" },
    { "cannot assign to cdata", "local l = n > 0 and Line() or line l.to = Point() return 0" },
    { "'pointer' is a pointer", "return pointer[n].kind" },
    { "'pointer' is a pointer", "return ffi.istype(Body, pointer)" },
    { "'big' is a 64-bit integer", "return Point(big).x" },
    { "'big' is a 64-bit integer", "return rich.big" },
    { "'bits' is a bit field", "return rich.bits" },
    { "'i' is part of a union", "return Rich({i = n}).n" },
    { "'N' is a static constant", "return Rich.N" },
    { "'p' is a pointer", "return Rich(n)" },
    { "a boxed number", "return tonumber(ffi.new('int32_t', n))" },
    { "C array as a pointer", "return (cells + n).b" },
    { "C function 'ffi.cast'", "return tonumber(ffi.cast('uint8_t', n))" },
    { "__gc", "return Owner(n).handle" },
    { "no C type that has been declared", "return ffi.new('struct { int a; }').a" },
    { "no C type that has been declared", "return ffi.new('no_such_type').a" },
    { "the same for every element", "return ffi.new('double[?]', n + 1)[0]" },
    { "at most 1024 numbers", "return ffi.new('double[40][40]')[0][0]" },
    { "differ in length", "return ragged[n % 2 + 1][0]" },
    { "rawequal", "return rawequal(line.to, line.to)" },
    { "cdata of one type on every path", "return n > 0 and Vec() or Point()" },
  }) do
    it("stops at " .. case[2], function()
      assert.matches("case:1:", fails(case[1], gpu.run_on_gpu, INPUTS, kernel_of(case[2])), 1, true)
    end)
  end
end)
