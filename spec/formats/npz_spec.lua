local archives = require("spec.support.formats.archives")
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local npy = require("spec.support.formats.npy")
local pictures = require("spec.support.formats.pictures")
local sorted_keys = require("spec.support.sorted_keys")

describe("a .npz file #posix", function()
  local PAIR = npy.file("|u1", "(2,)", "\1\2")

  local function load_bytes(bytes, options)
    return files.with_folder(function(folder)
      files.write(folder .. "/a.npz", bytes)
      return gpu.load(folder .. "/a.npz", options)
    end)
  end

  local function load_zip(entries, options)
    return load_bytes(archives.zip(entries), options)
  end

  it("may be a folder of .npy files that an archiver has packed", function()
    local loaded = load_zip({
      { "data/", "" },
      { "data/größe.npy", PAIR, method = 8 },
      { "data/.DS_Store", "x" },
      { "__MACOSX/data/._a.npy", "x" },
      { "gr\148\225er.npy", PAIR }, -- This is in the code of DOS.
      { "bare", PAIR },
    })
    assert.same({ "bare", "data/größe", "größer" }, sorted_keys(loaded))
    assert.same({ 1, 2 }, loaded["data/größe"]:totable())
  end)

  it("names an entry that is no array before it takes memory, and loads the others on request", function()
    local causes = {
      ["its dtype '<U1' stands for strings"] = { "b.npy", npy.file("<U1", "(1,)", "a\0\0\0") },
      ["it does not begin as a .npy file does"] = { "b", "text" },
      ["it is encrypted"] = { "b.npy", PAIR, flags = 1 },
      ["it is compressed by method 12"] = { "b.npy", PAIR, method = 12 },
    }
    for cause, entry in pairs(causes) do
      local entries, before = { { "a.npy", PAIR }, entry }, gpu.stats()
      fails("a.npz': entry 'b': " .. cause, load_zip, entries)
      fails("the option names can leave this entry out", load_zip, entries)
      assert.equal(before.bytes_uploaded, gpu.stats().bytes_uploaded)
      assert.same({ 1, 2 }, load_zip(entries, { names = { "a" } }).a:totable())
    end
  end)

  it("is refused if it is damaged", function()
    fails("the file is empty", load_bytes, "")
    fails("it is not a zip archive", load_bytes, PAIR)
    fails("it has two entries named 'a'", load_zip, { { "a.npy", PAIR }, { "b.npy", PAIR }, { "a", PAIR } })
    for _, method in ipairs({ 0, 8 }) do
      fails(
        "entry 'a': it is damaged: its checksum is wrong",
        load_zip,
        { { "a.npy", PAIR, method = method, crc = 1 } }
      )
      fails("checksum is wrong", load_zip, { { "a.npy", npy.file("|u1", "(0,)"), method = method, crc = 1 } })
    end
    fails("entry 'a': ", load_zip, { { "a.npy", PAIR:sub(1, -2), method = 8, size = #PAIR } })
    fails("entry 'a': ", load_zip, { { "a.npy", PAIR .. "more", method = 8, size = #PAIR } })
  end)

  it("is refused before any memory is taken if it claims more than it can unpack to", function()
    local before, huge = gpu.stats(), npy.file("|u1", "(1000000000,)")
    for _, method in ipairs({ 0, 8 }) do
      fails("cannot hold", load_zip, { { "a.npy", huge, method = method, size = #huge + 1e9 } })
      fails("its header claims 1000000000 bytes", load_zip, { { "a.npy", huge, method = method } })
    end
    local entries = { { "a.npy", npy.file("|u1", "(300,)", ("\0"):rep(300)) } }
    for index = 2, 4 do
      entries[index] = { index .. ".npy", entries[1][2], offset = 0 }
    end
    fails("its entries claim more bytes than the file has", load_zip, entries)
    local after = gpu.stats()
    assert.equal(before.allocations + before.reuses, after.allocations + after.reuses)
  end)

  it("is compressed on request, and refuses a name that a zip archive cannot hold", function()
    files.with_folder(function(folder)
      local path, zeros = folder .. "/a.npz", gpu.zeros(5000000, "uint8")
      gpu.save(path, { a = zeros }, { compress = true })
      assert.is_true(#files.read(path) < 6000)
      assert.is_true(gpu.load(path).a:tobytes() == ("\0"):rep(5000000))
      fails("cannot hold a control character", gpu.save, path, { ["a\0b"] = zeros })
      fails("entry 'b': NumPy has no bfloat16", gpu.save, path, { a = zeros, b = gpu.empty(1, "bfloat16") })
      fails("at most 65531 bytes", gpu.save, path, { [("a"):rep(65532)] = zeros })
      fails("the option 'metadata' does not apply", gpu.save, path, {}, { metadata = {} })
    end)
  end)

  it("says what to install if libzip is missing", function()
    files.with_folder(function(folder)
      files.write(folder .. "/a.npz", archives.zip({ { "a.npy", PAIR } }))
      local source = [[
        local gpu = require("gpu")
        print(pcall(gpu.load, "a.npz"))
        print(pcall(gpu.save, "a.npz", {a = gpu.empty(1)}))]]
      local output = child.output(child.run(source, { folder = folder, env = pictures.hide_libraries(folder) }))
      assert.matches(("a.npz': a .npz file needs libzip[^\n]*Install it %(Debian: libzip.*"):rep(2), output)
    end)
  end)

  it("shares structs with libzip that are laid out as its header says #nodevice", function()
    local lines = { "#include <stddef.h>", "#include <zip.h>" }
    for name, body in files.read("src/formats/npz/zip_api.h"):gmatch("typedef struct Zip(%a+) (%b{})") do
      if name ~= "Api" then
        local ours, theirs = "struct " .. name, "struct zip_" .. name:lower()
        lines[#lines + 1] = ('%s %s; _Static_assert(sizeof(%s) == sizeof(%s), "");'):format(ours, body, ours, theirs)
        for field in body:gmatch("([%w_]+)[,;]") do
          lines[#lines + 1] = ('_Static_assert(offsetof(%s, %s) == offsetof(%s, %s), "");'):format(
            ours,
            field,
            theirs,
            field
          )
        end
      end
    end
    assert.equal(2 + 2 + 3 + 10, #lines)
    files.with_folder(function(folder)
      files.write(folder .. "/check.c", table.concat(lines, "\n") .. "\n")
      child.output(child.shell("cc -fsyntax-only check.c", { folder = folder }))
    end)
  end)
end)
