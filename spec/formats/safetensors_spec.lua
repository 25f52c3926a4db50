local archives = require("spec.support.formats.archives")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")

describe("a .safetensors file", function()
  local tensor = archives.tensor

  local function load_bytes(bytes, options)
    return files.with_folder(function(folder)
      files.write(folder .. "/a.safetensors", bytes)
      return { gpu.load(folder .. "/a.safetensors", options) }
    end)
  end

  local function load_members(members, data, options)
    return load_bytes(archives.safetensors("{" .. table.concat(members, ",") .. "}", data), options)[1]
  end

  it("may spell its header in any way that JSON allows", function()
    local header = [[ {
      "b" : {"data_offsets": [ 1 , 3 ], "more": {"x": [1.5e-3, null, true, "]"]}, "shape": [], "dtype": "I16"},
      "__metadata__": {"format": "pt", "\u0000": ""},
      "\u00F6\u91cd\ud83d\ude00\"\\\/\b\f\n\r\t": {"dtype": "BOOL", "shape": [1, 1], "data_offsets": [0, 1]},
      "none": {"dtype": "F32", "shape": [0], "data_offsets": [1, 1]}
    }  ]]
    local results = load_bytes(archives.safetensors(header, "\7\2\1"))
    assert.same({ 258 }, results[1].b:totable())
    assert.equal("\1", results[1]['ö重😀"\\/\b\f\n\r\t']:tobytes())
    assert.same({ 0 }, results[1].none.shape)
    assert.same({ format = "pt", ["\0"] = "" }, results[2])
    assert.same({ {} }, load_bytes(archives.safetensors('{"__metadata__":null}')))
  end)

  it("names an entry that no array can hold, and loads the others on request", function()
    local causes = {
      ["its dtype is F8_E4M3, which no array has"] = tensor("b", "F8_E4M3", "1", 1, 2),
      ["it has 9 dimensions, and an array has at most 8"] = tensor("b", "U8", "1,1,1,1,1,1,1,1,1", 1, 2),
      ["its shape and dtype take 4000000000 bytes, and its data_offsets span 1"] = tensor(
        "b",
        "F32",
        "1000000000",
        1,
        2
      ),
      ["it claims more elements than the limit"] = tensor("b", "U8", "4294967296,18446744073709551617", 1, 2),
    }
    for cause, member in pairs(causes) do
      local members, before = { tensor("a", "U8", "1", 0, 1), member }, gpu.stats()
      fails("a.safetensors': entry 'b': " .. cause, load_members, members, "\5\6")
      assert.equal(before.bytes_uploaded, gpu.stats().bytes_uploaded)
      assert.same({ 5 }, load_members(members, "\5\6", { names = { "a" } }).a:totable())
    end
  end)

  it("is refused unless each byte belongs to one entry", function()
    local a = tensor("a", "U8", "2", 0, 2)
    fails("the entry 'b' overlaps another", load_members, { a, tensor("b", "U8", "2", 1, 3) }, "abc")
    fails("the entry 'b' follows bytes that belong to none", load_members, { a, tensor("b", "U8", "1", 3, 4) }, "abcd")
    fails("damaged: its header claims 2 bytes of elements, and 3 follow", load_members, { a }, "abc")
    fails("cut short", load_members, { tensor("a", "U8", "2", 0, "18446744073709551618") }, "ab")
    fails("entry 'a': its data_offsets run backwards", load_members, { tensor("a", "U8", "2", 2, 0) }, "ab")
    fails("two entries named 'a'", load_members, { a, tensor("\\u0061", "U8", "1", 2, 3) }, "abc")
  end)

  it("is refused if its header is damaged", function()
    local causes = {
      ["expected a size at character 29"] = tensor("a", "U8", "-1", 0, 0),
      ["expected ',' or ']'"] = tensor("a", "U8", "1.0", 0, 0),
      ["expected only two offsets"] = tensor("a", "U8", "0", 0, "0,0"),
      ["expected both halves of a surrogate pair"] = tensor("\\ud83dx", "U8", "0", 0, 0),
      ["expected an escape"] = tensor("\\u12", "U8", "0", 0, 0),
      ["expected the end of a string"] = tensor("\n", "U8", "0", 0, 0),
      ["expected UTF-8 at character 3"] = tensor("\255", "U8", "0", 0, 0),
      ["expected its end"] = "}",
      ["expected less nesting"] = '"a":{"more":' .. ("["):rep(100000),
      ["entry 'a': its header lacks a shape"] = '"a":{"dtype":"U8"}',
      ["the key 'shape' is repeated"] = '"a":{"shape":[],"shape":[]}',
      ["entry '__metadata__': its header is damaged: expected a string"] = '"__metadata__":{"step":1}',
    }
    for cause, member in pairs(causes) do
      fails(cause, load_members, { member })
    end
    fails("does not begin as a .safetensors file does", load_bytes, archives.zip({ { "data.pkl", "x", method = 8 } }))
    fails("git lfs pull", load_bytes, "version https://git-lfs.github.com/spec/v1\n")
  end)

  it("keeps metadata, and its arrays aligned", function()
    files.with_folder(function(folder)
      local path = folder .. "/a.safetensors"
      local arrays = { a = gpu.array({ 1 }, "uint8"), b = gpu.array({ 2 }, "int32") }
      gpu.save(path, arrays, { metadata = { step = "7", format = "pt" } })
      local header = '{"__metadata__":{"format":"pt","step":"7"},%s,%s}'
      header = header:format(tensor("b", "I32", "1", 0, 4), tensor("a", "U8", "1", 4, 5))
      assert.equal(archives.safetensors(header .. (" "):rep(-#header % 8), "\2\0\0\0\1"), files.read(path))
      fails("the metadata 'step' must be a string, got 7", gpu.save, path, arrays, { metadata = { step = 7 } })
      fails("'metadata' goes by name", gpu.save, path, arrays, { metadata = { "pt" } })
      fails("the metadata 'a' is not UTF-8", gpu.save, path, arrays, { metadata = { a = "\255" } })
      fails("no array can be named __metadata__", gpu.save, path, { __metadata__ = arrays.a })
    end)
  end)
end)
