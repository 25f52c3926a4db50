-- What .npz and .safetensors files have in common: each is a table of arrays by name.
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local sorted_keys = require("spec.support.sorted_keys")

for _, extension in ipairs({ ".npz", ".safetensors" }) do
  local function with_path(name, body)
    it(name, function()
      files.with_folder(function(folder)
        body(folder .. "/a" .. extension, folder)
      end)
    end)
  end

  local function three()
    return {
      a = gpu.array({ 1, 2 }, "int8"),
      b = gpu.array({ { 3 }, { 300 } }, "int16"),
      c = gpu.array({ 0.5 }, "float32"),
    }
  end

  -- The specs of Windows have no libzip.
  describe("a " .. extension .. (extension == ".npz" and " file #posix" or " file"), function()
    with_path("keeps a table of arrays, views and expressions", function(path)
      local m = gpu.array({ { 1, 2, 3 }, { 4, 5, 6 } }, "float32")
      local odd = 'größe/重み "1"\\.npy'
      gpu.save(
        path,
        { m = m, row = m[2], turned = m:transpose(), [odd] = m[{ {}, 2 }], twice = 2 * m, [""] = gpu.zeros({ 0, 3 }) }
      )
      local loaded, more = gpu.load(path)
      assert.is_nil(more)
      assert.same({ "", odd, "m", "row", "turned", "twice" }, sorted_keys(loaded))
      assert.same({ { 1, 2, 3 }, { 4, 5, 6 } }, loaded.m:totable())
      assert.same({ 4, 5, 6 }, loaded.row:totable())
      assert.same({ { 1, 4 }, { 2, 5 }, { 3, 6 } }, loaded.turned:totable())
      assert.same({ 2, 5 }, loaded[odd]:totable())
      assert.same({ { 2, 4, 6 }, { 8, 10, 12 } }, loaded.twice:totable())
      assert.same({ 0, 3 }, loaded[""].shape)
      gpu.save(path, {})
      assert.same({}, gpu.load(path))
    end)

    with_path("loads only the entries that are asked for", function(path)
      gpu.save(path, three())
      assert.same({ "a", "c" }, sorted_keys(gpu.load(path, { names = { "c", "a", "c" } })))
      assert.same({}, gpu.load(path, { names = {} }))
      local seen = {}
      local loaded = gpu.load(path, {
        names = function(name)
          seen[name] = true
          return name:match("^b")
        end,
      })
      assert.same({ "a", "b", "c" }, sorted_keys(seen))
      assert.same({ "b" }, sorted_keys(loaded))
      fails("it has no entry 'd', but '", gpu.load, path, { names = { "a", "d" } })
      fails("'names' must be a list of names, or a function", gpu.load, path, { names = { a = true } })
      fails("name 1 of 'names' must be a string, got 1", gpu.load, path, { names = { 1 } })
      fails("mine", gpu.load, path, {
        names = function()
          error("mine")
        end,
      })
    end)

    with_path("converts every entry to a dtype, and frees the others if one fails", function(path)
      gpu.save(path, three())
      local loaded = gpu.load(path, { dtype = "float32" })
      assert.same({ "float32", { { 3 }, { 300 } } }, { loaded.a.dtype, loaded.b:totable() })
      gpu.save(path, { a = gpu.ones(1000, "int16"), b = gpu.array({ { 3 }, { 300 } }, "int16") })
      collectgarbage()
      collectgarbage("stop")
      local before = gpu.stats().bytes_live
      local _, message = pcall(gpu.load, path, { dtype = "uint8" })
      local after = gpu.stats().bytes_live
      collectgarbage("restart")
      assert.matches(extension .. "': entry 'b': an array of uint8 cannot hold 300, at [2][1]", message, 1, true)
      assert.equal(before, after)
    end)

    with_path("packs one view at a time", function(path)
      local m, views = gpu.zeros({ 100, 200 }, "int32"), {}
      for index = 1, 10 do
        views["v" .. index] = m:transpose()
      end
      local before = gpu.stats()
      gpu.save(path, views)
      local after = gpu.stats()
      assert.equal(1, after.allocations + after.reuses - before.allocations - before.reuses)
      assert.is_true(after.bytes_live <= before.bytes_live)
    end)

    with_path("refuses what is no table of arrays, and keeps the old file", function(path, folder)
      files.write(path, "old")
      local array, freed = gpu.zeros(1), gpu.zeros(1)
      freed:free()
      fails("takes a table of arrays by name, such as {x = a}, got an array", gpu.save, path, array)
      fails("arrays go by name, and this table has the key 1", gpu.save, path, { array })
      fails("entry 'b': expected an array, got a table", gpu.save, path, { a = array, b = { w = array } })
      fails("entry 'b': expected an array, got one that has been freed", gpu.save, path, { b = freed })
      fails("has a metatable", gpu.save, path, setmetatable({}, { __index = { a = array } }))
      for _, name in ipairs({ "gr\246\223e", "\192\128", "\237\160\128", "\244\144\128\128", "a\226\130" }) do
        fails("is not UTF-8", gpu.save, path, { [name] = array })
      end
      local error = error
      local spoiled = gpu.generate(4, function(i)
        return i < 3 and i or error("too far")
      end)
      fails("too far", gpu.save, path, { a = array, b = spoiled })
      fails("spoiled", gpu.save, path, { a = array, b = spoiled })
      assert.same({ path }, files.list(folder))
      assert.equal("old", files.read(path))
    end)

    with_path("is refused if it is cut anywhere", function(path)
      gpu.save(path, { a = gpu.array({ 1, 2 }, "int8") })
      local whole = files.read(path)
      for size = 1, #whole - 1 do
        files.write(path, whole:sub(1, size))
        fails("cut short", gpu.load, path)
      end
    end)

    with_path("that runs out of room keeps the old file #posix", function(path, folder)
      files.write(path, "old")
      local source = [[
        local gpu = require("gpu")
        print(pcall(gpu.save, %q, {a = gpu.frombytes(("\1"):rep(3000000), 3000000, "uint8")}))]]
      local command = ("ulimit -f 2000 && exec %s -e %s"):format(
        require("spec.support.host").name,
        files.quote(source:format(path))
      )
      assert.matches("File too large", child.output(child.shell(command)))
      assert.same({ path }, files.list(folder))
      assert.equal("old", files.read(path))
    end)
  end)
end

describe("NumPy and the safetensors package #numpy #doubles #posix", function()
  local function run_python(step, folder)
    return child.output(
      child.shell(("tools/python spec/support/python/archives.py %s %s"):format(step, files.quote(folder)))
    )
  end

  it("write archives that load, and read what is saved from them", function()
    files.with_folder(function(folder)
      run_python("write", folder)
      local options = {
        ["stored.npz"] = {},
        ["deflated.npz"] = { compress = true },
        ["model.safetensors"] = {},
      }
      for name, saving in pairs(options) do
        local arrays, metadata = gpu.load(folder .. "/" .. name)
        local described = {}
        for index, key in ipairs(sorted_keys(arrays)) do
          local array = arrays[key]
          described[index] = ("%s %s %s\n"):format(key, array.dtype, table.concat(array.shape, " ")) .. array:tobytes()
        end
        assert.is_true(#described > 50)
        assert.is_true(files.read(("%s/%s.expected"):format(folder, name)) == table.concat(described), name)
        saving.metadata = metadata
        gpu.save(folder .. "/saved-" .. name, arrays, saving)
      end
      assert.equal("3\n", run_python("check", folder))
    end)
  end)
end)
