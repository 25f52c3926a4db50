-- The primitives with which a group loads and saves a .npy file, while no rank holds all of it.
local files = require("spec.support.files")
local gpu = require("gpu")
local npy = require("spec.support.formats.npy")
local ranks = require("spec.support.group.ranks")

local parts = require("gpu.core").npy

local function with_file(bytes, body)
  files.with_folder(function(folder)
    files.write(folder .. "/a.npy", bytes)
    body(folder .. "/a.npy", folder)
  end)
end

local function message_of(...)
  local ok, message = pcall(...)
  assert.is_false(ok)
  return (message:gsub("^[^ ]*:%d+: ", ""))
end

-- A file of int16 with the shape {rows, 2, 3}, in which [i][j][k] is 100 * i + 10 * j + k.
local function numbered(rows, is_big_endian, is_fortran_order)
  local elements = {}
  for i = 1, rows do
    for j = 1, 2 do
      for k = 1, 3 do
        local value = 100 * i + 10 * j + k
        local bytes = string.char(value % 256, math.floor(value / 256))
        local at = is_fortran_order and i + rows * (j - 1 + 2 * (k - 1)) or k + 3 * (j - 1 + 2 * (i - 1))
        elements[at] = is_big_endian and bytes:reverse() or bytes
      end
    end
  end
  local shape = ("(%d, 2, 3)"):format(rows)
  return npy.file(is_big_endian and ">i2" or "<i2", shape, table.concat(elements), is_fortran_order)
end

describe("a .npy file in parts", function()
  it("tells the shape and the dtype that gpu.load gives, or its error", function()
    with_file(npy.file("<f2", "(2, 1)", "\0\60\0\64"), function(path)
      assert.same({ { 2, 1 }, "float32" }, { parts.describe(path) })
      assert.same({ { 2, 1 }, "int8" }, { parts.describe(path, { dtype = "int8" }) })
      assert.is_nil(parts.describe(path, { format = "csv" }))
      assert.equal(message_of(gpu.load, path, { skip = 1 }), message_of(parts.describe, path, { skip = 1 }))
      assert.equal(message_of(gpu.load, path .. ".npy"), message_of(parts.describe, path .. ".npy"))
    end)
    with_file(npy.file("<i2", "(3,)", "\0\0"), function(path)
      assert.equal(message_of(gpu.load, path), message_of(parts.describe, path))
    end)
  end)

  it("gives any rows, in either order of elements and of bytes", function()
    for _, form in ipairs({ { false, false }, { true, false }, { false, true }, { true, true } }) do
      with_file(numbered(5, form[1], form[2]), function(path)
        for first = 1, 6 do
          for last = first - 1, 5 do
            local expected = {}
            for i = first, last do
              local base = 100 * i
              expected[#expected + 1] = { { base + 11, base + 12, base + 13 }, { base + 21, base + 22, base + 23 } }
            end
            local rows = parts.load_rows(path, { dtype = last % 2 == 0 and "int32" or nil }, first, last)
            assert.same({ { last - first + 1, 2, 3 }, expected }, { rows.shape, rows:totable() })
          end
        end
        assert.matches("it has 5 rows", message_of(parts.load_rows, path, nil, 4, 6))
        assert.matches("it has 5 rows", message_of(parts.load_rows, path, nil, 0, 2))
        local message = message_of(parts.load_rows, path, { dtype = "uint8" }, 2, 4)
        assert.matches("cannot hold 311, at [3][1][1]", message, 1, true)
      end)
    end
  end)

  it("reads no more of a large file than its rows", function()
    for _, is_fortran_order in ipairs({ false, true }) do
      with_file(npy.file("|u1", "(1073741824, 2)", "", is_fortran_order), function(path)
        local file = assert(io.open(path, "r+b"))
        file:seek("set", file:seek("end") + 2 ^ 31 - 1)
        file:write("\7")
        file:close()
        assert.same({ { 0, 0 }, { 0, 7 } }, parts.load_rows(path, nil, 2 ^ 30 - 1, 2 ^ 30):totable())
      end)
    end
  end)

  it("is saved with the bytes of gpu.save, and is the old file until then", function()
    for _, dtype in ipairs({ "bool", "int16", "float16", "float32" }) do
      with_file("old", function(path, folder)
        local columns = gpu.array({ { 1, 0, 1, 1, 0 }, { 0, 1, 1, 0, 1 } }, "uint8"):astype(dtype)
        local whole = columns:transpose()
        local draft = parts.begin(path, nil, { 5, 2 }, dtype)
        parts.write_rows(path, draft, 3, whole[{ { 3, 5 } }])
        parts.write_rows(path, draft, 6, gpu.empty({ 0, 2 }, dtype))
        parts.write_rows(path, draft, 1, whole[{ { 1, 2 } }])
        assert.equal("old", files.read(path))
        parts.commit(path, draft)
        assert.same({ path }, files.list(folder))
        gpu.save(folder .. "/b.npy", whole)
        assert.equal(files.read(folder .. "/b.npy"), files.read(path))
      end)
    end
  end)

  it("refuses rows that do not fit, and leaves nothing when it is given up", function()
    with_file("old", function(path, folder)
      local draft = parts.begin(path, nil, { 2, 2 }, "int32")
      local function refusal(first, shape, dtype)
        return message_of(parts.write_rows, path, draft, first, gpu.zeros(shape, dtype))
      end
      assert.matches("cannot save '.*a%.npy': it has 2 rows", refusal(2, { 2, 2 }, "int32"))
      assert.matches("another dtype or shape", refusal(1, { 1, 2 }, "float32"))
      assert.matches("another dtype or shape", refusal(1, { 1, 3 }, "int32"))
      parts.discard(draft)
      assert.matches("all must share its folder", refusal(1, { 1, 2 }, "int32"))
      assert.matches("NumPy has no bfloat16", message_of(parts.begin, path, nil, { 2 }, "bfloat16"))
      assert.is_nil(parts.begin(folder .. "/a.csv", nil, { 2 }, "int32"))
      assert.same({ { path }, "old" }, { files.list(folder), files.read(path) })
    end)
  end)

  it("is copied by three ranks at once #mpi #posix", function()
    with_file(numbered(7, true, true), function(path, folder)
      local source = [[
        require("gpu")
        local parts, t = require("gpu.core").npy, require("gpu.group.mpi").open()
        local from, to = ...
        local shape, dtype = parts.describe(from, { device = t.device })
        local first = 3 * t.rank - 2
        local rows = parts.load_rows(from, { device = t.device }, first, math.min(first + 2, shape[1]))
        local draft = t:allgather(t.rank == 1 and parts.begin(to, nil, shape, dtype) or "")[1]
        parts.write_rows(to, draft, first, rows)
        t:allgather("")
        if t.rank == 1 then parts.commit(to, draft) end
      ]]
      local result = ranks.run("mpich", 3, source, { args = { path, folder .. "/copy.npy" } })
      assert.same({ 0, "" }, { result.status, result.stderr })
      gpu.save(folder .. "/whole.npy", gpu.load(path))
      assert.equal(files.read(folder .. "/whole.npy"), files.read(folder .. "/copy.npy"))
    end)
  end)
end)
