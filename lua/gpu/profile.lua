-- gpu.profile and gpu.bench.
local blame = require("gpu.blame")
local core = require("gpu.core")

-- Profiles pass over this folder's lines, to the user's.
core.locate_library()

local profile = {}

local DEFAULT_RUNS = 10

-- The C side of each report, which has its trace.
local recordings = setmetatable({}, { __mode = "k" })

---@class gpu.Report
local Report = {}
local report_metatable = { __index = Report, __name = "gpu.report" }

-- Most functions here are not `blame.public`, since the script's function may yield. Level 3 is their caller.
local function check_no_more(form, ...)
  for index = 1, select("#", ...) do
    if select(index, ...) ~= nil then
      error("too many arguments for " .. form, 3)
    end
  end
end

local function recording_of(report)
  return recordings[report] or error("expected a report, got a " .. type(report), 3)
end

---Writes a Chrome trace.
---@param path string
function Report:save(path, ...)
  check_no_more("report:save(path)", ...)
  local ok, message = pcall(core.profile_save, recording_of(self), path)
  if not ok then
    error(message, 2)
  end
end

function report_metatable.__tostring(report)
  local text = core.profile_text(recording_of(report))
  if not report.runs then
    return text
  end
  local time = core.time_text
  return ("median %s, min %s, max %s, of %d run%s\n\nOne more run, profiled:\n%s"):format(
    time(report.median),
    time(report.min),
    time(report.max),
    report.runs,
    report.runs == 1 and "" or "s",
    text
  )
end

local function check_callable(fn, caller)
  local metatable = getmetatable(fn)
  if type(fn) ~= "function" and not (type(metatable) == "table" and metatable.__call) then
    error(("gpu.%s needs a function, got a %s"):format(caller, type(fn)), 3)
  end
end

-- Through pcall, so that an error of the driver's does not get a position in this file.
local function sync()
  local ok, message = pcall(core.sync)
  if not ok then
    error(message, 0)
  end
end

local function force(...)
  for i = 1, select("#", ...) do
    local result = select(i, ...)
    if core.is_array(result) then
      result:eval()
    end
  end
end

local function run_to_end(fn)
  force(fn())
  sync()
end

local function record(fn)
  local recording = core.profile_start()
  local ok, message = pcall(run_to_end, fn)
  local report = core.profile_finish(recording)
  if not ok then
    error(message, 0)
  end
  recordings[report] = recording
  return setmetatable(report, report_metatable)
end

---Runs `fn`, waits for the devices, and tells where the time went.
---@param fn function
---@return gpu.Report
function profile.profile(fn, ...)
  check_no_more("gpu.profile(fn)", ...)
  check_callable(fn, "profile")
  sync()
  return record(fn)
end

local function read_runs(options)
  if options ~= nil and type(options) ~= "table" then
    error("the options of gpu.bench must be a table, got a " .. type(options), 3)
  end
  for name in pairs(options or {}) do
    if name ~= "runs" then
      error(("unknown option '%s' for gpu.bench"):format(blame.describe(name)), 3)
    end
  end
  local runs = options and options.runs
  if runs == nil then
    return DEFAULT_RUNS
  elseif type(runs) ~= "number" or not (runs >= 1 and runs < 2 ^ 31) or runs % 1 ~= 0 then
    error("the option 'runs' must be a whole number from 1 up, got " .. blame.describe(runs), 3)
  end
  return math.floor(runs)
end

---Runs `fn` once to warm up, then `runs` times by the clock, and then once in a profile.
---@param fn function
---@param options? {runs?: integer}
---@return gpu.Benchmark
function profile.bench(fn, options, ...)
  check_no_more("gpu.bench(fn [, options])", ...)
  check_callable(fn, "bench")
  local runs, times = read_runs(options), {}
  run_to_end(fn)
  -- Events add to the cost of each launch, so these runs have none.
  for run = 1, runs do
    local start = core.clock()
    run_to_end(fn)
    times[run] = core.clock() - start
  end
  table.sort(times)
  local result = record(fn) --[[@as gpu.Benchmark]]
  result.runs, result.min, result.max = runs, times[1], times[runs]
  result.median = (times[math.floor((runs + 1) / 2)] + times[math.floor(runs / 2) + 1]) / 2
  return result
end

return profile
