local child = require("spec.support.child")
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local gpu = require("gpu")
local host = require("spec.support.host")
local list = require("spec.support.list")

local N = 12

local function inputs()
  return {
    a = list(N * N, function(i)
      return i * 7 % 11
    end),
    m = list(N, function(i)
      return list(N, function(j)
        return (i * 5 + j * 3) % 7
      end)
    end),
    order = list(N, function(i)
      return i * 5 % N + 1
    end),
    bins = list(N, function(i)
      return i % 3 + 1
    end),
  }
end

-- The body starts on line 2.
local function kernel_of(body, data, k)
  local head = "local a, m, order, bins, n, k, gpu = ... local floor = math.floor return function(i, j)\n"
  return host.evaluate(head .. body .. "\nend", "case", data.a, data.m, data.order, data.bins, N, k or 3, gpu)
end

local function uploaded(dtype, dtype_of_a)
  local data, dtypes = {}, { a = dtype_of_a or dtype, m = dtype }
  for name, values in pairs(inputs()) do
    data[name] = gpu.array(values, dtypes[name] or "int32")
  end
  return data
end

local function note_of(action)
  return gpu.profile(action).kernels[1].note or ""
end

-- Holds the kernel against the interpreter, and gives what the profile says of it.
local function assert_as_in_lua(shape, body, dtype, dtype_of_a)
  local tables, arrays = inputs(), uploaded(dtype or "float32", dtype_of_a)
  local on_host = kernel_of(body, tables)
  for i = 1, shape[1] do
    for j = 1, shape[2] or 1 do
      on_host(i, j)
    end
  end
  local note = note_of(function()
    gpu.each(shape, kernel_of(body, arrays))
  end)
  assert.same({ tables.a, tables.m }, { arrays.a:totable(), arrays.m:totable() })
  return note
end

