local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local pictures = require("spec.support.formats.pictures")

local BLOCKS = { { { 10 }, { 20 }, { 30 } }, { { 40 }, { 50 }, { 255 } } }
local STORED = { { 10, 20, 30 }, { 40, 50, 255 } }

-- A pixel of each block.
local function blocks_of(jpeg)
  jpeg.rows = jpeg.rows or BLOCKS
  local rows = pictures.load("jpg", pictures.jpeg(jpeg)):totable()
  return pictures.rows(#rows / 8, #rows[1] / 8, function(row, column)
    return rows[8 * row][8 * column - 7]
  end)
end

local function photograph()
  return gpu.array(
    pictures.rows(37, 83, function(row, column)
      return { 6 * row, 3 * column, math.floor(128 + 100 * math.sin(row / 5 + column / 7)) }
    end),
    "uint8"
  )
end

local function through(command, contents)
  return pictures.with_path("in", function(path)
    files.write(path, contents)
    return child.output(child.shell(command .. " " .. files.quote(path)))
  end)
end

-- Always the same bytes, of every value, so that many pairs of them look like markers.
local function noise(count, seed)
  local bytes = {}
  for i = 1, count do
    seed = (seed * 16807 + 11) % 2147483647
    bytes[i] = string.char(seed % 256)
  end
  return table.concat(bytes)
end

local function exif(order, orientation)
  local function number(value, size)
    local bytes = pictures.big_endian(value, size)
    return order == "MM" and bytes or bytes:reverse()
  end
  local function entry(tag, value)
    return number(tag, 2) .. number(3, 2) .. number(1, 4) .. number(value, 2) .. "\0\0"
  end
  local directory = number(2, 2) .. entry(0x100, 3) .. entry(0x112, orientation) .. number(0, 4)
  return "Exif\0\0" .. order .. number(42, 2) .. number(8, 4) .. directory
end

