-- Timing.
local gpu = require("gpu")
local setting = require("bench.setting")

local measure = {}

---@class bench.Contender
---@field name string
---@field run fun(): number? Does the work and waits for it. If it returns seconds, they replace the clock's.
---@field check? fun() Raises unless the last run's result is right.
---@field bytes? number That a run moves, if its speed is to be shown in GB/s.
---@field may_trail? boolean If it is far behind the fastest, a few samples are enough.
---@field median? number
---@field least? number
---@field most? number

local ROUNDS = 41

-- A contender that has used this many seconds sits out the remaining rounds, once it has a few samples.
local PATIENCE = 3
local FEWEST_SAMPLES = 3
local FAR_BEHIND = 2.5

---@param contender bench.Contender
---@return number seconds, number elapsed
local function time(contender)
  local started = gpu.clock()
  local seconds = contender.run()
  local elapsed = gpu.clock() - started
  return seconds or elapsed, elapsed
end

---@param samples number[] They are sorted.
---@return number
function measure.median(samples)
  table.sort(samples)
  return (samples[math.ceil(#samples / 2)] + samples[math.floor(#samples / 2) + 1]) / 2
end

---Times the contenders in turns, so that a slow spell hits them all.
---@param contenders bench.Contender[] Each gets its median, least and most seconds.
---@param rounds integer
---@param patience number
function measure.in_turns(contenders, rounds, patience)
  local samples, spent, fastest = {}, {}, math.huge
  for index, contender in ipairs(contenders) do
    samples[index], spent[index], contender.least = {}, 0, math.huge
  end
  for round = 1, setting.is_small and 1 or rounds do
    for turn = 1, #contenders do
      local index = (turn + round) % #contenders + 1 -- Who goes first changes too.
      local contender = contenders[index]
      local is_done = spent[index] >= patience or contender.may_trail and contender.least > FAR_BEHIND * fastest
      if not is_done or #samples[index] < FEWEST_SAMPLES then
        local seconds, elapsed = time(contender)
        table.insert(samples[index], seconds)
        spent[index], fastest = spent[index] + elapsed, math.min(fastest, seconds)
        contender.least = math.min(contender.least, seconds)
      end
    end
  end
  for index, contender in ipairs(contenders) do
    contender.median = measure.median(samples[index])
    contender.most = samples[index][#samples[index]]
  end
end

---Warms up and checks each contender, and then times them in turns.
---@param contenders bench.Contender[]
---@param rounds? integer
function measure.race(contenders, rounds)
  for _, contender in ipairs(contenders) do
    contender.run()
    if contender.check then
      contender.check()
    end
  end
  collectgarbage()
  measure.in_turns(contenders, rounds or ROUNDS, PATIENCE)
end

return measure
