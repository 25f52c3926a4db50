-- Runs one row. For a workload, every contender's result is checked, and then they are timed in turns.
local Process = require("bench.runner.process")
local catalogue = require("bench.runner.catalogue")
local gpu = require("gpu")
local lineup = require("bench.runner.lineup")
local measure = require("bench.measure")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")
local verify = require("bench.runner.verify")

local race = {}

---A workload in one dtype and case.
---@class bench.Trial: bench.Entry
---@field workload bench.Workload
---@field dtype string
---@field case? string
---@field size integer
---@field label string
---@field bytes? number That it must move, if that limits its speed.

---@class bench.Outcome
---@field row bench.Trial
---@field seconds table<string, number> The median for each contender's name.

local ROUNDS = tonumber(os.getenv("ROUNDS") or "") or 9
local PATIENCE = ROUNDS / 10

-- On a CPU, threads spin for a while after their work, which would slow the next contender. On a GPU, a wait takes a
-- tenth as long as the shortest rows, so a sample has several runs and waits for the last.
local PACE = setting.is_cpu and { turn = 0.045, pause = 0.02, runs = 1 } or { turn = 0.005, runs = 4 }

---@param list string[]
---@param message string
function race.note(list, message)
  print("  " .. message)
  table.insert(list, message)
end

---@param entrants bench.Entrant[]
function race.stop(entrants)
  for _, entrant in ipairs(entrants) do
    if entrant.process then
      entrant.process:stop()
      entrant.process = nil
    end
  end
end

---Takes an entrant out of this row. It starts afresh for the next, unless it is a peer that never started.
---@param entrant bench.Entrant
---@param row bench.Trial
---@param problem string
---@param results bench.Results
local function dismiss(entrant, row, problem, results)
  if entrant.role ~= "peer" or entrant == lineup.twin then
    race.note(results.failures, ("FAILED: %s in %s: %s"):format(entrant.name, row.label, problem))
  elseif entrant.version then
    race.note(results.omissions, ("NOT COMPARED with %s in %s: %s"):format(entrant.name, row.label, problem))
  else
    entrant.is_missing = true
    race.note(results.omissions, ("NOT COMPARED with %s, which does not start here"):format(entrant.name))
  end
  race.stop({ entrant })
end

---@param entrant bench.Entrant
---@param row bench.Trial
---@param folder string Its own.
---@return boolean takes_part
local function start(entrant, row, folder)
  local rows, program = entrant.rows or row.group, system.quote(folder .. "/server")
  local is_asked = system.has_word(rows, row.group) or row.group == "library" and system.has_word(rows, row.name)
  if not is_asked or entrant.is_missing or not (entrant.is_chosen or entrant == lineup.twin) then
    return false
  end
  local build = entrant.build and entrant.build(row, program)
  local command = build and ("%s && exec %s%s"):format(build, lineup.PINNED, program) or entrant.command
  if command then
    system.run("mkdir %s", folder)
    entrant.process = entrant.process or Process.start(command)
  end
  return command ~= nil
end

---@param folder string
---@param count integer
---@return gpu.Array[]
local function load_results(folder, count)
  local results = {}
  for index = 1, count do
    results[index] = gpu.load(("%s/result-%d.npy"):format(folder, index))
  end
  return results
end

---All build their kernels at once.
---@param row bench.Trial
---@param folder string
---@param results bench.Results
---@return bench.Entrant[] loaded, table<bench.Entrant, string> folders
local function load_all(row, folder, results)
  local asked, loaded, folders = {}, {}, {}
  for index, entrant in ipairs(lineup.everyone) do
    folders[entrant] = folder .. "/" .. index
    if start(entrant, row, folders[entrant]) then
      entrant.process:send("load", row.id, row.dtype, ("%d"):format(row.size), folder, folders[entrant])
      table.insert(asked, entrant)
    end
  end
  for _, entrant in ipairs(asked) do
    local answer = entrant.process:answer()
    entrant.version = entrant.process.version
    if answer == "ready" then
      table.insert(loaded, entrant)
    elseif answer ~= "absent" then
      dismiss(entrant, row, "it gave no result", results)
    end
  end
  return loaded, folders
end

