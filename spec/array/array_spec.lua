local doubles = require("spec.support.doubles")
local gpu = require("gpu")
local host = require("spec.support.host")
local fails = require("spec.support.fails")

local INTEGER_LIMITS = {
  int8 = { -128, 127 },
  int16 = { -32768, 32767 },
  int32 = { -2147483648, 2147483647 },
  uint8 = { 0, 255 },
  uint16 = { 0, 65535 },
  uint32 = { 0, 4294967295 },
}

local function work_done()
  local stats = gpu.stats()
  return { stats.launches, stats.compiles, stats.disk_hits }
end

describe("constructors #hosts", function()
  it("give the default dtype, and describe themselves", function()
    local a = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } })
    assert.same({ 2, 3 }, a.shape)
    assert.same({ gpu.default_dtype(), 6, 2 }, { a.dtype, a.count, #a })
    assert.equal(gpu.device(), a.device)
    assert.same({ true, false, false }, { gpu.is_array(a), gpu.is_array({}), gpu.is_array(io.stdout) })
  end)

  it("fill every dtype, and read and write elements, without a kernel", function()
    local before = work_done()
    local dtypes = { "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32" }
    for _, dtype in ipairs(doubles.usable(dtypes)) do
      assert.same({ { 0, 0 }, { 0, 0 } }, gpu.zeros({ 2, 2 }, dtype):totable())
      assert.same(before, work_done())
      assert.same({ 1, 1, 1 }, gpu.ones(3, { dtype = dtype }):totable())
      local a = gpu.full({ 2, 2 }, 7, dtype)
      -- CUDA's own fills repeat at most four bytes.
      if gpu.device().backend == "cuda" and dtype:find("64") then
        before = work_done()
      end
      a[2][1] = 9
      assert.same({ dtype, 9, 7 }, { a.dtype, a[2][1], a[{ 2, 2 }] })
    end
    assert.same({ false, true }, { gpu.zeros(1, "bool")[1], gpu.ones(1, "bool")[1] })
    assert.same(before, work_done())
  end)

  it("give bool for booleans", function()
    assert.equal("bool", gpu.full(2, true).dtype)
    assert.same({ { true }, { false } }, gpu.array({ { true }, { false } }):totable())
  end)

  it("follow gpu.default_dtype", function()
    local original = gpu.default_dtype()
    finally(function()
      gpu.default_dtype(original)
    end)
    gpu.default_dtype("float32")
    assert.same({ "float32", "float32" }, { gpu.default_dtype(), gpu.range(1, 3).dtype })
    fails("must be float32 or float64", gpu.default_dtype, "int32")
  end)

  it("refuse bad shapes, dtypes and options", function()
    fails("must not be negative", gpu.zeros, { 2, -1 })
    fails("must be an integer, got 1.5", gpu.zeros, 1.5)
    fails("must be an integer, got nan", gpu.zeros, 0 / 0)
    fails("a shape must be a number or a list", gpu.zeros, "3")
    fails("a list of 1 to 8 sizes", gpu.zeros, {})
    fails("a list of 1 to 8 sizes", gpu.zeros, { 2, nil, 2 })
    fails("a list of 1 to 8 sizes", gpu.zeros, { 1, 1, 1, 1, 1, 1, 1, 1, 1 })
    fails("too large", gpu.zeros, { 2 ^ 40, 0, 2 ^ 40 })
    fails("out of device memory", gpu.zeros, 2 ^ 50)
    fails("unknown dtype: got the string 'float'", gpu.zeros, 1, "float")
    fails("unknown dtype: got 3", gpu.zeros, 2, 3)
    fails("unknown option 'type'", gpu.zeros, 1, { type = "int8" })
    fails("cannot hold 256", gpu.full, 1, 256, "uint8")
  end)

  it("name the caller's line in errors", function()
    for _, call in ipairs({ "gpu.zeros(-1)", "gpu.eye(2, 'x')", "gpu.range(1)", "gpu.concat({})" }) do
      fails("script:2: ", host.evaluate, "local gpu = ...\nlocal _ = " .. call, "script", gpu)
    end
  end)

  it("take and give bytes", function()
    local a = gpu.frombytes("\1\2\3\4\5\255", { 2, 3 }, "int8")
    assert.same({ { 1, 2, 3 }, { 4, 5, -1 } }, a:totable())
    assert.equal("\1\4\2\5\3\255", a:transpose():tobytes())
    assert.same({ false, true }, gpu.frombytes("\0\7", 2, "bool"):totable())
    fails("takes 8 bytes, and the string has 3", gpu.frombytes, "abc", 2, "int32")
  end)

  it("make ranges as `for` does #doubles", function()
    for _, case in ipairs({ { 1, 5, 1 }, { 5, 1, -2 }, { 1, 0, 1 }, { 0, 1, 0.1 }, { 1, 2, 0.1 }, { 1, 3.5, 1 } }) do
      local expected = {}
      for value = case[1], case[2], case[3] do
        expected[#expected + 1] = value
      end
      assert.same(expected, gpu.range(case[1], case[2], case[3], "float64"):totable())
    end
    fails("must not be zero", gpu.range, 1, 2, 0)
    fails("finite", gpu.range, 1, math.huge)
    fails("cannot hold", gpu.range, 250, 260, 1, "uint8")
  end)

  it("make evenly spaced values and identity matrices #doubles", function()
    assert.same({ 1, 1.5, 2, 2.5, 3 }, gpu.linspace(1, 3, 5):totable())
    assert.same({ { 4 }, {} }, { gpu.linspace(4, 9, 1):totable(), gpu.linspace(4, 9, 0):totable() })
    assert.equal(0.7, gpu.linspace(0.1, 0.7, 50, "float64")[50])
    assert.same({ { 1, 0, 0 }, { 0, 1, 0 }, { 0, 0, 1 } }, gpu.eye(3, "uint8"):totable())
    assert.same({ { true, false }, { false, true } }, gpu.eye(2, "bool"):totable())
    assert.same({ 0, 0 }, gpu.eye(0).shape)
  end)
end)

describe("tables #hosts", function()
  it("keep the limits of each integer dtype, and refuse what lies beyond", function()
    for dtype, limits in pairs(INTEGER_LIMITS) do
      assert.same(limits, gpu.array(limits, dtype):totable())
      fails("at [1], which an array of " .. dtype .. " cannot hold", gpu.array, { limits[1] - 1 }, dtype)
      fails("at [2], which", gpu.array, { 0, limits[2] + 1 }, dtype)
    end
    local extremes = { math.mininteger or -2 ^ 63, math.maxinteger or 2 ^ 53 }
    assert.same(extremes, gpu.array(extremes, "int64"):totable())
    fails("cannot hold", gpu.array, { 2 ^ 63 }, "int64")
    fails("has nan at [1]", gpu.array, { 0 / 0 }, "int32")
  end)

  it("keep special floats #doubles", function()
    local values = gpu.array({ math.huge, -math.huge, 0 / 0, -1 / math.huge }, "float32"):totable()
    assert.same(
      { math.huge, -math.huge, true, -math.huge },
      { values[1], values[2], values[3] ~= values[3], 1 / values[4] }
    )
    local any_nan = gpu.frombytes(("\255"):rep(8), 1, "float64")[1]
    assert.is_true(type(any_nan) == "number" and any_nan ~= any_nan)
    fails("has 1e+300 at [1]", gpu.array, { 1e300 }, "float32")
  end)

  it("come back with integers and floats as the dtype says", function()
    assert.equal(tostring(3), tostring(gpu.array({ 3.0 }, "int32")[1]))
    assert.equal(tostring(3.0), tostring(gpu.array({ 3 }, "float32"):totable()[1]))
  end)

  it("survive a trip in many pieces", function()
    local rows = {}
    for i = 1, 401 do
      rows[i] = {}
      for j = 1, 997 do
        rows[i][j] = i * 1000 + j
      end
    end
    local a, wrong = gpu.array(rows, "int64"), 0
    local copy, flipped = a:totable(), a:transpose():totable()
    for i = 1, 401 do
      for j = 1, 997 do
        wrong = wrong + ((copy[i][j] == rows[i][j] and flipped[j][i] == rows[i][j]) and 0 or 1)
      end
    end
    assert.same({ 401, 997, 0 }, { #copy, #flipped, wrong })
  end)

  it("are refused with the position of the fault", function()
    fails("[2][3]", gpu.array, { { 1, 2, 3 }, { 1, 2 } })
    fails("[2] has length 3", gpu.array, { { 1, 2 }, { 1, 2, 3 } })
    fails("ragged: [2] is 5", gpu.array, { { 1 }, 5 })
    fails("ragged: [1][2] is a table", gpu.array, { { 1, {} } })
    fails("at [2][2]", gpu.array, { { 1, 2, 3 }, { 1, nil, 3 } })
    fails("the string '7' at [2][1]", gpu.array, { { 1 }, { "7" } })
    fails("true at [2]", gpu.array, { 1, true })
    fails("0 at [2], which an array of bool", gpu.array, { true, 0 })
    fails("0.5 at [1][2]", gpu.array, { { 1, 0.5 } }, "int32")
    fails("gpu.stack", gpu.array, { gpu.zeros(1) })
  end)

  it("never lose elements that the length does not reach", function()
    for _, length in ipairs({ 0, 1, 5, 8, 9, 16, 100 }) do
      for _, stray in ipairs({ 0, -3, 0.5, length + 2, 1000 }) do
        local list = { [stray] = 1 }
        for i = 1, length do
          list[i] = i
        end
        assert.is_false((pcall(gpu.array, list)), ("length %d, key %s"):format(length, stray))
      end
    end
    fails("one of its keys is the string 'x'", gpu.array, { x = 1 })
    fails("__len", gpu.array, setmetatable({}, { __len = print }))
    assert.same({ 1, 2 }, gpu.array({ 1, 2, n = 2 }):totable())
    assert.same({ 1, 2, 3 }, gpu.array({ [3] = 3, [2] = 2, [1] = 1 }):totable())
  end)

  it("may not contain themselves #nodevice", function()
    local loop = {}
    loop[1] = loop
    fails("contains itself", gpu.array, loop)
  end)
end)

describe("empty arrays #hosts", function()
  it("work everywhere", function()
    local a = gpu.array({ {}, {} })
    assert.same({ { 2, 0 }, 0, "" }, { a.shape, a.count, a:tobytes() })
    assert.same({ {}, {} }, a:clone():fill(1):assign(a):totable())
    assert.same({}, a:transpose():totable())
    assert.same({ 0, 5 }, a:reshape({ 0, 5 }).shape)
    assert.same({ { 1 }, { 1 } }, gpu.concat({ a, gpu.ones({ 2, 1 }), a }, 2):totable())
    assert.is_nil(a[1][1])
  end)
end)

describe("tostring #hosts", function()
  local function body(array)
    return (tostring(array):gsub("^[^\n]*\n", ""))
  end

  it("aligns the elements under a heading", function()
    local a = gpu.array({ { 1, -2.5 }, { 300, 0 / 0 } }, "float32")
    assert.equal("gpu.array {2, 2} of float32 on " .. a.device.id .. "\n{{   1, -2.5},\n { 300,  nan}}", tostring(a))
    assert.equal("{false,  true}", body(gpu.array({ false, true })))
  end)

  it("cuts long arrays, and downloads only what it shows", function()
    assert.equal("{  1,   2,   3, ...,  98,  99, 100}", body(gpu.range(1, 100)))
    local large, before = gpu.zeros({ 500, 500 }, "int32"):transpose(), gpu.stats().bytes_downloaded
    assert.equal(7, select(2, tostring(large):gsub("\n", "")))
    assert.equal(36 * 4, gpu.stats().bytes_downloaded - before)
  end)
end)

describe("joining #hosts", function()
  it("concatenates and stacks along any dimension", function()
    local a, b = gpu.array({ { 1, 2 }, { 3, 4 } }), gpu.array({ { 5, 6 }, { 7, 8 } })
    assert.same({ { 1, 2 }, { 3, 4 }, { 5, 7 }, { 6, 8 } }, gpu.concat({ a, b:transpose() }):totable())
    assert.same({ { 1, 2, 5, 6 }, { 3, 4, 7, 8 } }, gpu.concat({ a, b }, 2):totable())
    assert.same({ a:totable(), b:totable() }, gpu.stack({ a, b }):totable())
    assert.same({ { 1, 5 }, { 2, 6 } }, gpu.stack({ a[1], b[1] }, 2):totable())
  end)

  it("refuses what does not fit together", function()
    local a = gpu.zeros({ 2, 3 })
    fails("shape {3, 2} (item 2) to shape {2, 3}", gpu.concat, { a, a:transpose() })
    fails("shape {3} (item 2)", gpu.stack, { a, a[1] })
    fails("dimension 3 out of range 1..2", gpu.concat, { a }, 3)
    fails("item 2 is a nil", gpu.concat, { a, nil, a })
    fails("at least one array", gpu.stack, {})
  end)
end)

describe("freeing #hosts", function()
  it("returns the memory at once, and ends the views too", function()
    host.collect()
    local before = gpu.stats().bytes_live
    local a = gpu.zeros({ 100, 100 })
    local row = a[1]
    a:free()
    a:free()
    assert.equal(before, gpu.stats().bytes_live)
    for _, freed in ipairs({ a, row }) do
      for _, method in ipairs({ "totable", "tobytes", "clone", "transpose", "buffer" }) do
        fails("has been freed", freed[method], freed)
      end
      fails("has been freed", freed.astype, freed, "int8")
      fails("has been freed", gpu.concat, { freed })
      fails("has been freed", function()
        freed[1] = 1
      end)
      fails("has been freed", function()
        return freed.shape
      end)
      assert.equal("gpu.array (freed)", tostring(freed))
    end
  end)

  it("of a view leaves the array alone, and a view outlives a collected array", function()
    local a = gpu.array({ { 1, 2 }, { 3, 4 } })
    a[1]:free()
    assert.same({ 1, 2 }, a[1]:totable())
    local row = a:clone()[2]
    host.collect()
    gpu.full({ 2, 2 }, 9)
    assert.same({ 3, 4 }, row:totable())
  end)

  if not host.is_jit then
    it("happens at the end of a <close> variable's block", function()
      local a = host.evaluate("local a <close> = (...).zeros(3); return a", "close", gpu)
      fails("has been freed", a.totable, a)
    end)
  end
end)
