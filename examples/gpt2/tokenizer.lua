-- GPT-2's tokenizer: text is cut into words, and each word's bytes are merged into tokens, pair by pair.
local CHARACTER = "[^\128-\191][\128-\191]*"
local END_OF_TEXT = "<|endoftext|>"

-- Where a word ends depends on Unicode's classes, which Lua lacks. These are those of the common characters beyond
-- ASCII, as ranges of code points, each class under an ASCII character that stands for it.
local CLASSES = {
  a = "AA B5 BA C0-D6 D8-F6 F8-2C1 386 388-38A 38C 38E-3A1 3A3-3F5 3F7-481 48A-52F 5D0-5EA 620-64A 671-6D3 904-939"
    .. " E01-E30 E32-E33 E40-E46 1E00-1EFF 3005-3006 3041-3096 30A1-30FA 30FC-30FF 3400-4DBF 4E00-9FFF AC00-D7A3",
  ["0"] = "B2-B3 B9 BC-BE 660-669 6F0-6F9 966-96F 2074-2079 2080-2089 2150-2182 2460-249B FF10-FF19",
  ["\t"] = "85 A0 2000-200A 2028-2029 202F 205F 3000",
  ["!"] = "A1-A9 AB-B1 B4 B6-B8 BB BF D7 F7 300-36F 591-5C7 60C 61B 61F 64B-65F 900-903 93A-93C 93E-94F 964-965 E31"
    .. " E34-E3A E47-E4F 200B-2027 2030-205E 20A0-20F0 2116 2122 2190-23FF 2500-2775 2794-2BFF 3001-3004 3008-3020"
    .. " 30FB FE00-FE0F FEFF FF01-FF0F FF1A-FF20 FFFD 1F1E6-1FAFF",
}

---@param character string
---@return string
local function class_of(character)
  local lead = character:byte()
  local length = lead < 0xC2 and 0 or lead < 0xE0 and 2 or lead < 0xF0 and 3 or 4
  local code = lead % 2 ^ (7 - length)
  for index = 2, #character do
    code = 64 * code + character:byte(index) % 64
  end
  if #character ~= length or code < 2 ^ (5 * length - 4) then
    error("the text is not UTF-8", 0)
  end
  for class, ranges in pairs(CLASSES) do
    for first, last in ranges:gmatch("(%x+)%-?(%x*)") do
      if code >= tonumber(first, 16) and code <= tonumber(last == "" and first or last, 16) then
        return class
      end
    end
  end
  error(("the tokenizer does not know the class of %s (U+%04X); add it to CLASSES"):format(character, code), 0)
end

-- The first that matches is the next word. A run of blanks leaves its last to the word behind it.
-- stylua: ignore
local WORDS = {
  "^('[stmd])", "^('[rv]e)", "^('ll)", "^( ?%a+)", "^( ?%d+)", "^( ?[^%s%w]+)", "^(%s+)$", "^(%s+)%s", "^(%s)",
}

---@param text string
---@return string[] words
local function split(text)
  local characters, words, at = {}, {}, 1
  local classes = text:gsub(".[\128-\191]*", function(character)
    characters[#characters + 1] = character
    return #character == 1 and character:byte() < 128 and character or class_of(character)
  end)
  while at <= #classes do
    local word
    for _, pattern in ipairs(WORDS) do
      word = word or classes:match(pattern, at)
    end
    words[#words + 1], at = table.concat(characters, "", at, at + #word - 1), at + #word
  end
  return words
end

-- The files write each byte as a visible character: as that of Latin-1 if it is one, and else as one from 256 up.
local symbol_of, byte_of, spare = {}, {}, 256
for byte = 0, 255 do
  local code = byte
  if byte <= 32 or byte >= 127 and byte <= 160 or byte == 173 then
    code, spare = spare, spare + 1
  end
  local symbol = code < 128 and string.char(code) or string.char(192 + math.floor(code / 64), 128 + code % 64)
  symbol_of[byte], byte_of[symbol] = symbol, string.char(byte)
end

---@param word string
---@param ranks table<string, integer> Of each pair that merges, as "left right". The lowest goes first.
---@return string[] tokens
local function merge(word, ranks)
  local parts = {}
  for index = 1, #word do
    parts[index] = symbol_of[word:byte(index)]
  end
  while true do
    local best, lowest = nil, math.huge
    for index = 1, #parts - 1 do
      local rank = ranks[parts[index] .. " " .. parts[index + 1]]
      if rank and rank < lowest then
        best, lowest = index, rank
      end
    end
    if not best then
      return parts
    end
    parts[best] = parts[best] .. table.remove(parts, best + 1)
  end
end

---@param vocabulary table<string, integer> What vocab.json holds. Ids count from 0.
---@param merges string What merges.txt holds.
---@return fun(text: string): integer[] encode
---@return fun(id: integer): string decode
return function(vocabulary, merges)
  local ranks, tokens = {}, {}
  for position, pair in merges:gsub("^[^\r\n]*#version[^\r\n]*", ""):gmatch("()([^\r\n]+)") do
    if not vocabulary[pair:gsub(" ", "", 1)] then
      error(("merges.txt does not fit vocab.json: it has the line %q"):format(pair:sub(1, 60)), 0)
    end
    ranks[pair] = position
  end
  assert(next(ranks), "merges.txt is empty")
  for token, id in pairs(vocabulary) do
    tokens[id] = token
  end

  local function encode(text)
    local ids = {}
    for passage in (text .. END_OF_TEXT):gmatch("(.-)" .. END_OF_TEXT) do
      for _, word in ipairs(split(passage)) do
        for _, token in ipairs(merge(word, ranks)) do
          ids[#ids + 1] = vocabulary[token] or error("vocab.json lacks the token " .. token, 0)
        end
      end
      ids[#ids + 1] = assert(vocabulary[END_OF_TEXT], "vocab.json lacks the token " .. END_OF_TEXT)
    end
    ids[#ids] = nil
    return ids
  end

  local function decode(id)
    return ((tokens[id] or ""):gsub(CHARACTER, byte_of))
  end

  return encode, decode
end