describe("loading a JPEG", function()
  it("gives grey as a matrix, and colour with three channels", function()
    assert.same(STORED, blocks_of({}))
    assert.same({ { { 254, 0, 0 }, { 9, 9, 9 } } }, blocks_of({ rows = { { { 76, 85, 255 }, { 9, 128, 128 } } } }))
  end)

  for _, flags in ipairs({
    "-sample 2x2",
    "-sample 1x1",
    "-sample 4x2",
    "-grayscale",
    "-rgb",
    "-progressive",
    "-arithmetic",
    "-restart 1",
  }) do
    it("agrees with djpeg on a file from cjpeg " .. flags, function()
      local contents = through("cjpeg " .. flags, pictures.save("ppm", photograph()))
      assert.same(pictures.load("ppm", through("djpeg", contents)):totable(), pictures.load("jpg", contents):totable())
    end)
  end

  it("converts Adobe's CMYK to RGB, and refuses any other", function()
    local rows = { { { 255, 255, 255, 255 }, { 0, 255, 100, 255 }, { 255, 200, 0, 51 } } }
    local adobe = pictures.segment(0xEE, "Adobe\0\100\0\0\0\0\0")
    assert.same({ { { 255, 255, 255 }, { 0, 255, 100 }, { 51, 40, 0 } } }, blocks_of({ rows = rows, segments = adobe }))
    fails("CMYK JPEG lacks Adobe's marker", blocks_of, { rows = rows })
  end)

  it("turns the picture as Exif says", function()
    for orientation, expected in ipairs({
      STORED,
      { { 30, 20, 10 }, { 255, 50, 40 } },
      { { 255, 50, 40 }, { 30, 20, 10 } },
      { { 40, 50, 255 }, { 10, 20, 30 } },
      { { 10, 40 }, { 20, 50 }, { 30, 255 } },
      { { 40, 10 }, { 50, 20 }, { 255, 30 } },
      { { 255, 30 }, { 50, 20 }, { 40, 10 } },
      { { 30, 255 }, { 20, 50 }, { 10, 40 } },
    }) do
      for _, order in ipairs({ "II", "MM" }) do
        assert.same(expected, blocks_of({ segments = pictures.segment(0xE1, exif(order, orientation)) }))
      end
    end
  end)

  it("turns a colour picture of any size", function()
    local contents = pictures.save("jpg", photograph())
    local stored = pictures.load("jpg", contents):totable()
    local turned = contents:sub(1, 2) .. pictures.segment(0xE1, exif("II", 3)) .. contents:sub(3)
    local expected = pictures.rows(37, 83, function(row, column)
      return stored[38 - row][84 - column]
    end)
    assert.same(expected, pictures.load("jpg", turned):totable())
  end)

  it("ignores Exif that is cut or senseless, and a thumbnail", function()
    local thumbnail = "Exif\0\0" .. pictures.jpeg({ rows = { { { 1 } } } })
    local astray = "Exif\0\0II*\0\255\255\255\255\1\0"
    for _, data in ipairs({ exif("II", 9), exif("II", 6):sub(1, 35), astray, thumbnail }) do
      assert.same(STORED, blocks_of({ segments = pictures.segment(0xE1, data) }))
    end
  end)

  it("takes cameras' liberties: zeros in the scan's header, and data after the end", function()
    assert.same(STORED, blocks_of({ scan_fields = "\0\0\0" }))
    assert.same({ 16, 24 }, pictures.load("jpg", pictures.jpeg({ rows = BLOCKS }) .. "a video").shape)
  end)

  it("leaves out any bytes between segments, but none inside one", function()
    local spare = "\0\0b\255\0\200\255\255"
    local comment = pictures.segment(0xFE, "\255\217\0\0")
    assert.same(STORED, blocks_of({ segments = spare .. comment .. spare }))
    assert.same({ 255, 50, 40 }, blocks_of({ segments = spare .. pictures.segment(0xE1, exif("II", 3)) })[1])
  end)

  it("takes no spare bytes for a segment because they begin like one", function()
    local turn = pictures.segment(0xE1, exif("II", 3))
    for marker = 0xC0, 0xFE do
      local spare = "\255" .. string.char(marker) .. "\0\40\7\200\9"
      assert.same({ 255, 50, 40 }, blocks_of({ segments = spare .. turn })[1])
    end
  end)

  it("leaves out padding in a frame of Motion JPEG, which has no Huffman tables", function()
    local whole = through("cjpeg -quality 100 -restart 1", pictures.save("ppm", photograph()))
    local frame = whole:gsub("\255\196.*\255\221", "\255\221"):gsub("\255[\208-\215\217]", noise(30, 1) .. "%0")
    assert.is_true(pictures.load("jpg", whole):tobytes() == pictures.load("jpg", frame):tobytes())
  end)

  for _, flags in ipairs({ "-baseline", "-optimize", "-progressive", "-restart 1", "-progressive -restart 2B" }) do
    describe("from cjpeg " .. flags, function()
      local whole, pixels
      before_each(function()
        whole = through("cjpeg " .. flags, pictures.save("ppm", photograph()))
        pixels = pictures.load("jpg", whole):tobytes()
      end)

      it("leaves out padding after the pixels", function()
        for _, unit in ipairs({ "\0", "\170", "\255", "spare" }) do
          for _, count in ipairs({ 1, 3, 12, 5000 }) do
            assert.is_true(pixels == pictures.load("jpg", whole:sub(1, -3) .. unit:rep(count) .. "\255\217"):tobytes())
          end
        end
      end)

      it("leaves out any bytes before every marker, or before one", function()
        local markers = "\255[\196\208-\215\217-\219]"
        local _, count = whole:gsub(markers, "")
        for _, spare in ipairs({
          "\0",
          ("\0"):rep(12),
          ("\170"):rep(40),
          "Edited by hand\n",
          noise(700, 2) .. "\255\217.",
        }) do
          for only = 0, math.min(count, 12) do
            local seen = 0
            local padded = whole:gsub(markers, function(marker)
              seen = seen + 1
              return (only == 0 or only == seen) and spare .. marker
            end)
            assert.is_true(pixels == pictures.load("jpg", padded):tobytes())
          end
        end
      end)

      it("takes neither a cut nor surplus data for padding", function()
        for size = 700, #whole - 100, 37 do
          for _, count in ipairs({ 0, 20, 5000 }) do
            for _, unit in ipairs({ "\0", "spare" }) do
              fails("cut short or damaged", pictures.load, "jpg", whole:sub(1, size) .. unit:rep(count) .. "\255\217")
            end
          end
        end
        fails("extraneous bytes", pictures.load, "jpg", whole:sub(1, -3) .. whole:sub(-50))
      end)
    end)
  end

  it("takes nothing that a flipped bit leaves over for padding", function()
    local whole = through("cjpeg", "P6 37 29 255\n" .. noise(37 * 29 * 3, 5))
    local _, first = whole:find("\255\218............")
    local suspects = 0
    for at = first + 1, #whole - 2, 13 do
      local byte = whole:byte(at)
      local damaged = whole:sub(1, at - 1)
        .. string.char(byte % 32 < 16 and byte + 16 or byte - 16)
        .. whole:sub(at + 1)
      if through("sh -c 'djpeg \"$0\" 2>&1 >/dev/null; true'", damaged):find("extraneous bytes") then
        suspects = suspects + 1
        fails("cut short or damaged", pictures.load, "jpg", damaged)
      end
    end
    assert.is_true(suspects > 2)
  end)

  it("takes no damaged table for spare bytes", function()
    for _, flags in ipairs({ "-optimize", "-progressive" }) do
      -- The code of so small a picture can also be read with the wrong tables.
      local whole = through("cjpeg " .. flags, "P6 16 16 255\n" .. noise(16 * 16 * 3, 1))
      for first in whole:gmatch("()\255[\196\219]") do
        -- These are its marker, its length, and the number of its first table.
        for at = first, first + 4 do
          local damaged = whole:sub(1, at - 1) .. string.char((whole:byte(at) + 192) % 256) .. whole:sub(at + 1)
          assert.is_false((pcall(pictures.load, "jpg", damaged)), ("%s, byte %d"):format(flags, at))
        end
      end
    end
  end)

  it("takes no rows beyond the frame's height for padding", function()
    for _, flags in ipairs({ "-baseline", "-restart 1" }) do
      local whole = through("cjpeg " .. flags, pictures.save("ppm", photograph()))
      fails("cut short or damaged", pictures.load, "jpg", (whole:gsub("\255\192(...)..", "\255\192%1\0\16")))
    end
  end)

  it("takes nothing after arithmetic code for padding, since it may have changed the pixels", function()
    local whole = through("cjpeg -arithmetic", pictures.save("ppm", photograph()))
    for _, filled in ipairs({ whole:sub(1, -3) .. ("spare"):rep(9), whole:sub(1, -200) .. ("\0"):rep(5000) }) do
      fails("cut short or damaged", pictures.load, "jpg", filled .. "\255\217")
    end
  end)

  it("refuses a progressive file that ends between its scans", function()
    local whole = through("cjpeg -progressive", pictures.save("ppm", photograph()))
    fails("lacks some of its scans", pictures.load, "jpg", whole:match("^(.*)\255\218") .. "\255\217")
  end)

  for _, bad in ipairs({
    { "premature end of data segment", height = 24 },
    { "premature end of data segment", height = 24, scan_fields = "\0\0\0" },
    { "claims 20000 x 20000 pixels, more than 10 bytes of compressed data can hold", width = 20000, height = 20000 },
    { "60000 x 60000 pixels is over the limit", width = 60000, height = 60000, frame = 0xC9 },
    { "24 x 0 pixels is empty", height = 0 },
    { "12 bits in a sample is not supported", precision = 12 },
    { "lossless and hierarchical JPEG are not supported", frame = 0xC3 },
    { "2 components is not supported", rows = { { { 1, 2 } } } },
    { "it does not give its size", frame = 0xE5 },
    { "a segment before its pixels is not valid", segments = "\255\216" },
  }) do
    it("says: " .. bad[1], function()
      fails(bad[1], blocks_of, bad)
    end)
  end

  it("refuses a file that is cut anywhere, and prints nothing", function()
    files.with_folder(function(folder)
      local small = pictures.save("ppm", photograph()[{ { 1, 16 }, { 1, 16 } }]:clone())
      for _, flag in ipairs({ "baseline", "progressive", "arithmetic" }) do
        files.write(("%s/%s"):format(folder, flag), through("cjpeg -" .. flag, small))
      end
      local source = [[
        local gpu, files = require("gpu"), require("spec.support.files")
        for _, name in ipairs({ "baseline", "progressive", "arithmetic" }) do
          local contents = files.read(name)
          for size = 3, #contents - 1 do
            files.write("cut.jpg", contents:sub(1, size))
            local ok, message = pcall(gpu.load, "cut.jpg")
            assert(not ok and message:find("cut short"), name .. " cut to " .. size .. ": " .. tostring(message))
          end
        end
      ]]
      assert.same({ status = 0, stdout = "", stderr = "" }, child.run(source, { folder = folder }))
    end)
  end)
end)