describe("an accumulation", function()
  for _, dtype in ipairs({ "int8", "uint16", "uint32", "int64", "float32" }) do
    it("is atomic in " .. dtype .. " #schedules", function()
      assert_as_in_lua(
        { N },
        [[
        a[bins[i] ] = a[bins[i] ] + 2
        a[14] = a[14] - i % 2
        a[6] = math.max(a[6], order[i])
        a[7] = math.min(order[i] - 1, a[7])
        if order[i] * 2 > a[8] then a[8] = order[i] * 2 end]],
        dtype
      )
    end)
  end

  for _, body in ipairs({
    "a[1] = (a[1] or 0) + 1",
    "a[1] = i + a[1] - j + 1",
    "a[1] = i > j and a[1] + 1 or a[1]",
    "local old = a[1] local new = old + i a[1] = new",
    "local row = m[bins[i]] for c = 1, n do row[c] = row[c] + j end",
    "if i > j then a[1] = a[1] + 1 else a[1] = a[1] - 2 end",
    "a[1], a[2] = a[1] + i, a[2] - j",
    "a[1] = i * j > a[1] and i * j or a[1]",
    "if a[1] >= j - i then a[1] = j - i end",
    "if i < j and not (i + j <= a[1]) then a[1] = i + j end",
    "local function larger(x, y) if x > y then return x end return y end a[1] = larger(i * j, a[1])",
    "a[1] = math.max(a[1], i, j * 2)",
    "local s = 0 for c = 1, j do s = s + c end a[bins[i]] = a[bins[i]] + s",
    "a[1] = a[1] + 1 gpu.atomic_add(a, 1, j)",
    "a[i < j and 1 or 2] = a[i < j and 1 or 2] + 1",
    "local function bin(v) if v < 3 then return 1 elseif v > 7 then return 9 end return v end "
      .. "a[bin(j)] = a[bin(j)] + i",
    "local function size(v) if v < 0 then return -v end return v end "
      .. "if size(i - 2 * j) > a[1] then a[1] = size(i - 2 * j) end",
    "if i + j > a[1] and i < j then a[1] = i + j end",
    "if j > 2 and j - i < a[1] and (i < 3 or order[i - 1] > 6) and j ~= 3 then a[1] = j - i end",
    "local k = bins[j] if a[k] < i * j then if order[i] % 2 == 1 then a[k] = i * j end end m[1][1] = m[1][1] + 1",
    "for c = 1, j do if c * i > a[1] and c % 5 == 0 then a[1] = c * i end end",
    "if i > j then a[1] = a[1] + i end if j > 3 then a[1] = a[1] + j end",
    "local t = a[1] if i > j then t = t + i end if j > 3 then t = t - order[j - 1] end a[1] = t",
    "local k = bins[i] local t = a[k] + 1 if i > j then t = t + i if j > 3 then t = t + j end elseif j > 9 then "
      .. "t = t - 2 end if i == 2 then t = t + order[j] end a[k] = t",
    "local v, k = floor(m[i][j] / 2), bins[j] a[k] = v < a[k] and v or a[k]",
    "a[1] = a[1]" .. (" + i - j"):rep(8),
    "local v = floor(i / 4) if i > 4 then if a[1] < j then a[1] = j end else v = 1 end a[2] = a[2] - v",
  }) do
    for _, dtype in ipairs({ "int32", "float64" }) do
      it(("may be spelled %s, in %s #emulator #doubles"):format(body, dtype), function()
        assert.equal("", assert_as_in_lua({ N, N }, body, dtype))
      end)
    end
  end

  for _, body in ipairs({
    "a[bins[i]] = math.max(a[bins[i]], m[i][j])",
    "if floor(m[i][j] / 2) < a[bins[i]] then a[bins[i]] = floor(m[i][j] / 2) end",
    "a[bins[i]] = a[bins[i]] + (m[i][j + 1] or 0)",
    "local v, k = order[i], bins[j] a[k] = v > a[k] and v or a[k]",
    "local v, k = m[i][j], bins[j] a[k] = v > a[k] and v or a[k]",
    "local v, k = m[i][j] - 3, bins[j] a[k] = a[k] < v and a[k] or v",
  }) do
    it("may take floats into integers, or choose by data: " .. body .. " #emulator", function()
      assert.equal("", assert_as_in_lua({ N, N }, body, "float32", "int32"))
    end)
  end

  -- The compiler cannot tell that each cell has one element, so these are atomic all the same.
  for _, case in ipairs({
    { "a[k] = a[k] - 1767000000 + i * 1e-8", { 1767000000.25, 1767000000.5 } },
    { "a[k] = (a[k] + 2 ^ 52) - 2 ^ 52", { 2.3, 7.8 } },
    { "local t = a[k] if i > 0 then t = t + 2 ^ 52 end if k > 1 then t = t - 2 ^ 52 end a[k] = t", { 2.3, 7.8 } },
    { "if i > a[k] and k > 1 then a[k] = i end", { 0, 0 } },
    { "a[k] = gpu.float32(a[k] + i)", { 0.1, 0.2 } },
    { "a[k] = a[k] - 1e8 + i * 0.5", { 1e8, 1e8 }, "float32" },
    { "a[k] = gpu.int64(a[k] - 0.5 * i)", { 5, 5 }, "int64" },
    { "a[k] = gpu.int32(math.max(a[k], i * 3000000000))", { 5, 5 }, "int32" },
    { "a[k] = a[k] > i and a[k] or i", { 0 / 0, 0 / 0 } },
    { "if not (a[k] >= i) then a[k] = i end", { 0 / 0, 7 } },
    { "if i > a[k] then assert(i > 100) a[k] = i end", { 5, 5 } },
    { "local v = i - 3 * 2 ^ 31 if gpu.int32(v) < a[k] then a[k] = v end", { -2 ^ 40, 5 }, "int64" },
    { "local v = 10 - i * 2 ^ 32 if gpu.int32(v) > a[k] then a[k] = v end", { 5, 5 }, "int64" },
    { "local v = i + 0.75 if v > a[k] then a[k] = gpu.int32(v) end", { 2.5, 1.5 } },
    { "local v = 2 ^ 30 + 9 + i if v > a[k] then a[k] = gpu.float32(v) end", { 2 ^ 30 + 5, 0 } },
    { "local v = 2 ^ 30 + 9 + i if v > a[k] then a[k] = gpu.float32(v) end", { 2 ^ 30 + 5, 0 }, "int32" },
    { "local v = 2 ^ 30 + i if v > gpu.float32(a[k]) then a[k] = v end", { 2 ^ 30 + 5, 0 }, "int32" },
    { "local v = i + 0.5 if v < a[k] then a[k] = v end", { 1, 1 }, "int32" },
  }) do
    it("keeps Lua's arithmetic and checks: " .. case[1] .. " #schedules #costly #doubles", function()
      local source = "local a, order, gpu = ... return function(i) local k = order[i] " .. case[1] .. " end"
      local array, cells = gpu.array(case[2], case[3] or "float64"), { case[2][1], case[2][2] }
      gpu.each(2, host.evaluate(source, "case", array, gpu.array({ 2, 1 }, "int32"), gpu))
      local on_host = host.evaluate(source, "case", cells, { 2, 1 }, gpu)
      on_host(1)
      on_host(2)
      assert.same(cells, array:totable())
    end)
  end

  for _, case in ipairs({
    { "int64", "int32", "int32", 2 ^ 32 + 3 },
    { "int64", "int32", "int64", 2 ^ 31 },
    { "int64", "int32", "int32", 2 ^ 32 + 3, "a[1] = v > a[1] and cast(v) or a[1]" },
    { "int64", "int32", "int64", 2 ^ 32 + 3, "local o, w = a[1], cast(v) if v > o then o = w end a[1] = o" },
    { "float64", "int32", "int32", 2 ^ 32 + 3 },
    { "float32", "int64", "int64", 1e30 },
  }) do
    local from, cast, to, beyond = case[1], case[2], case[3], case[4]
    local body = case[5] or "if v > a[1] then a[1] = cast(v) end"
    it(
      ("may cast %s by gpu.%s into %s, in range: %s #schedules #costly #doubles"):format(from, cast, to, body),
      function()
        local a, values = gpu.array({ 5 }, to), gpu.array({ 7, -beyond - 1, 2 ^ 30, 9 }, from)
        local source = "local a, x, cast = ... return function(i) local v = x[i] " .. body .. " end"
        local kernel = host.evaluate(source, "case", a, values, gpu[cast])
        gpu.each(4, kernel)
        assert.equal(2 ^ 30, a[1])
        values[4] = beyond
        gpu.each(4, kernel)
        fails("cast it before the comparison at element [4]", gpu.sync)
      end
    )
  end

  it("is one still where ranges show that its store cannot fail #schedules", function()
    local min, bytes = math.min, gpu.array({ 7, 3, 9, 4, 8, 6 }, "uint8")
    for _, dtype in ipairs({ "int16", "int32" }) do
      local least = gpu.full(1, 100, dtype)
      gpu.each(6, function(i)
        local sum = 0
        for _ = 1, 3 do
          sum = sum + bytes[i]
        end
        least[1] = min(least[1], sum)
      end)
      assert.equal(9, least[1])
    end
  end)

  it("loses nothing in a sum of several steps, or a maximum that starts from NaN #schedules", function()
    local a = gpu.array({ 0, 0 / 0 }, "float32")
    local source = "local a = ... return function(i) a[1] = a[1] + 3 - i % 2 a[2] = a[2] > i and a[2] or i end"
    gpu.each(3000, host.evaluate(source, "case", a))
    assert.same({ 7500, 3000 }, a:totable())
  end)

  it("loses nothing in a sum of floats that is built over several conditions #schedules", function()
    local a = gpu.zeros(2, "float32")
    local source = "local a = ... return function(i) local t = a[1] if i % 2 == 0 then t = t + 1 end "
      .. "if i % 3 == 0 then t = t + 0.5 end a[1] = t if i > a[2] and i % 7 == 0 then a[2] = i end end"
    gpu.each(3000, host.evaluate(source, "case", a))
    assert.same({ 2000, 2996 }, a:totable())
  end)

  it("may follow another into the same cell #emulator", function()
    assert_as_in_lua({ N, N }, "a[bins[i]] = a[bins[i]] + 1 a[bins[i]] = a[bins[i]] + j", "int64")
  end)

  it("may choose a double for a float32 #emulator", function()
    assert_as_in_lua({ N, N }, "local v, k = i / 4 + j, bins[i] m[k][j] = v > m[k][j] and v or m[k][j]")
  end)

  it("fails where it chooses a fraction for an integer #emulator", function()
    gpu.each(N, kernel_of("local v = m[i][1] + 20.5 a[1] = v > a[1] and v or a[1]", uploaded("float32", "int32")))
    fails(".5 does not fit in int32", gpu.sync)
  end)

  it("fails where its cell overflows, or gets a fraction #emulator", function()
    local texts = { ["a[1] = a[1] + 100"] = "does not fit in uint8", ["a[1] = a[1] + 0.5"] = "7.5 does not" }
    for body, text in pairs(texts) do
      gpu.each(N, kernel_of(body, uploaded("uint8")))
      assert.matches("^case:2: value", fails(text, gpu.sync))
    end
  end)

  it("names the index that is out of range, of the cell or of its key #emulator", function()
    for body, text in pairs({
      ["local v = order[i] + 133 a[v] = a[v] + 1"] = "index 145 out of range 1..144 (array 'a')",
      ["bins[a[i + 1]] = bins[a[i + 1]] + 1"] = "index 0 out of range 1..12 (array 'bins')",
      ["local v = order[i + 1] a[v] = a[v] + 1"] = "index 13 out of range 1..12 (array 'order')",
      ["local v = i > 1 and i or nil a[v] = a[v] + 1"] = "attempt to perform arithmetic on a nil value",
    }) do
      gpu.each(N, kernel_of(body, uploaded("int32")))
      fails(text, gpu.sync)
    end
  end)

  it("is none where the old value has another use #emulator", function()
    for _, body in ipairs({
      "if i > a[1] then a[1] = i a[2] = i end",
      "if i > a[1] and i ~= 2 then a[1] = i else a[2] = i end",
      "if i > a[1] then if i ~= 2 then a[1] = i end a[2] = i end",
      "if i > a[1] and i < a[1] + 9 then a[1] = i end",
      "if i > a[1] or i == 2 then a[1] = i end",
      "local won = 0 if i > a[1] and i ~= 2 then a[1], won = i, 1 end m[i][1] = won",
      "if i > a[1] and i ~= 2 then a[1] = i return end m[i][1] = 0",
    }) do
      gpu.each(N, kernel_of(body, uploaded("int32")))
      fails("race on 'a'", gpu.sync)
    end
  end)

  it("fails where Lua would lose one of two in a statement #emulator", function()
    gpu.each({ N, N }, kernel_of("a[i], a[j] = a[i] + 1, a[j] - 1", uploaded("int32")))
    fails("give each a statement of its own", gpu.sync)
  end)

  describe("beside a second view of its memory", function()
    local function kernel(body, a, b)
      local head = "local a, b, order, gpu = ... return function(i) local k = order[i] "
      return host.evaluate(head .. body .. " end", "case", a, b, gpu.array({ 2, 1, 3 }, "int32"), gpu)
    end
    local INTERLEAVED = "local o = a[k] b[k] = b[k] + 10 a[k] = o + 1"

    it("fails at whichever call would lose an update #schedules", function()
      local m = gpu.zeros({ 4, 2 }, "int32")
      local left, right = m[{ {}, 1 }], m[{ {}, 2 }]
      gpu.each(3, kernel(INTERLEAVED, left, gpu.zeros({ 4, 2 }, "int32")[{ {}, 1 }]))
      gpu.each(3, kernel(INTERLEAVED, left, right))
      gpu.each(3, kernel(INTERLEAVED, left[{ { 2, 4 } }], left))
      assert.same({ { 12, 10 }, { 13, 10 }, { 13, 10 }, { 1, 0 } }, m:totable())
      gpu.each(3, kernel(INTERLEAVED, left, m[{ {}, 1 }]))
      fails("give each a statement of its own", gpu.sync)
    end)

    it("fails where a plain store, or one of another rank, comes between #emulator", function()
      local a, b = gpu.zeros(4, "float32"), gpu.zeros(4, "float32")
      gpu.each(3, kernel("local o = a[k] b[k] = 10 a[k] = o + 1", a, a[{ { 1, 3 } }]))
      fails("give each a statement of its own", gpu.sync)
      gpu.each(3, kernel("local o = a[3] b[2][1] = b[2][1] + 10 a[3] = o + 1", b, b:reshape({ 2, 2 })))
      fails("give each a statement of its own", gpu.sync)
    end)

    for body, expected in pairs({
      ["local o = a[k] gpu.atomic_add(b, k, 10) a[k] = o + 1"] = { 5, 6, 7, 0, 0, 0 },
      ["local o = a[k] if i > 1 then b[k] = b[k] + 10 end a[k] = o + 1"] = { 5, 6, 7, 0, 0, 0 },
      ["local o = a[k] b[k] = 0 if 5 > o then a[k] = -5 + 10 end"] = { 5, 0, 0, 0, 0, 0 },
      ["a[k] = a[k] + 1 b[k] = b[k] + 10"] = { 15, 16, 17, 0, 0, 0 },
    }) do
      it("gives Lua's answer for " .. body .. " #emulator", function()
        local a = gpu.array({ 4, 5, 6, 0, 0, 0 }, "int32")
        gpu.each(3, kernel(body, a, a[{ { 1, 3 } }]))
        assert.same(expected, a:totable())
      end)
    end

    it("is none where that view changes its index #emulator", function()
      local a, at = gpu.array({ 10, 20, 30, 0, 0, 0 }, "int32"), gpu.array({ 2, 1, 3 }, "int32")
      local source = "local a, at, view = ... return function(i) "
        .. "local o = a[at[i]] view[i] = view[i] + 3 a[at[i]] = o + 1 end"
      gpu.each(3, host.evaluate(source, "case", a, at, at[{ { 1, 3 } }]))
      assert.same({ 10, 20, 30, 11, 21, 31 }, a:totable())
    end)
  end)

  it("stays a plain store where each element has a cell of its own", function()
    local total = gpu.zeros(4, "float32")
    local function source(kernel)
      return (gpu.translate(kernel, { target = "cuda", args = { "float32[]" }, block = 4 }))
    end
    assert.not_matches(
      "atomicAdd",
      source(function(a)
        local own = gpu.shared(4, "float32")
        own[gpu.thread_id()] = own[gpu.thread_id()] + a[1]
        total[1] = own[gpu.thread_id()]
      end)
    )
    assert.matches(
      "atomicAdd",
      source(function(a)
        total[1] = total[1] + a[1]
      end)
    )
  end)
end)

