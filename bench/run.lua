-- The benchmark: it runs all rows, or the groups and rows that are named. docs/performance.md has the method.
--
--   bench/run.lua [--list] [NAME...]
--
--   HOSTS        default "lua5.4 luajit"
--   PEERS        keys of bench/runner/lineup.lua, or "none"; default all that suit the device
--   DTYPES       default all
--   FAST         if set, every contender may use fast math
--   ROUNDS       how many turns each contender of a workload gets
--   BENCH_SIZE   "small" only checks the results
--   REPORT       a folder for the tables, the charts and the times
--
-- A failure or a wrong result of lua-gpu's makes the status 1. A missed target does not, since it may be the machine's.
local catalogue = require("bench.runner.catalogue")
local system = require("bench.system")

local is_listing = arg[1] == "--list"
local entries = catalogue.choose({ system.unpack(arg, is_listing and 2 or 1) })
if is_listing then
  for _, entry in ipairs(entries) do
    print(entry.id)
  end
  return
end

local devices = require("bench.devices")
local gpu = require("gpu")
local lineup = require("bench.runner.lineup")
local race = require("bench.runner.race")
local setting = require("bench.setting")
local summary = require("bench.runner.summary")

-- What was measured is kept if the run is stopped.
io.stdout:setvbuf("line")

---@class bench.Results
---@field device string
---@field outcomes bench.Outcome[] Of the workloads.
---@field verdicts bench.Verdict[] Of the runtime's rows.
---@field failures string[] lua-gpu's.
---@field omissions string[] Why a peer was left out.
local results = { device = devices.label(setting.device), outcomes = {}, verdicts = {}, failures = {}, omissions = {} }

print(("== %s: %s"):format(results.device, devices.versions(setting.device)))
print(
  setting.is_small and "Small sizes: results are checked, and the times mean nothing."
    or "Median time, its range, and its ratio to the first line's."
)

-- Data is made and results are compared on the CPU, which leaves a GPU's memory to the contenders.
gpu.use("native")
for _, entry in ipairs(entries) do
  local ok, problem = pcall(entry.group == "runtime" and race.run_script or race.run_workload, entry, results)
  if not ok then
    race.note(results.failures, ("FAILED: %s: %s"):format(entry.id, problem))
    race.stop(lineup.everyone)
  end
end
race.stop(lineup.everyone)

summary.write(results, os.getenv("REPORT"))
os.exit(#results.failures == 0 and 0 or 1, true)
