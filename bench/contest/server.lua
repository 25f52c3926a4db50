-- Runs lua-gpu's rows, or LuaJIT's loops, whenever contender.py asks, which describes the exchange.
--
--   server.lua gpu [unchecked] | ffi
local gpu = require("gpu")
local unpack = require("bench.system").unpack

---A row gets the options for its launch, its inputs and its outputs, and returns the work. That returns the results.
---@alias contest.Row fun(options: table, ...: gpu.Array): fun(): ...

---@type table<string, contest.Row>
local rows = require("bench.contest.with_" .. arg[1])

---@type function?
local work

---@param pattern string
---@param arrays gpu.Array[]
local function load_all(pattern, arrays)
  for index = 1, math.huge do
    local file = io.open(pattern:format(index))
    if not file then
      return
    end
    file:close()
    arrays[#arrays + 1] = gpu.load(pattern:format(index))
  end
end

local requests = {}

---@param name string
---@param dtype string
---@param folder string
---@param results string
---@return string
function requests.load(name, dtype, folder, results)
  if not rows[name] then
    return "absent"
  end
  local arrays, prefix = {}, folder:gsub("%%", "%%%%")
  load_all(prefix .. "/input-%d.npy", arrays)
  load_all(prefix .. "/output-%d.npy", arrays)
  local options = {
    float = dtype == "float64" and "float64" or "float32",
    unchecked = arg[2] == "unchecked",
    fast = (os.getenv("FAST") or "") ~= "",
  }
  work = rows[name](options, unpack(arrays))
  for index, result in ipairs({ work() }) do
    result = type(result) == "function" and result() or result
    gpu.save(("%s/result-%d.npy"):format(results, index), tonumber(result) and gpu.full(1, result, "float64") or result)
  end
  return "ready"
end

---A result that a row makes anew is dropped as in a user's loop: the collector finds it.
---@param runs string
---@return number
function requests.time(runs)
  local started = gpu.clock()
  for _ = 1, assert(tonumber(runs)) do
    assert(work)()
  end
  gpu.sync()
  return gpu.clock() - started
end

---@return string
function requests.drop()
  work = nil
  collectgarbage()
  gpu.device():trim()
  return "dropped"
end

io.stdout:setvbuf("line")
print(package.loaded.jit and package.loaded.jit.version or _VERSION)
for line in io.lines() do
  local words = {}
  for word in line:gmatch("[^\t]+") do
    words[#words + 1] = word
  end
  local ok, answer = pcall(requests[words[1]], unpack(words, 2))
  io.stderr:write(ok and "" or answer .. "\n")
  print(ok and answer or "failed")
end