describe("saving a JPEG", function()
  it("gives the pixels that cjpeg does at that quality, with all the colour from 90 up", function()
    local a = photograph()
    for _, case in ipairs({ { nil, "90 -sample 1x1" }, { 100, "100 -sample 1x1" }, { 89, "89" }, { 1, "1" } }) do
      local theirs = through("cjpeg -baseline -quality " .. case[2], pictures.save("ppm", a))
      local ours = pictures.save("jpeg", a, { quality = case[1] })
      assert.is_true(through("djpeg", theirs) == through("djpeg", ours), case[2])
    end
  end)

  it("keeps grey as grey, and scales 16 bits to 8", function()
    local deep = gpu.array({ { 257 * 200 + 128 } }, "uint16")
    assert.same({ { 200 } }, pictures.round_trip("jpg", deep, { quality = 100 }):totable())
  end)

  it("refuses a bad quality, and a picture that is too wide", function()
    local a = gpu.array({ { 1 } }, "uint8")
    for _, quality in ipairs({ 0, 101, 0.9, "90" }) do
      fails("'quality' must be an integer from 1 to 100", pictures.save, "jpg", a, { quality = quality })
    end
    fails("'quality' does not apply", pictures.save, "png", a, { quality = 90 })
    fails("at most 65500 pixels wide and high", pictures.save, "jpg", gpu.empty({ 1, 65501 }, "uint8"))
  end)
end)