describe("a kernel that is free of races", function()
  it("runs where the proof for any launch is easier than that for its own #emulator #doubles", function()
    local cells = gpu.ones({ 3, 37, 4 }, "int32")
    local source = [[
      local cells, slots = ...
      return function(i, j)
        local row = cells[i][j]
        for k = 1, (i + 1) % 7 do
          for _ = 1, k % 7 do row[math.floor(j / 16) % slots + 1] = row[math.floor(j / 16) % slots + 1] * 2 % 1009 end
        end
      end]]
    gpu.each({ 3, 37 }, host.evaluate(source, "case", cells, 4))
    assert.same({ 1, 1, 2 ^ 6, 1 }, cells[2][37]:totable())
  end)

  for _, case in ipairs({
    { { N }, "a[2 * i] = a[2 * i - 1] * 2" },
    { { N }, "a[i] = a[i + n] * a[i]" },
    { { N, N }, "local at = (i - 1) * n + j a[at] = a[at] * 3" },
    { { N }, "for c = 1, n do a[(i - 1) * n + c] = a[(i - 1) * n + c] * c end" },
    { { N * N }, "local r, c = floor((i - 1) / n) + 1, (i - 1) % n + 1 m[r][c] = m[r][c] * r" },
    { { N }, "for c = 2, n do m[i][c] = m[i][c] + m[i][c - 1] end" },
    { { N, N }, "if i > k and j > k then m[i][j] = m[i][j] - m[i][k] * m[k][j] end" },
    { { N, N }, "if i ~= k then m[i][j] = m[i][j] - m[k][j] end" },
    { { N, N }, "if i < j then m[i][j], m[j][i] = m[j][i], m[i][j] end" },
    { { N, N }, "if (i + j) % 2 == k % 2 then m[i][j] = (m[i][j + 1] or 0) + (m[i - 1] and m[i - 1][j] or 0) end" },
    { { N }, "if i == 1 or i == n then a[i] = a[i == 1 and 1 or n] end", "checks" },
    { { N }, "if i == 1 then a[1] = a[1] * a[2] end" },
    { { 1 }, "for c = 2, n do a[c] = a[c] + a[c - 1] end" },
    { { 5 }, "for c = i, n * n, 5 do a[c] = a[c] * 2 end" },
    { { N }, "a[order[i]] = a[order[i]] * i", "checks" },
    { { N, N }, "m[i][j] = math.min(m[i][j], m[i][k] + m[k][j])" },
    { { N }, "for c = 1, n do m[i][c] = math.min(m[i][c], m[i][k] + m[k][c]) end", "checks" },
    { { N }, "repeat local old = a[1] until gpu.atomic_cas(a, 1, old, old + i) == old" },
    { { N }, "a[order[i]] = a[n + bins[i]]", "checks" },
  }) do
    it(("runs %s: %s #emulator #doubles"):format(case[3] and "with a check" or "at no cost", case[2]), function()
      assert.equal(case[3] ~= nil, assert_as_in_lua(case[1], case[2]):find("checks for races") ~= nil)
    end)
  end

  it("may use views that interleave #emulator", function()
    local m = gpu.array({ { 1, 2 }, { 3, 4 }, { 5, 6 } }, "int32")
    local left, right = m[{ {}, 1 }], m[{ {}, 2 }]
    gpu.each(3, function(i)
      left[i] = right[4 - i]
    end)
    assert.same({ { 6, 2 }, { 4, 4 }, { 2, 6 } }, m:totable())
  end)

  it("is checked again and again with one kernel, and leaves no memory live", function()
    local a, order = gpu.ones(3, "int32"), gpu.array({ 3, 1, 2 }, "int32")
    local function double(i)
      a[order[i]] = a[order[i]] * 2
    end
    gpu.each(3, double)
    local live = gpu.stats().bytes_live
    assert.equal(
      0,
      counts.builds(function()
        order:assign({ 1, 2, 3 })
        gpu.each(3, double)
        order:assign({ 2, 3, 1 })
        gpu.each(3, double)
      end)
    )
    assert.same({ 8, 8, 8 }, a:totable())
    assert.equal(live, gpu.stats().bytes_live)
    order:assign({ 2, 3, 2 })
    gpu.each(3, double)
    assert.matches("was used at element %[[13]%], and again at element %[[13]%]$", fails("race on 'a'", gpu.sync))
  end)
end)

