local fails = require("spec.support.fails")
local gpu = require("gpu")
local pictures = require("spec.support.formats.pictures")

local function load(contents)
  local a = pictures.load("ppm", contents)
  return { a.dtype, a:totable() }
end

describe("loading a PGM or PPM", function()
  -- Its first bytes look like a line end, a blank and a comment.
  local SAMPLES = "\n #\0\255\r"

  for name, contents in pairs({
    ["a raw file"] = "P6\n2 1\n255\n" .. SAMPLES,
    ["a header on one line"] = "P6 2 1 255 " .. SAMPLES,
    ["comments anywhere in the header"] = "P6#a\n# 9 9\n2#b\n1\n255#c\n" .. SAMPLES,
    ["a raw file with CRLF in its header"] = "P6\r\n2 1\r\n255\r\n" .. SAMPLES,
    ["a one-line header that ends in CRLF"] = "P6 2 1 255\r\n" .. SAMPLES,
    ["a raw file with CR in its header"] = "P6\r2 1\r255\r" .. SAMPLES,
    ["the first of several pictures"] = "P6\n2 1\n255\n" .. SAMPLES .. "P6\n1 1\n255\nabc",
    ["a plain file"] = "P3\n2 1\n255\n10 32 35\n0 255 13\n",
    ["a plain file from a Windows editor"] = "\239\187\191P3\r\n# c\r\n2\t1\r\n255\r\n010 32 35 # red\r\n\r\n0 255 13",
  }) do
    it("reads " .. name, function()
      assert.same({ "uint8", { { { 10, 32, 35 }, { 0, 255, 13 } } } }, load(contents))
    end)
  end

  it("reads grey as a matrix, with or without a line end after it", function()
    for _, contents in ipairs({ "P5 1 2 255 ab", "P5 1 2 255 ab\n", "P2 1 2 255 97 98" }) do
      assert.same({ "uint8", { { 97 }, { 98 } } }, load(contents))
    end
  end)

  it("reads 16-bit samples, high byte first", function()
    assert.same({ "uint16", { { 258, 65535 } } }, load("P5 2 1 65535\n\1\2\255\255"))
    assert.same({ "uint16", { { 258, 65535 } } }, load("P2 2 1 65535 258 65535"))
  end)

  it("stretches any maximum to the top of the dtype, and so that it can be undone", function()
    for _, maximum in ipairs({ 1, 15, 100, 254, 256, 1023, 65534 }) do
      local plain, raw, top = {}, {}, maximum > 255 and 65535 or 255
      for value = 0, maximum, math.ceil(maximum / 1100) do
        plain[#plain + 1], raw[#raw + 1] = maximum - value, pictures.big_endian(maximum - value, top == 255 and 1 or 2)
      end
      local header = (" %d 1 %d\n"):format(#plain, maximum)
      local loaded = load("P2" .. header .. table.concat(plain, " "))
      assert.same(loaded, load("P5" .. header .. table.concat(raw)))
      for index, value in ipairs(loaded[2][1]) do
        assert.equal(math.floor(plain[index] * top / maximum + 0.5), value)
        assert.equal(plain[index], math.floor(value * maximum / top + 0.5))
      end
    end
  end)

  for _, bad in ipairs({
    { "P6\n0 1\n255\n", "line 2, column 1: expected a width from 1 to 2147483647, found '0'" },
    { "P6\r\n1 1.5\r\n255\nabc", "line 2, column 3: expected a height" },
    { "P6 1 " .. ("9"):rep(30), "found '99999999999999999999'" },
    { "P6\n1 1\n65536\nabcdef", "expected a maximum sample from 1 to 65535" },
    { "P6\n999999 999999\n255\nabc", "999999 x 999999 pixels is over the limit" },
    { "P6\n20000 20000\n999\nabc", "claims 2400000000 bytes of pixels, but only 3 follow" },
    { "P2\n20000 20000\n255\n1 2", "claims 400000000 samples, more than the 4 bytes after it can hold" },
    { "P6\n1 1\n255\nabcdef", "more data after the last pixel" },
    { "P6\n1 1\n255 \nab\n", "not clear where they start" },
    { "P6\n1 1\n98\nabc", "the sample at byte 13 is 99, above the header's maximum of 98" },
    { "P3\n1 1\n255\n100 200", "found the end of the file" },
    { "P3\n1 1\n255\n1\n256 3", "line 5, column 1: expected a sample from 0 to 255, found '256'" },
    { "P2 1 1 255 -1", "found '-1'" },
    { "P3\n1 1\n255\n1 2 3 4", "there is more data" },
  }) do
    it("says: " .. bad[2], function()
      fails(bad[2], load, bad[1])
    end)
  end
end)

describe("saving a PGM or PPM", function()
  it("writes raw samples of either depth", function()
    assert.equal("P5\n2 1\n255\n\10\2", pictures.save("pgm", gpu.array({ { 10, 2 } }, "uint8")))
    assert.equal(
      "P6\n1 1\n65535\n\0\1\1\2\255\255",
      pictures.save("ppm", gpu.array({ { { 1, 258, 65535 } } }, "uint16"))
    )
  end)

  it("repeats grey in a PPM", function()
    local a = gpu.frombytes(("ab"):rep(5000), { 100, 100 }, "uint8")
    assert.equal("P6\n100 100\n255\n" .. ("aaabbb"):rep(5000), pictures.save("ppm", a))
  end)

  it("picks between them for a .pnm", function()
    assert.equal("P5\n1 1\n255\na", pictures.save("pnm", gpu.frombytes("a", { 1, 1 }, "uint8")))
    assert.equal("P6\n1 1\n255\nabc", pictures.save("pnm", gpu.frombytes("abc", { 1, 1, 3 }, "uint8")))
    assert.equal("P6\n1 1\n255\n\68\1\84", pictures.save("pnm", gpu.zeros({ 1, 1 }), { colormap = "viridis" }))
  end)

  it("refuses colour in a PGM", function()
    fails("PGM cannot hold colour", pictures.save, "pgm", gpu.empty({ 1, 1, 3 }))
    fails("PGM cannot hold colour", pictures.save, "pgm", gpu.empty({ 1, 1 }), { colormap = "magma" })
  end)
end)
