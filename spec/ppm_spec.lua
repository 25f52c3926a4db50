local files = require("spec.support.files")
local ppm = require("examples.ppm")

local function read(contents)
  return files.with_folder(function(folder)
    files.write(folder .. "/picture.ppm", contents)
    return ppm.read(folder .. "/picture.ppm")
  end)
end

describe("the examples' PPM reader #nodevice", function()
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
      assert.same({ width = 2, height = 1, maximum = 255, sample_bytes = 1, samples = SAMPLES }, read(contents))
    end)
  end

  it("reads a raw file with a line end after its pixels", function()
    assert.equal("abc", read("P6\n1 1\n255\nabc\n").samples)
  end)

  it("reads 16-bit samples, high byte first", function()
    local expected = { width = 1, height = 1, maximum = 1023, sample_bytes = 2, samples = "\3\255\0\1\1\0" }
    assert.same(expected, read("P3 1 1 1023 1023 1 256"))
    assert.same(expected, read("P6 1 1 1023\n\3\255\0\1\1\0"))
  end)

  for _, bad in ipairs({
    { "", "this is empty" },
    { "\137PNG\r\n", "this is a PNG picture" },
    { "P5\n1 1\n255\na", "this is a PBM or PGM picture" },
    { "hello", "neither P3 nor P6" },
    { "P6\n0 1\n255\n", "line 2: expected a width from 1 to 1000000, found '0'" },
    { "P6\n1 1.5\n255\nabc", "expected a height" },
    { "P6\n1 1\n65536\nabcdef", "expected a maximum sample" },
    { "P6\n999999 999999\n255\nabc", "take 2999994000003 bytes, but only 3 follow" },
    { "P6\n1 1\n255\nabcdef", "more data after the last pixel" },
    { "P6\n1 1\n255 \nab\n", "not clear where they start" },
    { "P6\n1 1\n98\nabc", "the sample at byte 13 is above the maximum, 98" },
    { "P3\n1 1\n255\n1 2", "found the end of the file" },
    { "P3\n1 1\n255\n1\n256 3", "line 5: expected a sample from 0 to 255, found '256'" },
    { "P3\n1 1\n255\n1 2 3 4", "more data after the last sample" },
  }) do
    it("says: " .. bad[2], function()
      local ok, message = pcall(read, bad[1])
      assert.is_false(ok)
      assert.matches("picture.ppm: ", message, 1, true)
      assert.matches(bad[2], message, 1, true)
    end)
  end
end)