describe("the check at run time", function()
  it("covers a launch of over 2^28 elements #heavy", function()
    local a, order, skipped = gpu.ones(3, "int32"), gpu.array({ 3, 1, 2 }, "int32"), 2 ^ 28
    local function double(i)
      local k = order[i > skipped and i - skipped + 1 or i == 1 and 1 or 0]
      if k then
        a[k] = a[k] * 2
      end
    end
    gpu.each(1, double)
    gpu.each(skipped + 2, double)
    gpu.each(1, double)
    assert.same({ 2, 2, 8 }, a:totable())
    order[3] = 3
    gpu.each(skipped + 2, double)
    local message = fails("race on 'a'", gpu.sync)
    assert.matches("at element [1]", message, 1, true)
    assert.matches("at element [268435458]", message, 1, true)
  end)

  it("covers a cooperative launch of over 2^28 threads #heavy", function()
    local a, order, last = gpu.array({ 1, 2 }, "int32"), gpu.array({ 2, 1 }, "int32"), 2 ^ 20 + 1
    local swap = gpu.kernel(function(waits, first)
      local s, t, block = gpu.shared(2, "int32"), gpu.thread_id(), gpu.block_id()
      if block == first or block == last then
        if t <= 2 then
          s[t] = a[order[t]]
        end
        if waits then
          gpu.barrier()
        end
        if t <= 2 then
          a[order[t]] = s[order[t]]
        end
      end
    end)
    local grid = { grid = last, block = 256 }
    swap:launch(grid, true, last)
    assert.same({ 2, 1 }, a:totable())
    swap:launch(grid, false, last)
    fails("race on 's'", gpu.sync)
    a = gpu.array({ 1, 2 }, "int32")
    swap:launch(grid, true, 1)
    assert.matches("of block 1048577", fails("race on 'a'", gpu.sync))
  end)

  it("fails once a block has waited at barriers 2^28 times #heavy", function()
    local a, order = gpu.zeros(2, "int32"), gpu.array({ 2, 1 }, "int32")
    local swap = gpu.kernel(function(passes)
      local s, t = gpu.shared(256, "int32"), gpu.thread_id()
      s[t] = t
      for _ = 1, passes do
        gpu.barrier()
      end
      if t <= 2 then
        a[t] = s[order[t]]
      end
    end)
    swap:launch({ grid = 1, block = 256 }, 2 ^ 20 - 2)
    assert.same({ 2, 1 }, a:totable())
    swap:launch({ grid = 1, block = 256 }, 2 ^ 20)
    assert.matches('races = "allow"', fails("the check for races covers 2^28 waits", gpu.sync))
  end)

  it("says what its memory is for, if there is too little #emulator", function()
    local result = child.run(
      [[
      local gpu = require "gpu"
      local a, order = gpu.ones(100000, "int8"), gpu.array({ 2, 1 }, "int32")
      local function double(i) a[order[i] ] = a[order[i] ] * 2 end
      print(select(2, pcall(gpu.each, 2, double)))
      gpu.each(2, double, { races = "allow" })
      print(a[1] == 2)]],
      { env = { LUA_GPU_MEMORY_LIMIT = "500000" } }
    )
    assert.matches('out of device memory.* for checking the kernel for races .*"allow"\ntrue', child.output(result))
  end)
end)

