-- Holds results against plain Lua's: all elements on a CPU, and on a GPU stretches from first to last.
local gpu = require("gpu")
local native = require("bench.native")
local setting = require("bench.setting")

local verify = {}

local STRETCHES = 16

---@class bench.Stretch
---@field first integer
---@field last integer
---@field results number[][] For each result, its elements from `first` on.

---@param work bench.Work
---@param results number[][]
---@return bench.Stretch[]
function verify.whole(work, results)
  return { { first = 1, last = work.count, results = results } }
end

---Small work is covered entirely.
---@param work bench.Work
---@return bench.Stretch[]
function verify.sample(work)
  local length = math.ceil((setting.is_small and work.count or work.samples or 8192) / STRETCHES)
  local stretches = {}
  for number = 1, STRETCHES do
    local first, results = math.floor((work.count - length) * (number - 1) / (STRETCHES - 1)) + 1, {}
    for index = 1, length do
      for result, value in ipairs({ work.element(first + index - 1) }) do
        results[result] = results[result] or {}
        results[result][index] = value
      end
    end
    stretches[number] = { first = first, last = first + length - 1, results = results }
  end
  return stretches
end

---@param result any An array or a buffer; or memory on the host, which is only read whole.
---@param stretch bench.Stretch
---@return number[]
local function read(result, stretch)
  if gpu.is_array(result) then
    return result:reshape(result.count)[{ { stretch.first, stretch.last } }]:totable()
  end
  return type(result) == "userdata" and native.read(result, stretch.first, stretch.last) or result
end

---Raises unless the results are right.
---@param work bench.Work
---@param expected bench.Stretch[]
---@param name string
---@param results table[]
function verify.check(work, expected, name, results)
  for number = 1, #expected[1].results do
    local wrong, seen = 0, 0
    for _, stretch in ipairs(expected) do
      local actual = read(results[number], stretch)
      for index, wanted in ipairs(stretch.results[number]) do
        local close = math.abs(actual[index] - wanted) <= work.tolerance * math.max(1, math.abs(wanted))
        wrong, seen = wrong + (close and 0 or 1), seen + 1
      end
    end
    assert(wrong <= (work.outliers or 0) * seen, ("%s: %d of %d wrong in result %d"):format(name, wrong, seen, number))
  end
end

return verify
