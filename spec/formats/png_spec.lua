local Random = require("spec.support.random")
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local pictures = require("spec.support.formats.pictures")

local chunk = pictures.chunk
local GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
local SIZES = { { 1, 1 }, { 2, 3 }, { 9, 13 } }

local function load(png)
  return pictures.load("png", pictures.png(png))
end

describe("loading a PNG", function()
  for _, kind in ipairs({
    { "grey", GREY, 1, { 1, 2, 4, 8, 16 } },
    { "grey with alpha", GREY_ALPHA, 2, { 8, 16 } },
    { "colour", RGB, 3, { 8, 16 } },
    { "colour with alpha", RGBA, 4, { 8, 16 } },
  }) do
    for _, depth in ipairs(kind[4]) do
      it(("gives the samples of %d-bit %s, interlaced or not"):format(depth, kind[1]), function()
        local random, top = Random.new(depth), math.floor(2 ^ depth - 1)
        for _, size in ipairs(SIZES) do
          local rows = pictures.rows(size[1], size[2], function()
            local pixel = {}
            for channel = 1, kind[3] do
              pixel[channel] = random:integer(0, top)
            end
            return pixel
          end)
          local expected = pictures.rows(size[1], size[2], function(row, column)
            return kind[3] > 1 and rows[row][column] or rows[row][column][1] * math.max(1, 255 / top)
          end)
          for _, interlaced in ipairs({ false, true }) do
            local a = load({ rows = rows, depth = depth, colour_type = kind[2], interlaced = interlaced })
            assert.equal(depth == 16 and "uint16" or "uint8", a.dtype)
            assert.same(expected, a:totable())
          end
        end
      end)
    end
  end

  it("gives 0 and 255 for one bit", function()
    assert.same({ { 0, 255, 255 } }, load({ rows = { { { 0 }, { 1 }, { 1 } } }, depth = 1 }):totable())
  end)

  for _, depth in ipairs({ 1, 2, 4, 8 }) do
    it(("gives the colours of a %d-bit palette, and the alphas of those that have one"):format(depth), function()
      local random, palette = Random.new(depth), ""
      for index = 0, 2 ^ depth - 1 do
        palette = palette .. string.char(index, 255 - index, 7)
      end
      local rows = pictures.rows(9, 13, function(row)
        return { row == 1 and 0 or random:integer(0, #palette / 3 - 1) }
      end)
      for _, has_alpha in ipairs({ false, true }) do
        local expected = pictures.rows(9, 13, function(row, column)
          local index = rows[row][column][1]
          return { index, 255 - index, 7, has_alpha and (index == 0 and 40 or 255) or nil }
        end)
        for _, interlaced in ipairs({ false, true }) do
          local chunks = chunk("PLTE", palette) .. (has_alpha and chunk("tRNS", "\40") or "")
          local png = { rows = rows, depth = depth, colour_type = PALETTE, chunks = chunks, interlaced = interlaced }
          assert.same(expected, load(png):totable())
        end
      end
    end)
  end

  it("turns a transparent grey or colour into alpha", function()
    local grey = { rows = { { { 1 }, { 2 } } }, depth = 2, chunks = chunk("tRNS", "\0\2") }
    assert.same({ { { 85, 255 }, { 170, 0 } } }, load(grey):totable())
    local colour = { rows = { { { 1, 2, 3 }, { 1, 2, 259 } } }, depth = 16, colour_type = RGB }
    colour.chunks = chunk("tRNS", "\0\1\0\2\0\3")
    assert.same({ { { 1, 2, 3, 0 }, { 1, 2, 259, 65535 } } }, load(colour):totable())
  end)

  it("applies no gamma, and ignores what is not pixels, even if it is damaged", function()
    local chunks = chunk("gAMA", "\0\1\134\160") .. chunk("sBIT", "\4") .. chunk("iCCP", "?") .. "\0\0\0\1tEXta1234"
    assert.same(
      { { 100 } },
      pictures.load("png", pictures.png({ rows = { { { 100 } } }, chunks = chunks }) .. "x"):totable()
    )
  end)

  local ROWS = { { { 0 }, { 1 } }, { { 2 }, { 1 } } }

  for _, bad in ipairs({
    { "row 2, column 1 has colour 3 of a palette of 2", colour_type = PALETTE, chunks = chunk("PLTE", "abcdef") },
    { "Missing PLTE", colour_type = PALETTE },
    { "its transparency (tRNS) cannot be read", chunks = "\0\0\0\2tRNS\0\0crc?" },
    { "Invalid IHDR", depth = 3 },
    { "Not enough image data", height = 3 },
    { "Too much image data", height = 1 },
    { "0 x 2 pixels is empty", width = 0 },
    { "claims 20000 x 20000 pixels, more than 17 bytes of compressed data can hold", width = 20000, height = 20000 },
    { "4294967295 x 4294967295 pixels is over the limit of 536870912", width = 0xFFFFFFFF, height = 0xFFFFFFFF },
    {
      "incorrect data check",
      spoil = function(stream)
        return stream:sub(1, 8) .. "\9" .. stream:sub(10)
      end,
    },
  }) do
    it("says: " .. bad[1], function()
      bad.rows = ROWS
      fails(bad[1], load, bad)
    end)
  end

  it("refuses a file that is cut anywhere, or has a byte changed that matters", function()
    local contents = pictures.png({ rows = ROWS })
    pictures.with_path("png", function(path)
      for at = 1, #contents do
        files.write(path, contents:sub(1, at - 1))
        fails(at > 8 and "cut short" or "cannot load", gpu.load, path)
        files.write(path, contents:sub(1, at - 1) .. string.char((contents:byte(at) + 1) % 256) .. contents:sub(at + 1))
        -- Only some versions of libpng check the last four bytes, which are the checksum of an empty chunk.
        local ok, result = pcall(gpu.load, path)
        if ok and at > #contents - 4 then
          assert.same({ { 0, 1 }, { 2, 1 } }, result:totable())
        else
          fails("cannot load", gpu.load, path)
        end
      end
    end)
  end)

  it("prints nothing, whether libpng warns or fails", function()
    files.with_folder(function(folder)
      files.write(folder .. "/warns.png", pictures.png({ rows = ROWS, chunks = chunk("PLTE", "abc") }))
      files.write(folder .. "/fails.png", pictures.png({ rows = ROWS, depth = 3 }))
      local source = 'local gpu = require("gpu"); gpu.load("warns.png"); assert(not pcall(gpu.load, "fails.png"))'
      assert.same({ status = 0, stdout = "", stderr = "" }, child.run(source, { folder = folder }))
    end)
  end)
end)

describe("saving a PNG", function()
  it("keeps every sample of either depth and any channels", function()
    local random = Random.new(1)
    for dtype, size in pairs({ uint8 = 1, uint16 = 2 }) do
      for channels, colour_type in ipairs({ GREY, GREY_ALPHA, RGB, RGBA }) do
        local bytes = ("."):rep(5 * 7 * channels * size):gsub(".", function()
          return string.char(random:integer(0, 255))
        end)
        local contents = pictures.save("png", gpu.frombytes(bytes, { 5, 7, channels }, dtype))
        assert.equal("IHDR\0\0\0\7\0\0\0\5" .. string.char(8 * size, colour_type), contents:sub(13, 26))
        local loaded = pictures.load("png", contents)
        assert.same({ 5, 7, channels > 1 and channels or nil }, loaded.shape)
        assert.equal(bytes, loaded:tobytes())
      end
    end
  end)

  it("round-trips a blank picture, which compresses best, and one wider than libpng's own limit", function()
    for _, shape in ipairs({ { 2000, 2000 }, { 1, 1000001 } }) do
      local blank = ("\0"):rep(shape[1] * shape[2])
      assert.is_true(pictures.round_trip("png", gpu.frombytes(blank, shape, "uint8")):tobytes() == blank)
    end
  end)
end)