describe("a race that the indices prove", function()
  for _, case in ipairs({
    { "a[1] = a[1] * 2" },
    { "local v = a[i + 1]\na[i] = v", "^case:2: .* reads a cell that another element writes at case:3" },
    { "a[i] = a[i + k]" },
    { "m[i][2] = m[1][i]" },
    { "for c = 1, n do a[c] = a[c] * i end" },
    { "a[1] = a[1] + 1\nm[i][1] = a[1]", "^case:3: .* another element accumulates into at case:2" },
    { "a[1] = a[1] + 1 a[1] = math.max(a[1], i)" },
    { "if i == 1 then a[1] = 0 end a[1] = a[1] + i" },
    { "gpu.atomic_add(a, 1, 1) m[i][1] = a[1]" },
    { "gpu.atomic_exchange(a, 1, a[1] + 1)" },
    { "local old = a[1] gpu.atomic_cas(a, 1, old, old + 1)" },
    { "a[1] = math.max(a[1], i) m[i][1] = a[1]" },
  }) do
    it("is refused: " .. case[1], function()
      local arrays = uploaded("int32")
      local message = fails("race on '", gpu.each, N, kernel_of(case[1], arrays))
      assert.matches(case[2] or '^case:2: .*races = "allow"$', message)
      assert.same(inputs().a, arrays.a:totable())
    end)
  end

  it("is found where a store meets a comparison that keeps the cell #emulator", function()
    local body = "local at = bins[i] if i == 5 then a[at] = 9 elseif -i > a[at] then a[at] = -i end"
    gpu.each(N, kernel_of(body, uploaded("int32")))
    fails("race on 'a'", gpu.sync)
  end)

  it("is found where a maximum changes what a neighbour reads #schedules", function()
    gpu.each(N, kernel_of("a[i] = math.max(a[i], a[i + 1])", uploaded("float32")))
    fails("race on 'a'", gpu.sync)
  end)

  it("is refused at whichever call has it #emulator", function()
    local source, target, offset = gpu.range(1, 8), gpu.zeros(8), 0
    local function shift(i)
      target[i] = source[i + offset]
    end
    gpu.each(4, shift)
    target, offset = source, 4
    gpu.each(4, shift)
    offset = 3
    fails("race on 'source'", gpu.each, 4, shift)
    gpu.each(3, shift)
    assert.same({ 8, 5, 6, 8, 5, 6, 7, 8 }, source:totable())
  end)

  it("runs under the option, which keeps accumulations and other checks #emulator", function()
    local arrays = uploaded("int32")
    gpu.each(N, kernel_of("a[i] = math.max(0, a[i + 1] * 0) m[1][1] = m[1][1] + 1", arrays), { races = "allow" })
    assert.equal(inputs().m[1][1] + N, arrays.m[1][1])
    gpu.each(N, kernel_of("a[i] = a[i - 1]", arrays), { races = "allow" })
    fails("out of range", gpu.sync)
    fails("the option 'races' must be", gpu.each, 1, math.abs, { races = true })
  end)

  it("is refused in translated source", function()
    fails(
      "race on 'a'",
      gpu.translate,
      kernel_of("a[1] = a[1] * i return i", uploaded("int32")),
      { args = { "int32" } }
    )
  end)
end)

