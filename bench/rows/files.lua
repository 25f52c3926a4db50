local gpu = require("gpu")
local lineup = require("bench.runner.lineup")
local measure = require("bench.measure")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local NPY_COUNT = setting.size({ small = 2 ^ 12, medium = 2 ^ 24 })
local CSV_BYTES = setting.size({ small = 1e4, medium = 1e8 })

-- A file repeats one block of numbers, since plain Lua is slow to make millions.
local BLOCK_ROWS = setting.size({ small = 16, medium = 4096 })

-- As measurements, counts and computed values are written.
local COLUMNS = { "%.3f", "%.0f", "%.17g", "%.6e", "%.2f", "%.17g", "%.6f", "%.9g" }

---@class bench.File
---@field path string
---@field block number[] The values that it repeats.
---@field repeats integer
---@field bytes integer

---@param path string
---@return bench.File
local function write_npy(path)
  local block = {}
  math.randomseed(1)
  for index = 1, BLOCK_ROWS do
    block[index] = math.random(0, 2 ^ 20) / 1024
  end
  local repeats = math.floor(NPY_COUNT / #block)
  local array = gpu.frombytes(gpu.array(block, "float32"):tobytes():rep(repeats), NPY_COUNT, "float32")
  gpu.save(path, array)
  array:free()
  return { path = path, block = block, repeats = repeats, bytes = 4 * NPY_COUNT }
end

---@param path string
---@return bench.File
local function write_csv(path)
  local block, cells = {}, {}
  math.randomseed(2)
  for _ = 1, BLOCK_ROWS do
    for column, format in ipairs(COLUMNS) do
      local text = format:format(1000 * math.random() - 250)
      -- Lua 5.4 reads "-0" as an integer, which has no sign.
      local value = tonumber(text:find(".", 1, true) and text or text .. ".0")
      block[#block + 1], cells[#cells + 1] = value, text .. (column < #COLUMNS and "," or "\n")
    end
  end
  local text = table.concat(cells)
  local repeats = math.ceil(CSV_BYTES / #text)
  system.write(path, "a,b,c,d,e,f,g,h\n" .. text:rep(repeats))
  return { path = path, block = block, repeats = repeats, bytes = #text * repeats }
end

---@param file bench.File
---@return bench.Contender
local function ours(file)
  local array = gpu.empty(0)
  return {
    name = "gpu.load",
    bytes = file.bytes,
    run = function()
      -- A script loads a file once, so the pool has no memory ready for it.
      array:free()
      setting.device:trim()
      local started = gpu.clock()
      array = gpu.load(file.path)
      gpu.sync()
      return gpu.clock() - started
    end,
    check = function()
      local expected = gpu.array(file.block, array.dtype):tobytes():rep(file.repeats)
      assert(array:tobytes() == expected, "the array is not what the file holds")
    end,
  }
end

---Loads a file in a new process.
---@param file bench.File
---@return number seconds, number memory
local function load_with_numpy(file)
  local output = system.run("tools/python bench/scripts/load_with_numpy.py %s", file.path)
  local seconds, memory, sum = output:match("(%S+) (%S+) (%S+)")
  local total = 0
  for _, value in ipairs(file.block) do
    total = total + value * file.repeats
  end
  assert(math.abs(sum / total - 1) < 1e-9, "NumPy read something else")
  return seconds + 0, memory + 0
end

---@param file bench.File
---@param name string? Of NumPy's function, if it takes part.
---@param least number The target, as a share of NumPy's speed.
local function compare(file, name, least)
  local function theirs()
    return (load_with_numpy(file))
  end
  local contenders = { ours(file), name and { name = name, bytes = file.bytes, run = theirs } }
  measure.race(contenders)
  report.times(contenders)
  if name then
    local speed = contenders[2].median / contenders[1].median
    report.timed_target(("%g times the speed of %s"):format(least, name), ("%.2f"):format(speed), speed >= least)
  end
end

---@type bench.Row
return function()
  report.heading("files", ("loading a .npy of %d float32, then a CSV of %g MB"):format(NPY_COUNT, CSV_BYTES / 1e6))
  local has_numpy = lineup.is_chosen("numpy") and system.try("tools/python -c 'import numpy' 2>/dev/null") or nil
  system.with_folder(function(folder)
    local npy, csv = write_npy(folder .. "/a.npy"), write_csv(folder .. "/a.csv")
    compare(npy, has_numpy and "numpy.load", 0.7)
    compare(csv, has_numpy and "numpy.loadtxt", 1)
    local array_bytes = #csv.block * csv.repeats * (gpu.default_dtype() == "float64" and 8 or 4)
    local memory = tonumber(system.run("%s bench/scripts/load_memory.lua %s", system.lua, csv.path))
    print(("  %-50s %7.1f MB"):format("the CSV's array", array_bytes / 1e6))
    print(("  %-50s %7.1f MB"):format("peak memory of gpu.load", memory / 1e6))
    if has_numpy then
      print(("  %-50s %7.1f MB"):format("peak memory of numpy.loadtxt", select(2, load_with_numpy(csv)) / 1e6))
    end
    local ratio = memory / array_bytes
    report.timed_target("at most twice the array's memory", ("%.2f"):format(ratio), ratio <= 2)
  end)
end
