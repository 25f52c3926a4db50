-- The bytes of zip archives and .safetensors files, made without lua-gpu.
local archives = {}

local function little(value, size)
  local bytes = {}
  for index = 1, size do
    bytes[index] = string.char(math.floor(value / 256 ^ (index - 1)) % 256)
  end
  return table.concat(bytes)
end

-- The hosts have no spelling of it in common.
local function xor(a, b)
  local result = 0
  for bit = 0, 31 do
    result = result + (math.floor(a / 2 ^ bit) + math.floor(b / 2 ^ bit)) % 2 * 2 ^ bit
  end
  return result
end

local function crc32(text)
  local crc = 0xFFFFFFFF
  for index = 1, #text do
    crc = xor(crc, text:byte(index))
    for _ = 1, 8 do
      crc = crc % 2 == 1 and xor((crc - 1) / 2, 0xEDB88320) or crc / 2
    end
  end
  return 0xFFFFFFFF - crc
end

-- Each entry is {name, bytes}. Method 8 deflates, as one plain block. The fields `flags`, `crc`, `size`, `packed_size`
-- and `offset` replace the true values, and one with an `offset` is only in the directory.
function archives.zip(entries)
  local body, directory = "", ""
  for _, entry in ipairs(entries) do
    local name, bytes = entry[1], entry[2]
    local packed = entry.method == 8 and "\1" .. little(#bytes, 2) .. little(65535 - #bytes, 2) .. bytes or bytes
    local common = table.concat({
      little(20, 2),
      little(entry.flags or 0, 2),
      little(entry.method or 0, 2),
      "\0\0\33\0",
      little(entry.crc or crc32(bytes), 4),
      little(entry.packed_size or #packed, 4),
      little(entry.size or #bytes, 4),
      little(#name, 2),
      "\0\0",
    })
    directory = directory .. "PK\1\2\20\0" .. common .. ("\0"):rep(10) .. little(entry.offset or #body, 4) .. name
    body = body .. (entry.offset and "" or "PK\3\4" .. common .. name .. packed)
  end
  local counts = little(#entries, 2):rep(2)
  return body .. directory .. "PK\5\6\0\0\0\0" .. counts .. little(#directory, 4) .. little(#body, 4) .. "\0\0"
end

function archives.safetensors(header, data)
  return little(#header, 8) .. header .. (data or "")
end

-- A member of a header: archives.tensor("a", "I16", "2,3", 0, 12)
function archives.tensor(name, dtype, shape, first, last)
  return ('"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%s,%s]}'):format(name, dtype, shape, first, last)
end

return archives
