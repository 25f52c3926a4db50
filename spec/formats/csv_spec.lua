local child = require("spec.support.child")
local comparable = require("spec.support.formats.comparable")
local counts = require("spec.support.counts")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local process = require("spec.support.process")
local random = require("spec.support.random")

describe("a table file #hosts", function()
  local stem = os.tmpname()
  local path = stem .. ".csv"

  teardown(function()
    for _, extension in ipairs({ "", ".csv", ".tsv", ".txt", ".dat" }) do
      os.remove(stem .. extension)
    end
  end)

  local function load_text(text, options, extension)
    files.write(stem .. "." .. (extension or "csv"), text)
    return gpu.load(stem .. "." .. (extension or "csv"), options)
  end

  local function saved_text(array, options)
    gpu.save(path, array, options)
    return files.read(path)
  end

  for _, case in ipairs(require("spec.cases.csv")) do
    local name, text, expected = case[1], case[2], case[3]
    if type(expected) == "string" then
      it("is refused: " .. name, function()
        fails(expected, load_text, text, case.options, case.extension)
      end)
    else
      it("loads: " .. name, function()
        local array, names = load_text(text, case.options, case.extension)
        assert.same(comparable(expected), comparable(array:totable()))
        assert.same(case.names, names)
      end)
    end
  end

  it("has the default dtype, and two dimensions even if it is empty", function()
    assert.equal(gpu.default_dtype(), load_text("1,2\n").dtype)
    assert.same({ 0, 0 }, load_text("").shape)
    assert.same({ 0, 2 }, load_text("x,y\n").shape)
    assert.equal("", saved_text(gpu.empty({ 0, 3 })))
    assert.equal("x,y\n", saved_text(gpu.empty({ 0, 2 }), { header = { "x", "y" } }))
  end)

  it("keeps every digit of an int64", function()
    local text = "9223372036854775807,-9223372036854775808\n9007199254740993,-1\n"
    local array = load_text(text, { dtype = "int64" })
    assert.equal("\1\0\0\0\0\0\32\0", array:tobytes():sub(17, 24))
    assert.equal(text, saved_text(array))
  end)

  it("gives the nearest float, however many digits decide #doubles", function()
    local tie = "1.00000000000000011102230246251565404236316680908203125"
    local texts = { tie, tie .. ("0"):rep(900) .. "1", "4.9e-324", "2e-324", "1e23", "0." .. ("0"):rep(400) .. "1e401" }
    local array = load_text(table.concat(texts, "\n"), { dtype = "float64", columns = 1 })
    assert.same({ 1, 1 + 2 ^ -52, 4.9e-324, 0, 1e23, 1 }, array:totable())
    -- By way of a double, the second would round twice and come out as the first.
    array = load_text("16777217\n16777217.0000000001\n", { dtype = "float32", columns = 1 })
    assert.same({ 16777216, 16777218 }, array:totable())
  end)

  it("is written with few digits, and floats never as integers #doubles", function()
    local values = { 0.1, 1 / 3, 100, -1 / math.huge, 1e-4, 1.5e-5, 1e16, 1 / 0, 0 / 0 }
    local expected = "0.1 0.3333333333333333 100.0 -0.0 0.0001 1.5e-5 1e16 inf nan "
    assert.equal(expected, (saved_text(gpu.array(values, "float64")):gsub("\n", " ")))
    assert.equal("0.1,0.33333334\n", saved_text(gpu.array({ { 0.1, 1 / 3 } }, "float32")))
    assert.equal("1\n0\n", saved_text(gpu.frombytes("\7\0", 2, "bool")))
  end)

  it("gives back the bits of every dtype, across many pieces #doubles", function()
    local generator, bytes = random.new(5), {}
    for index = 1, 8 * 7 * 5000 do
      -- With no byte of 127 or 255, no float is a NaN, whose bits are not kept.
      bytes[index] = string.char(generator:integer(0, 126) + 128 * generator:integer(0, 1))
    end
    bytes = table.concat(bytes)
    local sizes =
      { float32 = 4, float64 = 8, int8 = 1, int16 = 2, int32 = 4, int64 = 8, uint8 = 1, uint16 = 2, uint32 = 4 }
    for dtype, size in pairs(sizes) do
      gpu.save(path, gpu.frombytes(bytes, { #bytes / size / 7, 7 }, dtype))
      local uploaded = counts.uploaded(function()
        assert.is_true(bytes == gpu.load(path, { dtype = dtype }):tobytes(), dtype)
      end)
      assert.equal(#bytes, uploaded)
    end
  end)

  it("counts its lines wherever a piece of the file ends", function()
    for padding = 0, 11 do
      local text = ("x"):rep(padding + 1) .. ",y\r\n" .. ('"a""\r\n",12\r\n'):rep(6000)
      assert.equal(6000, #load_text(text, { columns = 2 }))
      fails("line 12002, column 2 (y): 'z'", load_text, text .. "b,z", { columns = 2 })
    end
  end)

  it("may have rows longer than a piece, and a preamble of many comments", function()
    local row = ("1.5,"):rep(40000) .. "2\n"
    local array = load_text(("# note\n"):rep(1000) .. row .. row)
    assert.same({ 2, 40001 }, array.shape)
    assert.equal(2, array[2][40001])
  end)

  it("saves a header that loads again, whatever its names", function()
    local array = gpu.array({ { 1.5, 2 }, { 3, 4 } }, "float32")
    assert.equal("x,y z\n1.5,2.0\n3.0,4.0\n", saved_text(array, { header = { "x", "y z" } }))
    local headers = {
      { 'a,"b"', "c\nd" },
      { "2020", "2021" },
      { "0.5", "1.5" },
      { "# n", " x" },
      { "", "nan" },
      { "a;b", "NA" },
      { "1st", "2nd" },
      { "x", "" },
      { "", "" },
      { "?", "%" },
      { "$5", "-1x" },
      { "<5", ">=5" },
      { "1D+3", "-1.0d0" },
      { "unknown", "missing" },
    }
    for _, header in ipairs(headers) do
      gpu.save(path, array, { header = header })
      local loaded, names = gpu.load(path)
      assert.same(header, names)
      assert.same(array:totable(), loaded:totable())
    end
  end)

  it("saves with tabs, or for a spreadsheet with decimal commas", function()
    local array = gpu.array({ { 1.5, 2 } }, "float32")
    gpu.save(stem .. ".tsv", array)
    assert.equal("1.5\t2.0\n", files.read(stem .. ".tsv"))
    assert.equal("1,5;2,0\n", saved_text(array, { decimal = "," }))
    assert.equal("1.5 2.0\n", saved_text(array, { delimiter = " " }))
    assert.equal("1.5\n2.0\n", saved_text(array:transpose()))
  end)

  it("saves one column of decimal commas so that it loads as one", function()
    local values = { { 1.5 }, { 2 }, { math.huge } }
    for _, file in ipairs({ path, stem .. ".tsv", stem .. ".txt" }) do
      for _, header in ipairs({ false, { "2020" }, { "sep=" } }) do
        gpu.save(file, gpu.array(values), { decimal = ",", header = header or nil })
        assert.same(values, gpu.load(file, { decimal = header and "," or nil }):totable())
      end
    end
    assert.equal('"1,5"\n"2,0"\n"inf"\n', saved_text(gpu.array(values), { decimal = "," }))
  end)

  it("gives many columns by their names, in any order and case", function()
    local header, cells, wanted, expected = {}, {}, {}, {}
    for index = 1, 20000 do
      header[index], cells[index] = "c" .. index, index
      wanted[20001 - index], expected[20001 - index] = (index % 2 == 0 and "c" or "C") .. index, index
    end
    local text = table.concat(header, ",") .. "\n" .. table.concat(cells, ",")
    assert.same({ expected }, load_text(text, { columns = wanted }):totable())
  end)

  it("refuses to save what it cannot hold, and keeps the old file", function()
    local array = gpu.empty({ 1, 2 })
    files.write(path, "old")
    fails("the array has 3; reshape it", gpu.save, path, gpu.empty({ 1, 2, 3 }))
    fails("the header has 1 name, and the array has 2 columns", gpu.save, path, array, { header = { "x" } })
    fails("must differ", gpu.save, path, array, { decimal = ",", delimiter = "," })
    fails("'header' must be a list of names, got true", gpu.save, path, array, { header = true })
    fails("name 2 of 'header' must be a string", gpu.save, path, array, { header = { "x", 2 } })
    assert.equal("old", files.read(path))
  end)

  it("refuses bad options", function()
    fails("'columns' takes names, and numbers from 1, got 0", gpu.load, path, { columns = { 0 } })
    fails("'columns' must be a name, a number, or a list", gpu.load, path, { columns = {} })
    fails("'header' must be true, false or a number of rows, got a table", gpu.load, path, { header = {} })
    fails("'skip' must be a number of lines, got -1", gpu.load, path, { skip = -1 })
    fails("'rows' must be an integer from 1, got 0", gpu.load, path, { rows = 0 })
    fails("'delimiter' must be one of", gpu.load, path, { delimiter = "\0" })
    fails("'missing' takes strings and finite numbers, got true", gpu.load, path, { missing = { "?", true } })
    fails("'missing' must be a string, a number, or a list of up to 64", gpu.load, path, { missing = { x = 1 } })
    fails("'comments' must be true or false", gpu.load, path, { comments = "#" })
    fails("'gaps' must be true or false", gpu.load, path, { gaps = 1 })
    fails("'decimal' must be", gpu.load, path, { decimal = ";" })
  end)

  it("is read and written alike in a locale with a decimal comma #doubles #posix", function()
    local text = "0.5,1.5e-200\n1.2345678901234567e300,2.0\n"
    files.write(path, text)
    child.output(process.run_with_decimal_comma(([[
      local gpu, path = require("gpu"), %q
      gpu.save(path, (gpu.load(path, {dtype = "float64"})))]]):format(path)))
    assert.equal(text, files.read(path))
  end)
end)