describe("a minimum whose cell is read at indices that tell by whom", function()
  local RELAX = "local via = m[i][k] + m[k][j] if via < m[i][j] then m[i][j] = via end"

  it("needs no records if it leaves the cells that others read alone #schedules", function()
    for _, dtype in ipairs({ "int32", "float32" }) do
      assert.not_matches("races", assert_as_in_lua({ N, N }, RELAX, dtype))
    end
  end)

  it("names an element that reads the cell that it changes #schedules", function()
    local function relax(shape, body, row, column)
      local data = { m = gpu.zeros({ N, N }, "int32") }
      data.m[{ row, column }] = 5
      gpu.each(shape, kernel_of(body .. " m[i][j] = math.min(m[i][j], 1 + math.min(seen, 0))", data))
      return data.m[{ row, column }]
    end
    for _, case in ipairs({
      { { N, N }, "local seen = m[k][j]", 3, 7, "used at element [1][7], and again at element [3][7]" },
      { { N, N }, "local seen = m[i][1]", 9, 1, "used at element [9][2], and again at element [9][1]" },
      { { N, N }, "local seen = m[j][i]", 2, 5, "used at element [5][2], and again at element [2][5]" },
      { { N, 1 }, "local seen = m[1][1]", 1, 1, "used at element [2][1], and again at element [1][1]" },
    }) do
      fails(case[5], relax, case[1], case[2], case[3], case[4])
    end
    -- Here the only reader is the element itself, or lies outside the launch.
    assert.equal(1, relax({ N, 1 }, "local seen = m[i][1]", 9, 1))
    assert.equal(1, relax({ N, N }, "local seen = m[j][i]", 4, 4))
    assert.equal(1, relax({ 4, N }, "local seen = m[j][i]", 2, 5))
  end)
end)

