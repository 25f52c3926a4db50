-- What all the formats of pictures have in common.
local child = require("spec.support.child")
local doubles = require("spec.support.doubles")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")
local pictures = require("spec.support.formats.pictures")

local HUGE, NAN = math.huge, 0 / 0
local EXTENSIONS = { "png", "jpg", "pgm", "ppm", "pnm" }

-- What a picture of one row of values loads as.
local function saved(values, dtype, options)
  return pictures.round_trip("png", gpu.array({ values }, dtype), options):totable()[1]
end

describe("a saved picture", function()
  it("has floats from 0 to 1 at the nearest level, an overshoot clamped, and NaN as 0", function()
    for _, dtype in ipairs(doubles.usable({ "float32", "float64" })) do
      assert.same({ 0, 0, 1, 128, 254, 255, 255 }, saved({ 0, 0.0019, 0.002, 0.5, 0.998, 0.9981, 1 }, dtype))
      assert.same({ 0, 0, 255, 255, 255, 0 }, saved({ -0.5, -HUGE, 1.5, 1.01, HUGE, NAN }, dtype))
    end
  end)

  it("needs a range for floats that are far outside 0..1", function()
    for _, extension in ipairs(EXTENSIONS) do
      local message = "row 1, column 2 holds 10, and a picture of float32 takes 0 to 1; pass {range"
      fails(message, pictures.save, extension, gpu.array({ { 0, 10, 250 } }, "float32"))
    end
    fails("row 1, column 1 holds -1,", saved, { -1, 1 }, "float32")
    assert.same({ 0, 255 }, saved({ -1, 1e30 }, "float32", { range = { 0, 1 } }))
  end)

  it("keeps the differences between large integers", function()
    local bytes = ("_\0\0\0\0\0\0\16"):rep(3):gsub("()_", { [1] = "\1", [9] = "\0", [17] = "\5" })
    local a = gpu.frombytes(bytes, { 1, 3 }, "int64")
    assert.same({ { 51, 0, 255 } }, pictures.round_trip("pgm", a, { colormap = "gray" }):totable())
    local options = { range = { 2 ^ 60, 2 ^ 60 + 256 } }
    assert.same({ { 1, 0, 5 } }, pictures.round_trip("pgm", a, options):totable())
    assert.same({ 0, 255 }, saved({ 2 ^ 60, 2 ^ 61 }, "float32", options))
  end)

  it("gives back each byte from its float, and from any integer dtype", function()
    local bytes, floats = {}, {}
    for byte = 0, 255 do
      bytes[byte + 1], floats[byte + 1] = byte, byte / 255
    end
    assert.same(bytes, saved(floats, "float32"))
    assert.same(bytes, saved(bytes, "float32", { range = { 0, 255 } }))
    for _, dtype in ipairs({ "int16", "int32", "int64", "uint32" }) do
      assert.same(bytes, saved(bytes, dtype))
    end
    assert.same({ 0, 127 }, saved({ 0, 127 }, "int8"))
    assert.same({ 0, 255 }, saved({ false, true }, "bool"))
  end)

  it("refuses an integer that is not a byte, and says where", function()
    local a = gpu.array({ { { 1, 2, 3 }, { 1, 2, 3 } }, { { 1, 2, 256 }, { 1, 2, 3 } } }, "int32")
    fails("row 2, column 1 holds 256, and a picture of int32 takes 0 to 255", pictures.save, "png", a)
    fails("row 1, column 2 holds -1", saved, { 0, -1 }, "int8")
  end)

  it("spreads a range over 8 bits, whatever the dtype", function()
    assert.same({ 0, 0, 51, 255, 255 }, saved({ 0, 100, 300, 1100, 5000 }, "uint16", { range = { 100, 1100 } }))
    assert.same({ 255, 155 }, saved({ 0, 100 }, "uint8", { range = { 255, 0 } }))
  end)

  it("may be of any view", function()
    local a = gpu.array(
      pictures.rows(4, 5, function(row, column)
        return { row, column, 10 * row + column, 0 }
      end),
      "uint8"
    )
    for _, view in ipairs({ a:transpose(1, 2), a[{ { 4, 1, -1 }, { 1, 5, 2 }, { 1, 3 } }], a[{ {}, {}, 3 }], a[2] }) do
      assert.same(view:totable(), pictures.round_trip("png", view):totable())
    end
  end)

  it("may be larger than the pieces that it is converted in", function()
    local bytes = ("abcdefg"):rep(100 * 500 - 1) .. "\0\255cdefg"
    local a = gpu.frombytes(bytes, { 700, 500 }, "uint8")
    assert.is_true(pictures.round_trip("pgm", a, { colormap = "gray" }):tobytes() == bytes)
    local colours = pictures.round_trip("ppm", a, { colormap = "viridis" }):tobytes()
    assert.equal("\68\1\84\253\231\37", colours:sub(-21, -16))
  end)

  it("gives the system's reason when the disk takes no more #posix", function()
    files.with_folder(function(folder)
      files.write(
        folder .. "/save.lua",
        [[
          local gpu = require("gpu")
          local bytes = ("."):rep(2 ^ 19):gsub(".", function() return string.char(math.random(0, 255)) end)
          local noise = gpu.frombytes(bytes, { 512, 1024 }, "uint8")
          for _, extension in ipairs({ "png", "jpg", "pgm", "ppm" }) do
            print(select(2, pcall(gpu.save, "full." .. extension, noise)):match("[^:]*$"))
          end
        ]]
      )
      local command = ("ulimit -f 256; exec %s save.lua"):format(host.name)
      assert.equal((" File too large\n"):rep(4), child.output(child.shell(command, { folder = folder })))
      assert.same({ folder .. "/save.lua" }, files.list(folder))
    end)
  end)

  it("needs the shape of one, and a failure keeps the old file", function()
    for _, extension in ipairs(EXTENSIONS) do
      pictures.with_path(extension, function(path)
        files.write(path, "old")
        fails("{height, width, channels}, and this array has 1 dimension", gpu.save, path, gpu.empty(3))
        fails("this array has 4 dimensions", gpu.save, path, gpu.empty({ 1, 1, 1, 3 }))
        fails("1 to 4 channels in its last dimension, and this array has 8", gpu.save, path, gpu.empty({ 3, 8, 8 }))
        fails("3 x 0 pixels is empty", gpu.save, path, gpu.empty({ 0, 3 }))
        if extension ~= "png" then
          fails("cannot hold alpha", gpu.save, path, gpu.empty({ 1, 1, 2 }))
          fails("cannot hold alpha", gpu.save, path, gpu.empty({ 1, 1, 4 }))
        end
        assert.equal("old", files.read(path))
      end)
    end
  end)
end)

