local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")

local function load_text(text, options)
  return files.with_folder(function(folder)
    files.write(folder .. "/a.mtx", text)
    return gpu.load(folder .. "/a.mtx", options)
  end)
end

local function load(kind, body, options)
  return load_text("%%MatrixMarket matrix " .. kind .. "\n" .. body, options)
end

local function saved(matrix)
  return files.with_folder(function(folder)
    gpu.save(folder .. "/a.mtx", matrix)
    return files.read(folder .. "/a.mtx")
  end)
end

local function elements(A)
  local identity = {}
  for i = 1, A.shape[2] do
    identity[i] = {}
    for j = 1, A.shape[2] do
      identity[i][j] = i == j and 1 or 0
    end
  end
  return A:matmul(identity):totable()
end

describe("a Matrix Market file of coordinates", function()
  for _, case in ipairs({
    { "real general", "2 3 3\n2 3 -1.5e1\n1 1 .5\n1 1 2\n", { { 2.5, 0, 0 }, { 0, 0, -15 } } },
    { "real symmetric", "2 2 2\n1 1 4\n2 1 3\n", { { 4, 3 }, { 3, 0 } } },
    { "real symmetric", "2 2 2\n1 2 3\n2 2 1D+1\n", { { 0, 3 }, { 3, 10 } } },
    { "real skew-symmetric", "2 2 1\n2 1 3\n", { { 0, -3 }, { 3, 0 } } },
    { "integer general", "1 2 1\n1 2 -7", { { 0, -7 } } },
    { "pattern symmetric", "2 2 2\n2 1\n2 2\n", { { 0, 1 }, { 1, 1 } } },
    { "real general", "2 2 0\n", { { 0, 0 }, { 0, 0 } } },
  }) do
    it(("loads as a sparse matrix: %s, %q"):format(case[1], case[2]:match("[^\n]*")), function()
      local A = load("coordinate " .. case[1], case[2])
      assert.same({ gpu.default_dtype(), case[3] }, { A.dtype, elements(A) })
    end)
  end

  it("may have comments, blank lines, tabs, capitals, a byte order mark and any line ends", function()
    local text = "\239\187\191%%matrixmarket MATRIX Coordinate Real General \n%"
      .. ("long "):rep(500)
      .. "\n\n  1\t2 1\n% more\n 1  2\t+5. % five\n\n"
    for _, ending in ipairs({ "\n", "\r\n", "\r" }) do
      assert.same({ { 0, 5 } }, elements(load_text((text:gsub("\n", ending)))))
      fails("line 8, column 1: 'x'", load_text, (text .. "x"):gsub("\n", ending) .. "")
    end
  end)

  it("is what a sparse matrix saves as, and loads with the same bits", function()
    for _, dtype in ipairs(doubles.usable({ "float64", "float32" })) do
      local text = saved(gpu.sparse({ 3, 2 }, { 3, 1 }, { 1, 2 }, { 0.1, -2 }, dtype))
      assert.equal("%%MatrixMarket matrix coordinate real general\n3 2 2\n1 2 -2.0\n3 1 0.1\n", text)
      local A = gpu.sparse({ 1, 1 }, { 1 }, { 1 }, { 1 / 3 }, dtype)
      assert.equal(A:matmul({ 1 }):tobytes(), load_text(saved(A), { dtype = dtype }):matmul({ 1 }):tobytes())
    end
    fails("a sparse matrix needs a .mtx file", gpu.save, "a.npy", gpu.sparse({ 1, 1 }, {}, {}, {}))
  end)
end)

describe("a Matrix Market file of an array", function()
  it("loads column by column", function()
    assert.same({ { 1, 3, 5 }, { 2, 4, 6.5 } }, load("array real general", "2 3\n1\n2\n3\n4\n5\n6.5\n"):totable())
    assert.same({ { 1, 2 }, { 2, 3 } }, load("array real symmetric", "2 2\n1\n2\n3\n"):totable())
    local skew = load("array integer skew-symmetric", "3 3\n1\n2\n3\n")
    assert.same({ "int64", { { 0, -1, -2 }, { 1, 0, -3 }, { 2, 3, 0 } } }, { skew.dtype, skew:totable() })
    assert.equal("uint8", load("array real general", "1 1\n2.0\n", { dtype = "uint8" }).dtype)
    assert.same({ 0, 3 }, load("array real general", "0 3\n").shape)
  end)

  it("is what an array saves as #doubles", function()
    local a = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "int8")
    assert.equal("%%MatrixMarket matrix array integer general\n2 3\n1\n4\n2\n5\n3\n6\n", saved(a))
    assert.same({ { 0.1 }, { -math.huge } }, load_text(saved(gpu.array({ 0.1, -math.huge }))):totable())
    fails("the array has 3", saved, gpu.zeros({ 1, 1, 1 }))
  end)
end)

