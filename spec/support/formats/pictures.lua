-- Picture files made without any library, and shortcuts for loading and saving them.
local child = require("spec.support.child")
local files = require("spec.support.files")
local gpu = require("gpu")

local pictures = {}

-- Calls `body` with the path of a scratch file that has the extension.
function pictures.with_path(extension, body)
  return files.with_folder(function(folder)
    return body(folder .. "/picture." .. extension)
  end)
end

function pictures.load(extension, contents, options)
  return pictures.with_path(extension, function(path)
    files.write(path, contents)
    return gpu.load(path, options)
  end)
end

-- The contents of the file that gpu.save writes.
function pictures.save(extension, array, options)
  return pictures.with_path(extension, function(path)
    gpu.save(path, array, options)
    return files.read(path)
  end)
end

function pictures.round_trip(extension, array, options)
  return pictures.load(extension, pictures.save(extension, array, options))
end

-- The variables under which a child finds neither libpng nor libjpeg-turbo. They need a file in `folder`.
function pictures.hide_libraries(folder)
  local library = folder .. "/hide.so"
  child.output(child.shell("cc -shared -fPIC spec/support/c/hide_codecs.c -o " .. files.quote(library)))
  return { LD_PRELOAD = library }
end

-- Nested rows of `value(row, column)`.
function pictures.rows(height, width, value)
  local rows = {}
  for row = 1, height do
    rows[row] = {}
    for column = 1, width do
      rows[row][column] = value(row, column)
    end
  end
  return rows
end

function pictures.big_endian(value, size)
  return size == 0 and "" or pictures.big_endian(math.floor(value / 256), size - 1) .. string.char(value % 256)
end
local big_endian = pictures.big_endian

local function bits_of(value, count)
  return count == 0 and "" or bits_of(math.floor(value / 2), count - 1) .. (value % 2 == 1 and "1" or "0")
end

local function bytes_of(bits, padding)
  return (
    (bits .. padding:rep(-#bits % 8)):gsub("........", function(byte)
      return string.char(tonumber(byte, 2))
    end)
  )
end

local bit = package.loaded.bit
local xor = bit and function(a, b)
  return bit.bxor(a, b) % 2 ^ 32
end or assert(load("local a, b = ...; return a ~ b"))

local function crc32(text)
  local crc = 0xFFFFFFFF
  for at = 1, #text do
    crc = xor(crc, text:byte(at))
    for _ = 1, 8 do
      crc = xor(math.floor(crc / 2), crc % 2 * 0xEDB88320)
    end
  end
  return 0xFFFFFFFF - crc
end

function pictures.chunk(type, data)
  return big_endian(#data, 4) .. type .. data .. big_endian(crc32(type .. data), 4)
end

-- A zlib stream of one stored block.
local function zlib(data)
  local low, high = 1, 0
  for at = 1, #data do
    low = (low + data:byte(at)) % 65521
    high = (high + low) % 65521
  end
  local lengths = big_endian(#data, 2):reverse() .. big_endian(65535 - #data, 2):reverse()
  return "\120\1\1" .. lengths .. data .. big_endian(high * 65536 + low, 4)
end

-- A pass's first row and column, and its steps down and across.
local ADAM7 =
  { { 1, 1, 8, 8 }, { 1, 5, 8, 8 }, { 5, 1, 8, 4 }, { 1, 3, 4, 4 }, { 3, 1, 4, 2 }, { 1, 2, 2, 2 }, { 2, 1, 2, 1 } }

-- `png` has `rows` of pixels, each a list of samples, and may have: `depth`, `colour_type`, `interlaced`, the text of
-- other `chunks`, a false `width` and `height`, and a function to `spoil` the zlib stream.
function pictures.png(png)
  local rows, depth, lines = png.rows, png.depth or 8, {}
  for _, pass in ipairs(png.interlaced and ADAM7 or { { 1, 1, 1, 1 } }) do
    for row = pass[1], #rows, pass[3] do
      local bits = {}
      for column = pass[2], #rows[1], pass[4] do
        for _, sample in ipairs(rows[row][column]) do
          bits[#bits + 1] = bits_of(sample, depth)
        end
      end
      lines[#lines + 1] = bits[1] and "\0" .. bytes_of(table.concat(bits), "0")
    end
  end
  local size = big_endian(png.width or #rows[1], 4) .. big_endian(png.height or #rows, 4)
  local stream = zlib(table.concat(lines))
  stream = png.spoil and png.spoil(stream) or stream
  return table.concat({
    "\137PNG\r\n\26\n",
    pictures.chunk("IHDR", size .. string.char(depth, png.colour_type or 0, 0, 0, png.interlaced and 1 or 0)),
    png.chunks or "",
    pictures.chunk("IDAT", stream:sub(1, 5)),
    pictures.chunk("IDAT", stream:sub(6)),
    pictures.chunk("IEND", ""),
  })
end

function pictures.segment(marker, data)
  return string.char(255, marker) .. big_endian(#data + 2, 2) .. data
end

-- A JPEG of flat blocks of 8 x 8 pixels, which decode exactly. `jpeg` has `rows` of blocks, each a list of samples, and
-- may have: the text of other `segments`, a false `width`, `height`, `precision`, `frame` marker and `scan_fields`.
function pictures.jpeg(jpeg)
  local rows, bits, previous = jpeg.rows, {}, {}
  for _, row in ipairs(rows) do
    for _, block in ipairs(row) do
      for component, sample in ipairs(block) do
        local step, size = sample - (previous[component] or 128), 0
        while 2 ^ size <= math.abs(step) do
          size = size + 1
        end
        bits[#bits + 1] = bits_of(size, 4) .. bits_of(step < 0 and step + 2 ^ size - 1 or step, size) .. "0"
        previous[component] = sample
      end
    end
  end
  local frame, scan = string.char(#previous), string.char(#previous)
  for component = 1, #previous do
    frame, scan = frame .. string.char(component, 0x11, 0), scan .. string.char(component, 0)
  end
  local size = big_endian(jpeg.height or 8 * #rows, 2) .. big_endian(jpeg.width or 8 * #rows[1], 2)
  return table.concat({
    "\255\216",
    jpeg.segments or "",
    pictures.segment(0xDB, "\0" .. ("\8"):rep(64)),
    pictures.segment(jpeg.frame or 0xC0, string.char(jpeg.precision or 8) .. size .. frame),
    -- Codes of four bits for the sizes of steps, and one bit for the end of a block.
    pictures.segment(0xC4, "\0\0\0\0\9" .. ("\0"):rep(12) .. "\0\1\2\3\4\5\6\7\8" .. "\16\1" .. ("\0"):rep(16)),
    pictures.segment(0xDA, scan .. (jpeg.scan_fields or "\0\63\0")),
    (bytes_of(table.concat(bits), "1"):gsub("\255", "\255\0")),
    "\255\217",
  })
end

return pictures