describe("a colour map", function()
  local GRAY = { colormap = "gray" }

  it("has its known colours at the ends and in the middle", function()
    for name, colours in pairs({
      viridis = { { 68, 1, 84 }, { 33, 145, 140 }, { 253, 231, 37 } },
      magma = { { 0, 0, 4 }, { 183, 55, 121 }, { 252, 253, 191 } },
      inferno = { { 0, 0, 4 }, { 188, 55, 84 }, { 252, 255, 164 } },
      plasma = { { 13, 8, 135 }, { 204, 71, 120 }, { 240, 249, 33 } },
      coolwarm = { { 59, 76, 192 }, { 221, 220, 220 }, { 180, 4, 38 } },
      gray = { 0, 128, 255 },
    }) do
      assert.same(colours, saved({ -3, 2, 7 }, "int32", { colormap = name }))
    end
  end)

  it("spans the finite values, unless it is given a range #doubles", function()
    assert.same({ 0, 0, 51, 255, 255, 0 }, saved({ -HUGE, 10, 12, 20, HUGE, NAN }, "float32", GRAY))
    assert.same({ 0, 128, 255 }, saved({ -1.7e308, 0, 1.7e308 }, "float64", GRAY))
    assert.same({ 0, 255 }, saved({ 0, 5e-324 }, "float64", GRAY))
    assert.same({ 0, 51, 255 }, saved({ -1, 2, 11 }, "float32", { colormap = "gray", range = { 0, 10 } }))
  end)

  it("gives a constant matrix its first colour, but true its last", function()
    assert.same({ 0, 0 }, saved({ 5, 5 }, "float32", GRAY))
    assert.same({ 255 }, saved({ true }, "bool", GRAY))
  end)

  it("shows NaN in magenta", function()
    assert.same({ { 255, 0, 255 }, { 253, 231, 37 } }, saved({ NAN, HUGE }, "float32", { colormap = "viridis" }))
  end)

  it("refuses a bad name, range or shape", function()
    fails("no colormap 'jet'; the choices are viridis, magma", saved, { 1 }, "uint8", { colormap = "jet" })
    fails("'colormap' must be a name", saved, { 1 }, "uint8", { colormap = true })
    for _, range in ipairs({ 1, { 1, 1 }, { 0, 1, 2 }, { 0, HUGE }, { NAN, 1 }, { "0", 1 }, { low = 0 } }) do
      fails("'range' must be {low, high}", saved, { 1 }, "uint8", { range = range })
    end
    fails("one number for each pixel, and this array has 3", pictures.save, "png", gpu.empty({ 2, 2, 3 }), GRAY)
  end)
end)

