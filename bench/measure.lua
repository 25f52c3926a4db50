-- Timing.
local gpu = require("gpu")
local setting = require("bench.setting")

local measure = {}

---@class bench.Contender
---@field name string
---@field run fun(): number? Does the work and waits for it. If it returns seconds, they replace the clock's.
---@field check? fun() Raises unless the last run's result is right.
---@field bytes? number That a run moves, if its speed is to be shown in GB/s.
---@field median? number
---@field least? number
---@field most? number

local ROUNDS = 41

-- A contender that has used this many seconds sits out the remaining rounds, once it has a few samples.
local PATIENCE = 3
local FEWEST_SAMPLES = 3

---@param contender bench.Contender
---@return number seconds, number elapsed
local function time(contender)
  local started = gpu.clock()
  local seconds = contender.run()
  local elapsed = gpu.clock() - started
  return seconds or elapsed, elapsed
end

---Warms up and checks each contender, then times them in turns, so that a slow spell hits them all.
---@param contenders bench.Contender[] Each gets its median, least and most seconds.
---@param rounds? integer
function measure.race(contenders, rounds)
  local samples, spent = {}, {}
  for index, contender in ipairs(contenders) do
    contender.run()
    if contender.check then
      contender.check()
    end
    samples[index], spent[index] = {}, 0
  end
  collectgarbage()
  for round = 1, setting.is_small and 1 or rounds or ROUNDS do
    for turn = 1, #contenders do
      local index = (turn + round) % #contenders + 1 -- Who goes first changes too.
      if spent[index] < PATIENCE or #samples[index] < FEWEST_SAMPLES then
        local seconds, elapsed = time(contenders[index])
        table.insert(samples[index], seconds)
        spent[index] = spent[index] + elapsed
      end
    end
  end
  for index, contender in ipairs(contenders) do
    local sorted = samples[index]
    table.sort(sorted)
    contender.least, contender.median, contender.most = sorted[1], sorted[math.ceil(#sorted / 2)], sorted[#sorted]
  end
end

---Puts the fastest first.
---@param contenders bench.Contender[]
function measure.sort(contenders)
  measure.race(contenders, 5)
  table.sort(contenders, function(a, b)
    return a.median < b.median
  end)
end

return measure
