-- Writes the inputs that a fuzzer starts from.
--
--   lua5.4 spec/fuzz/seeds.lua TARGET FOLDER
local archives = require("spec.support.formats.archives")
local files = require("spec.support.files")
local npy = require("spec.support.formats.npy")

local seeds = {}

function seeds.csv()
  local texts = {}
  for index, case in ipairs(require("spec.cases.csv")) do
    texts[index] = case[2]
  end
  return texts
end

seeds.tsv = seeds.csv
seeds.txt = seeds.csv

function seeds.npy()
  local texts = { npy.file("<f8", "()", ("\1"):rep(8)), npy.file("<i4", "(0, 3L)"), npy.file("|O", "(1,)") }
  for index, code in ipairs({ "f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1" }) do
    local data = ("\0\1"):rep(3 * tonumber(code:sub(2)))
    texts[#texts + 1] = npy.file("<" .. code, "(6,)", data, false, index % 3 + 1)
    texts[#texts + 1] = npy.file(">" .. code, "(2, 1, 3)", data, true)
  end
  return texts
end

function seeds.npz()
  local texts = {}
  for index, array in ipairs(seeds.npy()) do
    texts[index] = archives.zip({ { "a.npy", array, method = index % 2 * 8 }, { "b/", "" }, { "\148", array } })
  end
  return texts
end

function seeds.safetensors()
  local texts = {}
  local others = '"__metadata__":{"\\ud83d\\ude00":"ö\\n"},"\\u0062":{"dtype":"F4","shape":[],"data_offsets":[%d,%d],'
    .. '"more":[{"x":null},-1e3,true]}'
  for dtype in ("BOOL U8 I8 I16 U16 F16 BF16 I32 U32 F32 F64 I64 U64"):gmatch("%S+") do
    local size = math.floor(6 * tonumber(dtype:match("%d+") or 8) / 8)
    local header = ("{%s,%s} "):format(archives.tensor("a", dtype, "2,3", 0, size), others:format(size, size + 1))
    texts[#texts + 1] = archives.safetensors(header, ("\0\1"):rep(size):sub(1, size + 1))
  end
  return texts
end

function seeds.pgm()
  return { "P2\n# grey\n2 1\n9\n0 9\n", "P3 1 1 999 1 2 3", "P5\n2 1\n255\nab", "P6\n1 1\n65535\naabbcc" }
end

function seeds.mtx()
  local bodies = {
    ["coordinate real"] = "% note\n3 3 3\n2 1 -1.5e3\n3 1 inf\n2 1 1D-2\n",
    ["coordinate integer"] = "2 2 1\r\n2 1 7\r\n",
    ["coordinate pattern"] = "3 3 2\n2 1\n3 2\n",
    ["array real"] = "2 2\n1.5\n-2\nnan\n4\n",
    ["array integer"] = "2 2\n1\n2\n3\n",
  }
  local texts = {}
  for kind, body in pairs(bodies) do
    for _, symmetry in ipairs({ "general", "symmetric", "skew-symmetric" }) do
      texts[#texts + 1] = ("%%%%MatrixMarket matrix %s %s\n%s"):format(kind, symmetry, body)
    end
  end
  return texts
end

function seeds.numbers()
  return { "12345678:9;<12", ("9"):rep(30) }
end

-- Three zeros choose the default options of reader.c.
for index, text in ipairs(assert(seeds[arg[1]], "no such target")()) do
  files.write(("%s/seed-%d"):format(arg[2], index), "\0\0\0" .. text)
end