describe("loading a picture", function()
  it("goes by the contents, whatever the extension", function()
    for _, contents in ipairs({
      pictures.png({ rows = { { { 77 } } } }),
      pictures.jpeg({ rows = { { { 77 } } } }),
      "P5 1 1 255 M",
    }) do
      for _, extension in ipairs(EXTENSIONS) do
        assert.equal(77, pictures.load(extension, contents):totable()[1][1])
      end
    end
  end)

  it("names the other things that a file may be", function()
    for contents, message in pairs({
      [""] = "the file is empty",
      ["RIFF\0\0\0\0WEBPVP8 "] = "it is a WebP picture; the pictures that load are PNG, JPEG, PGM and PPM",
      ["GIF89a"] = "it is a GIF picture",
      ["\0\0\0\24ftypheic"] = "it is a HEIC picture",
      ["P4 1 1 a"] = "it is a PBM picture",
      ["<!DOCTYPE html>"] = "it is HTML or XML",
      ["\137PNG\n\26\n\0\0"] = "damaged by being copied as text",
      ["hello"] = "it does not start like a PNG, JPEG, PGM or PPM picture",
    }) do
      fails(message, pictures.load, "png", contents)
    end
  end)

  it("keeps the values in another dtype", function()
    local a = pictures.load("pgm", "P2 2 1 255 7 255", { dtype = "float32" })
    assert.same({ "float32", { { 7, 255 } } }, { a.dtype, a:totable() })
    assert.same({ { 7, 300 } }, pictures.load("pgm", "P2 2 1 65535 7 300", { dtype = "int64" }):totable())
    assert.same({ { false, true } }, pictures.load("pgm", "P2 2 1 255 0 1", { dtype = "bool" }):totable())
    local large = gpu.generate({ 700, 900, 3 }, function(row, column, channel)
      return (row + column * channel) % 256
    end, { dtype = "uint8" })
    local wide = pictures.load("ppm", pictures.save("ppm", large), { dtype = "int64" })
    assert.is_true(large:astype("int64"):tobytes() == wide:tobytes())
  end)

  it("refuses a value that the dtype cannot hold", function()
    fails("int8 cannot hold 255, at row 1, column 2", pictures.load, "pgm", "P2 2 1 255 7 255", { dtype = "int8" })
    local deep = "P3 1 2 65535 0 0 0 0 300 0"
    fails("uint8 cannot hold 300, at row 2, column 1", pictures.load, "ppm", deep, { dtype = "uint8" })
  end)

  it("gives floats that save again with a range, and only so", function()
    local contents = pictures.save("png", gpu.array({ { 0, 10, 128, 250 } }, "uint8"))
    local floats = pictures.load("png", contents, { dtype = "float32" })
    fails("pass {range", pictures.save, "png", floats)
    assert.equal(contents, pictures.save("png", floats, { range = { 0, 255 } }))
  end)
end)

describe("without libpng and libjpeg-turbo", function()
  it("a message names the package, and PGM still works #posix", function()
    files.with_folder(function(folder)
      files.write(folder .. "/a.png", pictures.png({ rows = { { { 1 } } } }))
      files.write(folder .. "/a.jpg", pictures.jpeg({ rows = { { { 1 } } } }))
      local source = [[
        local gpu = require("gpu")
        local a = gpu.array({ { 9 } }, "uint8")
        for _, path in ipairs({ "a.png", "a.jpg" }) do
          print(select(2, pcall(gpu.load, path)):match("Debian: ([%w-]+)"))
          print(select(2, pcall(gpu.save, path, a)):match("Debian: ([%w-]+)"))
        end
        gpu.save("a.pgm", a)
        print(gpu.load("a.pgm"):tobytes():byte())
      ]]
      local output = child.output(child.run(source, { folder = folder, env = pictures.hide_libraries(folder) }))
      assert.equal("libpng16-16\nlibpng16-16\nlibturbojpeg0\nlibturbojpeg0\n9\n", output)
    end)
  end)
end)
