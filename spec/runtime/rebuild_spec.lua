-- A game's state changes in every frame, and must not cost a build.
local counts = require("spec.support.counts")
local gpu = require("gpu")
local host = require("spec.support.host")

local math = math

local WIDTH = 40

-- Loads a chunk that gives a kernel and its state. `play` then applies each change to the state, holds the kernel
-- against the interpreter, and gives how many kernels that has needed.
local serial = 0
local function game(source, options)
  serial = serial + 1
  local kernel, state = host.evaluate(source, "game" .. serial)
  local tolerance = options and options.float == "float32" and 1e-4 or 1e-12
  return function(...)
    local changes = { ... }
    local report = gpu.profile(function()
      for step, change in ipairs(changes) do
        for key, value in pairs(change) do
          state[key] = value
        end
        local got = gpu.generate(WIDTH, kernel, options):totable()
        for i = 1, WIDTH do
          local expected = kernel(i)
          assert.near(expected, got[i], tolerance * (1 + math.abs(expected)), ("step %d, element %d"):format(step, i))
        end
      end
    end)
    return counts.translations(report)
  end
end

describe("a captured number that goes between integers and floats #hosts #doubles", function()
  local CAMERA = { { x = 0 }, { x = 0.5 }, { x = 1 }, { x = -3.25 }, { x = -7 }, { x = 0 } }

  for _, expression in ipairs({
    "i * 0.25 - s.x",
    "(i + s.x) * 0.1",
    "((i - 1) * s.cell - s.x) / 16",
    "math.sin(s.x) + math.cos(s.x * 2 + i / 8)",
    "i / 3 < s.x * s.x and 1.5 or 2.5",
    "s.x > 0 and i / 2 or -s.x / 4",
    "s.x == 0 and 0.5 or i / s.x",
    "0.5 ^ s.x + i",
  }) do
    for _, float in ipairs({ "float64", "float32" }) do
      it(("needs one kernel for %s in %s"):format(expression, float), function()
        local source = "local s = {cell = 2}; return function(i) return " .. expression .. " end, s"
        assert.equal(1, game(source, { float = float })(host.unpack(CAMERA)))
      end)
    end
  end

  for _, expression in ipairs({
    "(i * s.x) % 7 + 0.5",
    "math.floor((i + s.x) / 4) + 0.5",
    "math.max(i / 16, s.x)",
    "i > s.x and 0.5 or 1.5",
    "(s.tiles[math.floor(i + s.x)] or 0) + 0.5",
  }) do
    for _, float in ipairs({ "float64", "float32" }) do
      it(("needs a second one for %s in %s, which then serves both"):format(expression, float), function()
        local source = "local s = {tiles = {5, 6, 7, 8}}; return function(i) return " .. expression .. " end, s"
        assert.equal(2, game(source, { float = float })(host.unpack(CAMERA)))
      end)
    end
  end

  it("needs no kernel for each combination of several", function()
    local play = game([[
      local s = {}
      return function(i) return (i * s.a) % 5 + (i * s.b) % 7 + (i * s.c) % 3 + 0.5 end, s
    ]])
    local changes = {}
    for n = 0, 15 do
      changes[n + 1] = { a = n % 2 == 0 and 2 or 0.5, b = n % 4 < 2 and 3 or 1.5, c = n % 8 < 4 and 1 or 2.5 }
    end
    assert.equal(4, play(host.unpack(changes)))
  end)

  it("keeps the digits of a large integer", function()
    local id = 0.5
    local function is_id(v)
      return v == id
    end
    local ids = gpu.array({ 0.5, 16777216 }, "float32")
    for _, value in ipairs({ 0.5, 16777216, 16777217, 0.5 }) do
      id = value
      assert.same({ is_id(0.5), is_id(16777216) }, ids:map(is_id):totable())
    end
  end)

  it("keeps the sign that Lua gives a zero", function()
    local a, b = 0.5, -1
    local function inverse(v)
      return v / (a * b)
    end
    for _, value in ipairs({ 0.5, 0, 0.0, 2, 0 }) do
      a = value
      assert.same({ inverse(1.5) }, gpu.run_on_gpu({ 1.5 }, inverse))
    end
  end)

  it("keeps floor of a quotient of whole numbers exact in float32", function()
    local divisor
    local function quotient(n)
      return math.floor(n / divisor)
    end
    local dividends = gpu.array({ 2999, 50331647 }, "int32")
    for _, value in ipairs({ 0.5, 3, 0.25, 3 }) do
      divisor = value
      local got = dividends:map(quotient, { float = "float32", dtype = "int32" }):totable()
      assert.equal(quotient(2999), got[1])
      assert.is_true(divisor < 1 or got[2] == quotient(50331647))
    end
  end)

  -- Gives the dtype and the elements of a function's call after another state, and then those of a first call.
  local function after_and_first(body, before, now, options)
    local outcomes = {}
    for index, states in ipairs({ { before, now }, { now } }) do
      serial = serial + 1
      local source = "local s = {}; return function(i) local _ = %d; %s end, s"
      local kernel, state = host.evaluate(source:format(serial, body))
      state.data = gpu.array({ 1.5, 3.25, 5.1, 7 }, "float32")
      for _, number in ipairs(states) do
        state.k, state.list = number, { number, 1, number, 1 }
        local result = gpu.generate(4, kernel, options)
        outcomes[index] = { result.dtype, result:totable() }
      end
    end
    return outcomes[1], outcomes[2]
  end

  for _, case in ipairs({
    { "return (math.floor(s.data[i]) * K) % 10", 9999999 },
    { "return (math.floor(s.data[i]) * K) % 10", 3 },
    { "return math.floor(s.data[i]) * K * 2 + i", 4000001, { dtype = "int32" } },
    { "return math.floor(K * i * 4099) % 10", 4099, { float = "float32" } },
    { "local x = K * i * 4099; return x - math.floor(x / 2) * 2", 4099, { float = "float32" } },
    { "return math.modf(K * i * 4099) % 10", 4099, { float = "float32" } },
    { "local n = 0; for x = K * 5000, K * 5000 + i do n = n + 1 end return n", 4099, { float = "float32" } },
  }) do
    it(("gives after a fraction what it would have given at first, for %d in: %s"):format(case[2], case[1]), function()
      for _, number in ipairs({ "s.k", "s.list[i]" }) do
        assert.same(after_and_first(case[1]:gsub("K", number), 0.5, case[2], case[3]))
      end
    end)
  end

  if not host.is_jit then
    it("gives each call the dtype and the types that it would have had as the first", function()
      local k, list = 2, { 2 }
      local function scaled(i)
        return i * k * list[i]
      end
      local function tagged(i)
        return (math.type(k) == "integer" and 10 or 20) + (math.type(list[i]) == "integer" and 1 or 2)
      end
      for _, pair in ipairs({ { 2, 2 }, { 0.5, 2 }, { 2, 2 }, { 2, 0.5 }, { 2.0, 2 }, { 3, 3 } }) do
        k, list[1] = pair[1], pair[2]
        assert.equal(math.type(scaled(1)) == "integer" and "int64" or "float64", gpu.generate(1, scaled).dtype)
        assert.equal(tagged(1), gpu.generate(1, tagged)[1])
      end
    end)

    it("still raises for an integer's remainder by 0, and not for a float's", function()
      local divisor = 0.0
      local function rest(i)
        return i % divisor + 0.5
      end
      for _, value in ipairs({ 0.0, 0, 0.0, 0 }) do
        divisor = value
        assert.equal(pcall(rest, 1), (pcall(gpu.run_on_gpu, { 1 }, rest)))
      end
    end)
  end

  it("leaves a fold the totals that its start and its captures call for", function()
    local step
    local function distance(s, v)
      return math.abs(s - v) + step
    end
    local data = gpu.array({ 3, 9 }, "int32")
    for _, pair in ipairs({ { 100, 1 }, { 0.5, 1 }, { 100, 0.25 }, { 100, 2 }, { 0.5, 0.25 } }) do
      step = pair[2]
      assert.equal(distance(distance(pair[1], 3), 9), data:reduce(distance, pair[1]))
    end
  end)

  it("still sizes a private array after it has been a float", function()
    local size
    local function last(i)
      local cells = gpu.private(size)
      cells[size] = i
      return cells[#cells] + #cells
    end
    for _, value in ipairs({ 2, 3.0, 4 }) do
      size = value
      assert.same({ 1 + size }, gpu.generate(1, last):totable())
    end
  end)
end)

describe("a captured list that changes #hosts #doubles", function()
  local LIGHTS = [[
    local s = {}
    return function(i)
      local sum = 0
      for _, light in ipairs(s.lights) do sum = sum + light.power / (1 + (i - light.x) ^ 2) end
      return sum
    end, s
  ]]

  local function lights(...)
    local list = {}
    for i, x in ipairs({ ... }) do
      list[i] = { x = x, power = x * 2 + 0.25 }
    end
    return { lights = list }
  end

  it("is served while it is empty by the kernel for its elements", function()
    assert.equal(1, game(LIGHTS)(lights(1.5), lights(), lights(2.5, 3.5), lights(), lights(9.5)))
  end)

  it("gives booleans while it is empty, if its numbers could not be returned with them", function()
    local list = { 0.5, 1.5 }
    local function element(i)
      return list[i] or false
    end
    assert.same(list, gpu.generate(2, element):totable())
    list = {}
    assert.same({ false, false }, gpu.generate(2, element):totable())
  end)

  for name, case in pairs({
    ["a tag"] = {
      "local x = 1000000.01 * i; for _, e in ipairs(s.list) do if e.k == 'b' then x = s.data[i] end end return x % 1",
      { { k = "b" }, { k = "a" } },
      { { k = "a" } },
    },
    ["the last element"] = {
      "local x = 1700000000.25 * i; for _, e in ipairs(s.list) do x = x + s.data[i] * e end return x",
      { 1.5 },
      {},
    },
    ["a field"] = {
      "local e = s.list[1 + i % #s.list]; return (e.w and s.data[i] or e.time + i) % 1",
      { { w = true, time = 0.5 }, { time = 100000.123 } },
      { { time = 100000.123 } },
    },
  }) do
    it("keeps a double's digits once " .. name .. " that brought float32 has gone", function()
      local kernel, state = host.evaluate("local s = {}; return function(i) " .. case[1] .. " end, s")
      state.data, state.list = gpu.array({ 1.5, 2.5 }, "float32"), case[2]
      gpu.generate(2, kernel)
      state.list = case[3]
      assert.same({ kernel(1), kernel(2) }, gpu.generate(2, kernel):totable())
    end)
  end

  it("needs one more kernel for its first element", function()
    assert.equal(2, game(LIGHTS)(lights(), lights(1.5), lights(), lights(2.5, 3.5), lights()))
  end)

  for _, float in ipairs({ "float64", "float32" }) do
    it("needs one more in " .. float .. " once a field has been both whole and not", function()
      local play = game(LIGHTS, { float = float })
      assert.equal(2, play(lights(1), lights(1.5), lights(2), lights(3, 4.5), lights(), lights(100000), lights(0.5)))
    end)
  end

  it("keeps room for the largest integers that it has held", function()
    local play = game("local s = {}; return function(i) return i + (s.scores[i] or 0) end, s")
    assert.equal(1, play({ scores = { 10000000000 } }, { scores = { 3 } }, { scores = { 70000 } }))
  end)

  it("is served by the kernel for all its classes and tags when some have gone", function()
    local kernel, state, make = host.evaluate([[
      local Wall, Pit, s = {}, {}, {depth = 2.5}
      Wall.__index, Pit.__index = Wall, Pit
      function Wall:height(i) return self.size + i end
      function Pit:height(i) return self.size * i - s.depth end
      local function make(class, team, bonus)
        return setmetatable({size = 1.5, team = team, bonus = bonus}, class == "wall" and Wall or Pit)
      end
      return function(i)
        local sum = 0.0
        for _, thing in ipairs(s.things) do
          sum = sum + thing:height(i) * (thing.team == "red" and 2 or thing.team == "blue" and 3 or 5)
          sum = sum + (thing.bonus or 0)
        end
        return sum
      end, s, make
    ]])
    local report = gpu.profile(function()
      for _, things in ipairs({
        { make("wall", "red", 0.5), make("pit", "blue"), make("pit", "green") },
        { make("pit", "green") },
        {},
        { make("wall", "blue", 1.5) },
        { make("wall", "red"), make("pit", "red") },
      }) do
        state.things, state.depth = things, state.depth + 1
        collectgarbage()
        assert.same({ kernel(1), kernel(2) }, gpu.generate(2, kernel):totable())
      end
    end)
    assert.equal(1, counts.translations(report))
  end)

  it("gathers the tags that it has had, one at a time", function()
    local play = game([[
      local s, worth = {}, {gold = 1.5, gem = 2.5, key = 3.5}
      return function(i)
        local sum = 0.0
        for _, item in ipairs(s.items) do sum = sum + worth[item.kind] * i end
        return sum
      end, s
    ]])
    local function items(...)
      local list = {}
      for i, kind in ipairs({ ... }) do
        list[i] = { kind = kind }
      end
      return { items = list }
    end
    assert.equal(3, play(items("gold"), items("gem"), items("key")))
    assert.equal(0, play(items("gem", "gold"), items("key", "gem"), items(), items("gold", "key", "gem"), items("gem")))
  end)

  it("follows a class that only an empty list led to before", function()
    local play = game([[
      local Vec, s = {}, {}
      Vec.__index = Vec
      local function vec(x) return setmetatable({x = x}, Vec) end
      function Vec.__sub(a, b) return vec(a.x - b.x) end
      function Vec:size() return math.abs(self.x) * s.scale end
      s.vec = vec
      return function(i)
        local sum = 0.0
        for k = 1, #s.points do sum = sum + (s.points[k] - vec(i)):size() end
        return sum + vec(i):size()
      end, setmetatable({}, {__newindex = function(_, key, value)
        if key == "points" then
          s.points = {}
          for k, x in ipairs(value) do s.points[k] = vec(x) end
        else
          s[key] = value
        end
      end})
    ]])
    assert.equal(1, play({ points = { 1.5 }, scale = 0.5 }, { points = {}, scale = 2.5 }, { points = { 4.5, 2.5 } }))
  end)

  it("is served by the kernel for ragged rows when they happen to be alike", function()
    local play = game([[
      local s = {}
      return function(i)
        local sum = 0.0
        for _, v in ipairs(s.cells[i % 2 + 1]) do sum = sum + v * i end
        return sum
      end, s
    ]])
    local ragged, regular, empty = { { 0.5 }, { 1.5, 2.5 } }, { { 0.5 }, { 1.5 } }, { {}, {} }
    assert.equal(1, play({ cells = ragged }, { cells = regular }, { cells = empty }, { cells = { {}, { 3.5 } } }))
  end)

  it("needs no kernel for each length of a list of offsets", function()
    local heights, offsets = gpu.range(1, 100), {}
    local function sum(i)
      local total = 0
      for k = 1, #offsets do
        total = total + heights[i + offsets[k]]
      end
      return total
    end
    local report = gpu.profile(function()
      for length = 1, 6 do
        offsets[length] = length
        assert.equal(length * 50 + length * (length + 1) / 2, gpu.generate(64, sum)[50])
      end
    end)
    assert.is_true(counts.translations(report) <= 2)
  end)

  if host.is_jit then
    it("is served while it is empty by the kernel for its structs", function()
      local point = require("ffi").typeof("struct { double x; }")
      local play = game([[
        local s = {}
        return function(i)
          local sum = 0
          for _, p in ipairs(s.points) do sum = sum + p.x * i end
          return sum
        end, s
      ]])
      assert.equal(1, play({ points = { point(1.5) } }, { points = {} }, { points = { point(2), point(3) } }))
    end)
  end
end)

describe("a launch that shrinks #schedules", function()
  it("may pass through 0", function()
    local vertices = gpu.zeros({ 100, 2 }, "int32")
    local function place(i)
      return { i, 71 }
    end
    gpu.generate(100, place, { out = vertices })
    assert.equal(
      0,
      counts.builds(function()
        for _, count in ipairs({ 10, 0, 10, 0, 100 }) do
          gpu.generate(count, place, { out = vertices[{ { 1, count } }] })
        end
      end)
    )
  end)

  it("is served by the kernels for its largest size", function()
    local sin, floor = math.sin, math.floor
    local bins = gpu.zeros(64, "int32")
    local function wave(i)
      return sin(i * 0.01)
    end
    local function count(i)
      local bin = floor(i / 3) % 64 + 1
      bins[bin] = bins[bin] + 1
    end
    local report = gpu.profile(function()
      for _, size in ipairs({ 20000, 500, 3, 1 }) do
        assert.near(wave(size), gpu.generate(size, wave)[size], 1e-5)
        gpu.each(size, count)
      end
    end)
    assert.equal(2, counts.translations(report))
    assert.equal(20504, bins:sum())
  end)
end)