describe("an integer in a Matrix Market file #doubles", function()
  for _, case in ipairs({
    { "coordinate integer general", "1 1 1\n1 1 9007199254740993\n", "line 3, column 5: '9007199254740993' would" },
    { "coordinate real general", "1 1 1\n1 1 9007199254740993\n", "line 3, column 5: '9007199254740993' would" },
    { "array real general", "1 1\n9007199254740993\n", "line 3, column 1: '9007199254740993' would" },
    { "coordinate integer general", "1 1 2\n1 1 9007199254740992\n1 1 1\n", "the entries at [1][1] would" },
  }) do
    it(("is rounded only if a dtype is given: %s, %s"):format(case[1], case[3]), function()
      fails(case[3] .. ' lose digits as float64; pass {dtype = "float64"}', load, case[1], case[2])
      local A = load(case[1], case[2], { dtype = "float64" })
      assert.same({ { 2 ^ 53 } }, elements(A))
    end)
  end

  it("loads if it is exact, and is otherwise rounded once", function()
    assert.same({ { 2 ^ 62 } }, elements(load("coordinate integer general", "1 1 1\n1 1 4611686018427387904\n")))
    -- This is 2^60 + 2^36 + 1, which by way of a double would be a tie, and come out as 2^60.
    local A = load("coordinate integer general", "1 1 1\n1 1 1152921573326323713\n", { dtype = "float32" })
    assert.same({ { 2 ^ 60 + 2 ^ 37 } }, elements(A))
  end)
end)

describe("a bad Matrix Market file #nodevice", function()
  local GENERAL = "coordinate real general"
  for _, case in ipairs({
    { "line 1, column 34: 'complex' is not supported", "coordinate complex general", "" },
    { "line 1, column 29: 'pattern' is not supported", "array pattern general", "" },
    { "'sparse' is neither coordinate nor array", "sparse real general", "" },
    { "'lower' is not general, symmetric or skew-symmetric", "array real lower", "" },
    { "line 1: expected five words", "coordinate real", "" },
    { "ends before the line with its sizes", GENERAL, "% nothing\n" },
    { "line 2, column 3: '2' ends the line, which must hold the numbers of rows, columns and", GENERAL, "2 2\n" },
    { "line 2, column 1: '-2' is not a number of rows", GENERAL, "-2 2 0\n" },
    { "line 2, column 3: '3' is not the number of rows", "coordinate real symmetric", "2 3 0\n" },
    { "line 2 claims 2000000000 entries, which 61 bytes cannot hold", GENERAL, "2 2 2000000000\n" },
    { "line 2 claims 10000000000 entries", "array real general", "100000 100000\n" },
    { "more elements than the limit", "array real general", "1000000000000 1000000000000\n" },
    { "line 2, column 1: '2000000000' is too many rows", GENERAL, "2000000000 2 0\n" },
    { "line 3, column 1: '0' is not a row in 1..2", GENERAL, "2 3 1\n0 1 1\n" },
    { "line 3, column 3: '4' is not a column in 1..3", GENERAL, "2 3 1\n1 4 1\n" },
    { "line 3, column 5: '1,234' is not a number", GENERAL, "2 3 1\n1 1 1,234\n" },
    { "'1e39' is too large for float32", GENERAL, "2 3 1\n1 1 1e39\n", { dtype = "float32" } },
    { "line 3, column 7: '2' is one too many", GENERAL, "2 3 1\n1 1 1 2\n" },
    { "line 3, column 5: '1.5' is not an integer", "coordinate integer general", "2 3 1\n1 1 1.5\n" },
    { "cut short: line 2 calls for 2 entries, and it has 1", GENERAL, "2 3 2\n1 1 1\n" },
    { "line 4, column 1: '2' follows the 1 entries that line 2", GENERAL, "2 3 1\n1 1 1\n2 2 2\n" },
    { "line 3, column 1: '1' follows the 0 entries", "array real general", "0 0\n1\n" },
    { "line 3 is longer than the 1024 bytes", GENERAL, "1 1 1\n1 1 " .. ("1"):rep(1024) },
    { "across the diagonal from that of line 3", "coordinate real symmetric", "2 2 2\n2 1 1\n1 2 1\n" },
    { "line 3, column 3: '1' is on the diagonal", "coordinate real skew-symmetric", "2 2 1\n1 1 1\n" },
    { "line 3, column 1: '256' does not fit in uint8", "array integer general", "1 1\n256\n", { dtype = "uint8" } },
    { "holds float32 or float64, not int32", GENERAL, "1 1 0\n", { dtype = "int32" } },
  }) do
    it("is refused: " .. case[1], function()
      fails(case[1], load, case[2], case[3], case[4])
    end)
  end

  it("is refused if finite entries add up to an infinity #doubles", function()
    fails("[1][1] comes to over 1e308", load, GENERAL, "1 1 2\n1 1 1e308\n1 1 1e308\n")
  end)

  it("is refused without its banner", function()
    fails("the file is empty", load_text, "")
    fails("line 1: expected five words", load_text, "1 1 1\n1 1 1\n")
    fails("UTF-16", load_text, "\255\254%\0%\0")
  end)
end)
