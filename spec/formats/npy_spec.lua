local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local npy = require("spec.support.formats.npy")

describe("a .npy file", function()
  local function load_bytes(bytes, options)
    return files.with_folder(function(folder)
      files.write(folder .. "/a.npy", bytes)
      return gpu.load(folder .. "/a.npy", options)
    end)
  end

  it("gives one matrix from C order, Fortran order and big-endian bytes, in each version", function()
    local matrix = { { 1, 2, 3 }, { 4, 5, 258 } }
    for version = 1, 3 do
      assert.same(matrix, load_bytes(npy.file("<i2", "(2, 3)", "\1\0\2\0\3\0\4\0\5\0\2\1", false, version)):totable())
    end
    assert.same(matrix, load_bytes(npy.file(">i2", "(2, 3)", "\0\1\0\2\0\3\0\4\0\5\1\2")):totable())
    local fortran = load_bytes(npy.file("<i2", "(2, 3)", "\1\0\4\0\2\0\5\0\3\0\2\1", true))
    assert.same(matrix, fortran:totable())
    assert.equal("\1\0\2\0\3\0\4\0\5\0\2\1", fortran:buffer():read(0, 12))
  end)

  it("may spell its header as other writers do", function()
    local header = '{"shape":(1L,2L),"fortran_order":False,"descr":"u1"}'
    assert.same({ { 1, 2 } }, load_bytes(npy.with_header(header, "\1\2")):totable())
  end)

  it("has 1 for every true, loaded or saved", function()
    assert.equal("\0\1\1", load_bytes(npy.file("|b1", "(3,)", "\0\2\255")):tobytes())
    files.with_folder(function(folder)
      gpu.save(folder .. "/a.npy", gpu.frombytes("\0\2\255", 3, "bool"))
      assert.equal("\n\0\1\1", files.read(folder .. "/a.npy"):sub(-4))
    end)
  end)

  it("converts to the dtype that is asked for, and names a value that does not fit", function()
    local huge = npy.file("<u8", "(1, 2)", "\7\0\0\0\0\0\0\0" .. "\0\0\0\0\0\0\0\128")
    fails("an array of int64 cannot hold 9223372036854775808, at [1][2]", load_bytes, huge)
    assert.same({ { 7, 2 ^ 63 } }, load_bytes(huge, { dtype = "float32" }):totable())
    fails(
      "uint8 cannot hold -1, at [2][1]",
      load_bytes,
      npy.file("|i1", "(2, 2)", "\0\255\0\0", true),
      { dtype = "uint8" }
    )
    fails("int32 cannot hold 0.5, at [1]", load_bytes, npy.file(">f4", "(1,)", "\63\0\0\0"), { dtype = "int32" })
    fails("float32 cannot hold", load_bytes, npy.file(">f8", "(1,)", "\127\0\0\0\0\0\0\0"), { dtype = "float32" })
    local long = npy.file("|u1", "(300001,)", ("\1"):rep(300000) .. "\2")
    fails("bool cannot hold 2, at [300001]", load_bytes, long, { dtype = "bool" })
    assert.same({ 0, 1 }, load_bytes(npy.file("|b1", "(2,)", "\0\9"), { dtype = "int8" }):totable())
  end)

  it("gives float16 only on request, and cannot hold bfloat16", function()
    local halves = npy.file(">f2", "(2,)", "\60\0\192\128")
    local wide, narrow = load_bytes(halves), load_bytes(halves, { dtype = "float16" })
    assert.same({ "float32", { 1, -2.25 } }, { wide.dtype, wide:totable() })
    assert.same({ "float16", { 1, -2.25 } }, { narrow.dtype, narrow:totable() })
    fails("float16 cannot hold 65535, at [1]", load_bytes, npy.file("<u2", "(1,)", "\255\255"), { dtype = "float16" })
    files.with_folder(function(folder)
      fails("NumPy has no bfloat16", gpu.save, folder .. "/a.npy", load_bytes(halves, { dtype = "bfloat16" }))
    end)
  end)

  it("is refused before any memory is taken if it claims too much", function()
    local before = gpu.stats()
    fails(
      "cut short: its header claims 8000000000 bytes of elements, and 2 follow",
      load_bytes,
      npy.file("<f8", "(1000000000,)", "ab")
    )
    for _, shape in ipairs({ "(4294967296, 4294967296)", "(18446744073709551617,)", "(0, 99999999999999999999)" }) do
      fails("more elements than the limit of 1099511627776", load_bytes, npy.file("|u1", shape, "a"))
    end
    fails("header claims 4294967295 bytes", load_bytes, "\147NUMPY\2\0\255\255\255\255")
    local after = gpu.stats()
    assert.equal(before.allocations + before.reuses, after.allocations + after.reuses)
  end)

  it("is refused if it is damaged, or cut anywhere", function()
    local whole = npy.file("<i2", "(1,)", "ab")
    for size = 0, #whole - 1 do
      fails(size < 6 and "does not begin as a .npy file does" or "cut short", load_bytes, whole:sub(1, size))
    end
    fails("more than one array", load_bytes, whole .. whole)
    fails("version 4.0", load_bytes, npy.file("<i2", "(1,)", "ab", false, 4))
    fails("expected a size at character 52", load_bytes, npy.file("<i2", "(-1,)", "ab"))
    fails("the key 'shape' is missing", load_bytes, npy.with_header("{'descr': '<i2', 'fortran_order': False}", "ab"))
    fails("the key 'descr' is repeated", load_bytes, npy.with_header("{'descr': '<i2', 'descr': '<f2'}", "ab"))
    fails("expected its end", load_bytes, npy.file("<i2", "(1,)}", "ab"))
  end)
end)

describe("NumPy #numpy", function()
  local function run_numpy(step, folder)
    return child.output(
      child.shell(("tools/python spec/support/python/exchange.py %s %s"):format(step, files.quote(folder)))
    )
  end

  it("writes files that load, and reads what is saved from them and from their views #doubles", function()
    files.with_folder(function(folder)
      run_numpy("write", folder)
      local paths = files.list(folder, "*.npy")
      for _, path in ipairs(paths) do
        local array, stem = gpu.load(path), path:sub(1, -5)
        assert.equal(files.read(stem .. ".layout"), array.dtype .. " " .. table.concat(array.shape, " "))
        assert.is_true(files.read(stem .. ".bytes") == array:tobytes(), path)
        gpu.save(stem .. ".saved.npy", array)
        if #array.shape == 2 and array.count > 0 then
          gpu.save(stem .. ".view.npy", array:transpose()[{ { -1, 1, -2 }, {} }])
          gpu.save(stem .. ".saved.csv", array)
          local from_text = gpu.load(stem .. ".csv", { dtype = array.dtype })
          assert.is_true(array:tobytes() == from_text:tobytes(), path)
        end
      end
      assert.is_true(#paths > 60)
      assert.equal(#paths, tonumber(run_numpy("check", folder)))
    end)
  end)

  it("writes files that are refused by name", function()
    files.with_folder(function(folder)
      run_numpy("write-refused", folder)
      local causes = {
        object = "Python objects",
        complex = "complex numbers",
        structured = "a structured array",
        text = "strings",
        date = "dates",
        deep = "it has 9 dimensions, and an array has at most 8",
        archive = "a zip archive",
      }
      for name, cause in pairs(causes) do
        fails(cause, gpu.load, ("%s/%s.npy"):format(folder, name))
      end
    end)
  end)
end)
