-- Reads and writes PPM pictures.
local ppm = {}

---@class ppm.Picture
---@field width integer
---@field height integer
---@field maximum integer The value of a sample at full brightness.
---@field sample_bytes integer 1, or 2 with the high byte first.
---@field samples string Red, green and blue for each pixel, row after row.

local OTHER_FORMATS = {
  { "^P[1245]%s", "a PBM or PGM picture" },
  { "^\137PNG", "a PNG picture" },
  { "^\255\216", "a JPEG picture" },
  { "^\255\254", "UTF-16 text" },
  { "^\254\255", "UTF-16 text" },
  { "^$", "empty" },
}

---@class ppm.Reader
---@field path string
---@field text string
---@field position integer
local Reader = {}
Reader.__index = Reader

---@param problem string A format for the other arguments.
function Reader:fail(problem, ...)
  error(self.path .. ": " .. problem:format(...), 0)
end

function Reader:skip_comment()
  self.position = self.text:match("^#[^\r\n]*()", self.position) or self.position
end

function Reader:skip_blanks()
  repeat
    local before = self.position
    self.position = self.text:match("^%s*()", self.position)
    self:skip_comment()
  until self.position == before
end

---@param what string
---@param low integer
---@param high integer
---@return integer
function Reader:number(what, low, high)
  self:skip_blanks()
  local word, after = self.text:match("^([^%s#]*)()", self.position)
  local number = word:find("^%d+$") and tonumber(word)
  if not number or number < low or number > high then
    local line = select(2, self.text:sub(1, self.position):gsub("\n", "")) + 1
    local found = word == "" and "the end of the file" or "'" .. word:sub(1, 20):gsub("[^ -~]", "?") .. "'"
    self:fail("line %d: expected %s from %d to %d, found %s", line, what, low, high, found)
  end
  self.position = after
  return number --[[@as integer]]
end

---A file may hold several pictures. Anything else after the first means that its size was misread.
---@param last_word string What the picture should have ended with.
function Reader:expect_end(last_word)
  self:skip_blanks()
  if self.position <= #self.text and not self.text:find("^P[36]%s", self.position) then
    self:fail("there is more data after the last %s; the header's size is wrong, or the file is damaged", last_word)
  end
end

---@param picture ppm.Picture
---@param count number
---@return string
function Reader:plain_samples(picture, count)
  local bytes = {}
  for index = 1, count do
    local sample = self:number("a sample", 0, picture.maximum)
    bytes[index] = picture.sample_bytes == 1 and string.char(sample)
      or string.char(math.floor(sample / 256), sample % 256)
  end
  self:expect_end("sample")
  return table.concat(bytes)
end

---@param picture ppm.Picture
---@param count number
---@return string
function Reader:raw_samples(picture, count)
  self:skip_comment()
  -- One blank ends the header, since a sample may look like one. A header with CRLF line ends has two.
  local size, header = count * picture.sample_bytes, self.text:sub(1, self.position - 1)
  local has_crlf = self.text:find("^\r\n", self.position) and (header:find("\r\n") or #self.text == #header + 2 + size)
  local first = self.position + (has_crlf and 2 or 1)
  if #self.text - first + 1 < size then
    self:fail("the pixels take %.0f bytes, but only %d follow the header", size, math.max(0, #self.text - first + 1))
  end
  local samples = self.text:sub(first, first + size - 1)
  self.position = first + size
  if samples:find("^[%s#]") and self.text:find("^[%s#]", self.position) then
    self:fail("there are blanks both before and after the pixels, so it is not clear where they start")
  end
  self:expect_end("pixel")
  if picture.maximum < 256 ^ picture.sample_bytes - 1 then
    for at = 1, size, picture.sample_bytes do
      local high, low = samples:byte(at, at + picture.sample_bytes - 1)
      if (low and high * 256 + low or high) > picture.maximum then
        self:fail("the sample at byte %d is above the maximum, %d", first + at - 1, picture.maximum)
      end
    end
  end
  return samples
end

---Reads the first picture of a plain (P3) or raw (P6) file. An error names the file and what is wrong with it.
---@param path string
---@return ppm.Picture
function ppm.read(path)
  local file, open_problem = io.open(path, "rb")
  if not file then
    error(open_problem, 0)
  end
  local text, read_problem = file:read("*a")
  file:close()
  local reader = setmetatable({ path = path, text = text, position = 1 }, Reader)
  if not text then
    reader:fail("%s", read_problem)
  end

  reader.position = text:match("^\239\187\191()") or 1 -- Some editors start text with a byte-order mark.
  local variant, after = text:match("^%s*P([36])()[%s#]", reader.position)
  if not variant then
    for _, format in ipairs(OTHER_FORMATS) do
      if text:find(format[1]) then
        reader:fail("this is %s, not a PPM picture", format[2])
      end
    end
    reader:fail("this is not a PPM picture: it starts with neither P3 nor P6")
  end
  reader.position = after

  local width, height = reader:number("a width", 1, 1000000), reader:number("a height", 1, 1000000)
  local maximum = reader:number("a maximum sample", 1, 65535)
  local picture =
    { width = width, height = height, maximum = maximum, sample_bytes = maximum > 255 and 2 or 1, samples = "" }
  local read_samples = variant == "3" and reader.plain_samples or reader.raw_samples
  picture.samples = read_samples(reader, picture, 3 * width * height)
  return picture
end

---@param path string
---@param pixels gpu.Array uint8, of shape {height, width, 3}.
function ppm.write(path, pixels)
  local samples = pixels:tobytes()
  local file = assert(io.open(path, "wb"))
  assert(file:write(("P6\n%d %d\n255\n"):format(pixels.shape[2], pixels.shape[1]), samples))
  assert(file:close())
end

return ppm
