local Random = require("spec.support.random")
local child = require("spec.support.child")
local counts = require("spec.support.counts")
local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")
local sorting = require("spec.support.algorithms.sorting")

local NAN = 0 / 0
local DTYPES = { "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "float32", "int64", "float64" }

describe("sort and argsort #backends", function()
  it("put NaN last in both directions", function()
    local a = gpu.array({ 4, NAN, 1, 3 }, "float32")
    local rising, falling = a:sort():totable(), a:sort({ descending = true }):totable()
    assert.same({ 1, 3, 4, true }, { rising[1], rising[2], rising[3], rising[4] ~= rising[4] })
    assert.same({ 4, 3, 1, true }, { falling[1], falling[2], falling[3], falling[4] ~= falling[4] })
    assert.same({ 3, 4, 1, 2 }, a:argsort({}):totable())
    assert.same({ 1, 4, 3, 2 }, a:argsort({ descending = true }):totable())
  end)

  it("keep ties in order", function()
    local values, expected = {}, {}
    for i = 1, 999 do
      values[i] = i % 7
    end
    for remainder = 0, 6 do
      for i = remainder == 0 and 7 or remainder, 999, 7 do
        expected[#expected + 1] = i
      end
    end
    assert.same(expected, gpu.array(values, "int32"):argsort():totable())
    local zeros = gpu.array({ 0, 1, -1 / math.huge, 0 }, "float32")
    assert.same({ 1, 3, 4, 2 }, zeros:argsort():totable())
    assert.same({ 2, 1, 3, 4 }, zeros:argsort({ descending = true }):totable())
    assert.equal(-math.huge, 1 / zeros:sort()[2])
  end)

  it("give empty arrays for empty ones, with no launch", function()
    for _, shape in ipairs({ { 0 }, { 3, 0 }, { 0, 3 }, { 0, 2 ^ 40 } }) do
      local a = gpu.zeros(shape, "int16")
      local launches = counts.launches(function()
        assert.same({ shape, "int16" }, { a:sort().shape, a:sort().dtype })
        assert.same({ shape, "int64" }, { a:argsort().shape, a:argsort().dtype })
      end)
      assert.equal(0, launches)
    end
  end)

  it("take views, and any rank", function()
    local whole = gpu.array(gpu.range(1, 720, 1, "int32"):totable(), "int32"):reshape({ 2, 3, 120 })
    whole[{ {}, {}, { 1, -1, 2 } }] = whole[{ { -1, 1, -1 }, {}, { -1, 1, -2 } }]
    for _, view in ipairs({
      whole:reshape({ 2, 1, 3, 2, 2, 1, 5, 6 }),
      whole[2],
      whole[2][3][{ { 4, 100 } }],
      whole:transpose(),
      whole[{ {}, 2, { -1, 1, -3 } }],
      whole[{ {}, {}, { 7, 7 } }],
    }) do
      local values = view:clone():reshape(view.count):totable()
      local elements = sorting.elements("int32", #values, function(dtype, _, position)
        return sorting.element(dtype, values[position])
      end)
      sorting.check(view, elements, false)
    end
  end)

  it("take an expression that is still to be computed", function()
    local a = gpu.array({ 2, 3, 1 }, "float32")
    local negated = -a
    a:fill(0)
    assert.same({ { -3, -2, -1 }, { 2, 1, 3 } }, { negated:sort():totable(), negated:argsort():totable() })
  end)

  it("refuse bad options and freed arrays", function()
    local a = gpu.array({ 2, 1 }, "int32")
    fails("the options of a:sort must be a table, got true", a.sort, a, true)
    fails("the options of a:sort must be a table", a.sort, a, math.max)
    fails("unknown option 'axis' for a:argsort", a.argsort, a, { axis = 1 })
    fails("unknown option 1 for a:sort", a.sort, a, { "descending" })
    fails("the option 'descending' must be true or false, got 1", a.sort, a, { descending = 1 })
    fails("no __index", a.sort, a, setmetatable({}, { __index = { descending = true } }))
    fails("expected an array, got a table", a.sort, { 2, 1 })
    a:free()
    fails("freed", a.argsort, a)
  end)

  it("are spoiled behind a failed kernel, and refuse what is spoiled", function()
    local checked = host.evaluate("return function(v) assert(v >= 0, 'negative'); return v end")
    for _, length in ipairs({ 3, 70000 }) do
      local a = gpu.full(length, -1, "float32")
      local failed = a:map(checked)
      local sorted, order = failed:sort(), failed:argsort()
      fails("negative", gpu.sync)
      fails("spoiled", sorted.totable, sorted)
      fails("spoiled", order.totable, order)
      fails("spoiled", failed.sort, failed)
      assert.equal(-1, a[1])
    end
  end)

  it("return their scratch memory at once, and share their builds", function()
    local view = gpu.zeros({ 5000, 2 }, "float32"):transpose()
    view:sort():free()
    host.collect()
    local other, before = gpu.zeros({ 2, 5000 }, "uint32"), gpu.stats().bytes_live
    local builds = counts.builds(function()
      view:argsort():free()
      other:sort({ descending = true }):free()
    end)
    assert.same({ 0, before }, { builds, gpu.stats().bytes_live })
    other:free()
  end)

  it("show in a profile by name", function()
    local a = gpu.array({ 3, 1, 2 }, "float32")
    local bytes = {}
    for _, row in
      ipairs(gpu.profile(function()
        return a:sort(), a:argsort()
      end).kernels)
    do
      bytes[row.name] = row.bytes
    end
    assert.equal(24, bytes.sort)
    assert.is_true(bytes.argsort >= 36)
  end)

  it("collect garbage for their scratch memory, fail cleanly without any, and need no doubles", function()
    local source = [[
      local gpu = require("gpu")
      collectgarbage("stop")
      local a, big = gpu.zeros(5000, "int64"), gpu.zeros(70000, "int64")
      a[1] = 7
      gpu.empty(600000, "uint8")
      print(a:sort()[5000], a:argsort()[5000])
      local ok, message = pcall(big.argsort, big)
      print(ok, message:find("memory") ~= nil, a:sort()[5000])]]
    local env = { LUA_GPU_MEMORY_LIMIT = "1300000", LUA_GPU_FLOAT64 = "off" }
    assert.equal("7\t1\nfalse\ttrue\t7\n", child.output(child.run(source, { env = env })))
  end)
end)

describe("sort and argsort agree with plain Lua #backends", function()
  local device = gpu.device()
  local is_cpu_form = device.kind == "cpu"

  -- What one block of the GPU form holds.
  local function tile_of(dtype)
    return (device.backend == "cuda" and 4096 or 2048) / (sorting.SIZES[dtype] == 8 and 2 or 1)
  end

  -- The shortest row that is cut into chunks.
  local function long_row(dtype)
    return is_cpu_form and 65537 or tile_of(dtype) + 1
  end

  local function check_all(dtype, shapes, pattern)
    local random = Random.new(#shapes)
    for index, shape in ipairs(shapes) do
      sorting.check_pattern(dtype, shape, pattern, index % 2 == 0, random)
    end
  end

  for _, dtype in ipairs(DTYPES) do
    it("on the edges of " .. doubles.tagged(dtype), function()
      check_all(dtype, { { 3, 30 }, { 3, 30 }, { 300 }, { long_row(dtype) } }, "mixed")
    end)
  end

  it("around the lengths at which the method changes", function()
    local shapes = {}
    for _, length in ipairs({ 1, 2, 15, 16, 17, 31, 32, 33, 127, 128, 129, 255, 256, 257 }) do
      shapes[#shapes + 1] = { 9, length }
    end
    check_all(is_cpu_form and "float32" or "int8", shapes, "mixed")
    check_all("int64", is_cpu_form and shapes or { { 33 } }, "mixed")
  end)

  it("around the ends of tiles and chunks", function()
    local tile = tile_of("int16")
    local shapes = { { 3, tile / 2 }, { 2, tile / 2 + 1 }, { tile - 1 }, { tile }, { 2 * tile }, { 2, 2 * tile + 1 } }
    check_all("int16", is_cpu_form and { { 65535 }, { 65536 }, { 3, 65537 }, { 131, 1000 } } or shapes, "mixed")
    check_all("uint8", { { tile / 32 + 1, 33 }, { 33 * tile + 5 } }, "any")
  end)

  for _, pattern in ipairs({ "clusters", "inner_bytes", "low_byte", "constant", "rising", "rising_with_ties" }) do
    it("on the pattern " .. pattern, function()
      check_all("int32", { { long_row("int32") }, { long_row("int32") } }, pattern)
      check_all("int64", { { is_cpu_form and 20000 or long_row("int64") } }, pattern)
    end)
  end

  it("where only one pair is out of order, at the end of a chunk", function()
    local length = long_row("int32")
    for _, position in ipairs({ 2, (length - 1) / 2 + 2, length }) do
      local elements = sorting.elements("int32", length, sorting.PATTERNS.rising)
      elements[position] = sorting.element("int32", position - 2)
      sorting.check(sorting.array("int32", { length }, elements), elements, position == 2, "one pair")
    end
  end)
end)

-- Oclgrind takes most of a second for each tile and pass, so this is the least that reaches every barrier.
describe("the GPU form of the sort has no race #schedules #oclgrind", function()
  for _, case in ipairs({
    { "in short rows", "float32", { 3, 30 }, "mixed" },
    { "in rows that share a tile", "int16", { 5, 100 }, "mixed" },
    { "in chunks of several tiles", "int8", { 8 * 2048 + 1 }, "any" },
    { "over several passes", "int64", { 1025 }, "inner_bytes" },
  }) do
    it(case[1], function()
      sorting.check_pattern(case[2], case[3], case[4], false, Random.new(1))
    end)
  end
end)