---The reference is the twin's result, or else lua-gpu's once the workload has checked that.
---@param row bench.Trial
---@param folder string
---@param results bench.Results
---@return bench.Entrant[] right Those that hold the row's data and have given right results.
local function qualify(row, folder, results)
  gpu.default_dtype(row.dtype == "float64" and "float64" or "float32")
  gpu.seed(1)
  local inputs, outputs = row.workload.data(row.size, row.case)
  local bytes = 0
  for kind, arrays in pairs({ input = inputs, output = outputs }) do
    for index, array in ipairs(arrays) do
      gpu.save(("%s/%s-%d.npy"):format(folder, kind, index), array)
      bytes = bytes + array.count * (tonumber(array.dtype:match("%d+")) or 8) / 8
    end
  end
  row.bytes = row.workload.passes and row.workload.passes * bytes

  local loaded, folders = load_all(row, folder, results)
  local model = lineup.twin.process and lineup.twin or loaded[1]
  assert(model == lineup.twin or model and model.role == "ours" and row.workload.check, "there is no reference")
  local reference = load_results(folders[model], #outputs)
  if model ~= lineup.twin then
    row.workload.check(inputs, reference)
  end
  local check, right = verify.against(row, reference, outputs), {}
  for _, entrant in ipairs(loaded) do
    local ok, problem = pcall(function()
      check(load_results(folders[entrant], #outputs))
    end)
    if not ok then
      dismiss(entrant, row, tostring(problem), results)
    elseif entrant.is_chosen then
      table.insert(right, entrant)
    end
  end
  return right
end

---A turn's first sample wakes the threads and fills the caches, so it only counts if it is long.
---@param entrant bench.Entrant
---@param pause? number
---@return number seconds
local function take_turn(entrant, pause)
  local runs, samples, spent = setting.is_small and 1 or PACE.runs, {}, 0
  if pause and not setting.is_small then
    os.execute("sleep " .. pause)
  end
  repeat
    entrant.process:send("time", runs)
    local seconds = assert(tonumber(entrant.process:answer() or ""), entrant.name .. " failed while it was timed")
    samples[#samples + 1], spent = seconds / runs, spent + seconds
  until setting.is_small or spent >= (#samples == 1 and 4 or 1) * PACE.turn
  if #samples > 1 then
    table.remove(samples, 1)
  end
  return measure.median(samples)
end

---@param row bench.Trial
---@param results bench.Results
local function run_trial(row, results)
  local title = row.workload.title:gsub("%%d", ("%d"):format(row.size))
  report.heading(row.id, ("%s; %s"):format(title, row.case and row.dtype .. ", " .. row.case or row.dtype))
  local entrants = system.with_folder(function(folder)
    return qualify(row, folder, results)
  end)
  collectgarbage()
  gpu.device():trim()

  local contenders, seconds = {}, {}
  for index, entrant in ipairs(entrants) do
    contenders[index] = {
      name = entrant.name,
      bytes = row.bytes,
      may_trail = entrant.role == "peer" and entrant ~= lineup.twin,
      run = function()
        return take_turn(entrant, PACE.pause and (row.workload.pause or PACE.pause))
      end,
    }
  end
  measure.in_turns(contenders, ROUNDS, PATIENCE)
  report.times(contenders)
  for _, contender in ipairs(contenders) do
    seconds[contender.name] = math.min(contender.median, seconds[contender.name] or math.huge)
  end
  table.insert(results.outcomes, { row = row, seconds = seconds })

  for _, entrant in ipairs(lineup.everyone) do
    if entrant.build then
      race.stop({ entrant })
    elseif entrant.process and seconds[entrant.name] then
      entrant.process:send("drop")
      assert(entrant.process:answer(), entrant.name .. " failed to drop its data")
    end
  end
end

---Runs each of its dtypes with its first case, and its other cases in its first dtype.
---@param entry bench.Entry
---@param results bench.Results
function race.run_workload(entry, results)
  local workload = catalogue.workload(entry.id)
  local dtypes, cases, wanted = workload.dtypes or { "float32" }, workload.cases or {}, system.words("DTYPES")
  for number = 1, #dtypes + math.max(0, #cases - 1) do
    local dtype, case = dtypes[number] or dtypes[1], cases[math.max(1, number - #dtypes + 1)]
    local label = ("`%s`%s%s"):format(entry.name, #dtypes > 1 and " " .. dtype or "", case and ", " .. case or "")
    local row = { id = entry.id, group = entry.group, name = entry.name, workload = workload, label = label }
    row.dtype, row.case, row.size = dtype, case, math.floor(setting.size(workload.sizes))
    local is_wanted = not wanted or system.has_word(table.concat(wanted, " "), dtype)
    if is_wanted and (dtype ~= "float64" or setting.device.float64) then
      run_trial(row, results)
    end
  end
end

---A row of the runtime does its own timing, in a process for each host. Its targets are read from what it prints.
---@param entry bench.Entry
---@param results bench.Results
function race.run_script(entry, results)
  local verdicts = {}
  for _, entrant in ipairs(lineup.everyone) do
    if entrant.lua and entrant.is_chosen then
      local ok, output = system.try(("%s -e 'require(\"bench.rows.%s\")()'"):format(entrant.lua, entry.name))
      io.write((output:gsub("\n" .. entry.name .. ":", ("\n%s: on %s,"):format(entry.id, entrant.name))))
      if not ok then
        race.note(results.failures, ("FAILED: %s in `%s`"):format(entrant.name, entry.name))
      end
      for _, target in ipairs(report.read_targets(output)) do
        if not verdicts[target.wanted] then
          verdicts[target.wanted] = { wanted = ("`%s`: %s"):format(entry.name, target.wanted), figures = {} }
          table.insert(results.verdicts, verdicts[target.wanted])
        end
        verdicts[target.wanted].figures[entrant.name] = target
      end
    end
  end
end

return race
