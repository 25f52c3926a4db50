-- Runs two stencils on one core, and on MPI ranks of one core each, in turns. The results must be the same.
--
--   tools/with-host lua5.4 bench/ranks.lua [RANKS [SIZE [STEPS]]]
--
--   MPIEXEC  the launcher, with its options; default mpiexec
--
-- The last row has so few elements that its time is what a step costs besides its work.
local system = require("bench.system")

local TURNS, TARGET = 5, 0.85

---@param index integer
---@param default integer
---@return integer
local function argument(index, default)
  return math.floor(assert(tonumber(arg[index] or default), "the ranks, the size and the steps must be numbers"))
end

local ranks, size, steps = argument(1, 2), argument(2, 4096), argument(3, 10)
local WORK = { { "edges", size, steps }, { "heat", size, steps }, { "heat", math.min(size, 64), 20 * steps } }

---@class bench.RankTime
---@field seconds number
---@field bytes number
---@field sum string

---@param count integer? of ranks, or none for one device and no group
---@param work (string|number)[]
---@param best bench.RankTime?
---@return bench.RankTime
local function take_turn(count, work, best)
  local launcher = count and ("%s -n %d "):format(os.getenv("MPIEXEC") or "mpiexec", count) or ""
  local command = "LUA_GPU_THREADS=1 LUA_GPU_DEVICE=" .. (count and "mpi " or "native ") .. launcher:gsub("%%", "%%%%")
  local output =
    system.run(command .. "%s bench/scripts/stencil_on_ranks.lua %s %s %s", system.lua, system.unpack(work))
  local seconds, bytes, sum = output:match("(%S+) (%S+) (%S+)")
  local time = { seconds = assert(tonumber(seconds)), bytes = assert(tonumber(bytes)), sum = sum }
  return best and best.seconds < time.seconds and best or time
end

print(("%-22s %10s %10s %8s %12s"):format("a step of", "one core", ranks .. " ranks", "ratio", "rank 1 sends"))
for _, work in ipairs(WORK) do
  local alone, together
  for _ = 1, size > 64 and TURNS or 1 do
    alone, together = take_turn(nil, work, alone), take_turn(ranks, work, together)
    assert(alone.sum == together.sum, ("the sums differ: %s and %s"):format(alone.sum, together.sum))
  end
  local ratio, label = alone.seconds / together.seconds, ("%s, %d x %d"):format(work[1], work[2], work[2])
  local verdict = work[1] ~= "edges" and "" or ratio >= TARGET * ranks and "  met" or "  missed"
  local times = ("%7.3f ms %7.3f ms"):format(1000 * alone.seconds, 1000 * together.seconds)
  print(("%-22s %s %8.2f %10d B%s"):format(label, times, ratio, together.bytes, verdict))
end