describe("a cooperative kernel", function()
  local function launch(body, grid)
    local a, order = gpu.zeros(16, "int32"), gpu.array({ 3, 1, 2, 4, 8, 7, 6, 5 }, "int32")
    local head = "local gpu = ... return function(a, order) "
      .. "local s, t, g = gpu.shared(16, 'int32'), gpu.thread_id(), gpu.global_id()\n"
    local note = note_of(function()
      gpu.kernel(host.evaluate(head .. body .. "\nend", "case", gpu)):launch({ grid = grid or 1, block = 8 }, a, order)
    end)
    return a, note
  end

  it("needs no check for a tree, with the barrier first or last #emulator", function()
    for _, loop in ipairs({
      "while h >= 1 do gpu.barrier() if t <= h then s[t] = s[t] * s[t + h] end h = math.floor(h / 2) end",
      "gpu.barrier() while h >= 1 do if t <= h then s[t] = s[t] * s[t + h] end gpu.barrier() h = math.floor(h / 2) end",
    }) do
      local a, note = launch("local h = 4 s[t] = t " .. loop .. " if t == 1 then a[1] = s[1] end")
      assert.same({ 40320, "" }, { a[1], note })
    end
  end)

  it("may exchange through any array at a barrier, by indices from data #schedules", function()
    local a, note = launch(
      [[
      local base = g - t
      s[t], a[g] = g, g
      for _ = 1, 2 do
        gpu.barrier()
        local x, y = s[order[t] ], a[base + order[t] ]
        gpu.barrier()
        s[order[t] ], a[base + order[t] ] = s[order[t] ] + x, a[base + order[t] ] * 0 + y + 1
      end
      gpu.barrier()
      a[g] = a[g] + s[t] ]],
      2
    )
    assert.matches("checks for races", note)
    assert.same(
      list(16, function(g)
        return 5 * g + 2
      end),
      a:totable()
    )
  end)

  it("may store to one cell from all its threads, and one of the stores stays #emulator", function()
    local a = launch("s[1] = t gpu.barrier() a[t] = s[1]")
    assert.is_true(a[1] >= 1 and a[1] == a[8])
  end)

  it("is refused for a race in a block, or between two", function()
    fails("Put a gpu.barrier() between the two", launch, "a[t] = t a[t + 8] = a[9 - t]")
    fails("Blocks cannot wait for each other", launch, "a[g] = g gpu.barrier() s[t] = a[17 - g] a[g] = s[t]", 2)
  end)

  for name, case in pairs({
    ["in shared memory #schedules"] = { "s[t] = t a[t] = s[order[t]]" },
    ["into a loop's next pass #emulator"] = { "for _ = 1, 2 do s[t] = t gpu.barrier() a[t] = a[t] + s[9 - t] end" },
    ["in an array #emulator"] = { "a[t] = t a[t + 8] = a[order[t]]" },
    ["between blocks #emulator"] = { "a[order[t]] = g gpu.barrier() a[t + 8] = a[order[t]]", 2 },
  }) do
    it("fails at a race " .. name, function()
      local message = fails("race on '", launch, case[1], case[2])
      assert.matches("^case:2: .* was used in thread %d of block %d, and again in thread %d of block %d$", message)
    end)
  end

  it("checks shared arrays that leave no room for a shadow beside them #emulator", function()
    local size, order = math.floor(gpu.device().shared_memory / 8), gpu.array({ 2, 1 }, "int32")
    local swap = gpu.kernel(function(a, waits)
      local s, t = gpu.shared(size, "int32"), gpu.thread_id()
      s[t] = gpu.global_id()
      if waits then
        gpu.barrier()
      end
      a[gpu.global_id()] = s[order[t]]
    end)
    local a = gpu.zeros(4, "int32")
    swap:launch({ grid = 2, block = 2 }, a, true)
    assert.same({ 2, 1, 4, 3 }, a:totable())
    swap:launch({ grid = 2, block = 2 }, a, false)
    fails("race on 's'", gpu.sync)
  end)
end)
