-- What short scripts take, each in a new process. PoCL, Numba and Taichi take part if PEERS has them.
local gpu = require("gpu")
local lineup = require("bench.runner.lineup")
local measure = require("bench.measure")
local report = require("bench.report")
local setting = require("bench.setting")
local system = require("bench.system")

local ONE_LINER = 'print(require("gpu").run_on_gpu({{1, 2}, {3, 4}}, function(v) return v * v end)[2][2])'

local LAUNCHES = [[
  local gpu = require("gpu")
  local x, count, result, started = gpu.ones(64, "float32"), %d, nil, 0
  for launch = 0, count do
    local a, b = launch + 0.5, 0.25
    result = gpu.run_on_gpu(x, function(v) return a * v + b end):totable()
    started = launch == 0 and gpu.clock() or started
  end
  print(result[64], (gpu.clock() - started) / count)]]

---@class bench.Start
---@field title string
---@field arguments string Of the interpreter.
---@field share_of_pocl number The most that the native device may take.
---@field is_cold? boolean
---@field times_itself? boolean It prints its seconds after a tab.
---@field has_peers? boolean

---@type bench.Start[]
local STARTS = {
  {
    title = "a short script from empty caches",
    arguments = "bench/scripts/short_script.lua",
    share_of_pocl = 1 / 5,
    is_cold = true,
  },
  {
    title = "a launch of 64 elements and reading its result",
    arguments = "-e " .. system.quote(LAUNCHES:format(setting.size({ small = 3, medium = 3000 }))),
    share_of_pocl = 1 / 5,
    times_itself = true,
  },
  {
    title = "a whole one-liner",
    arguments = "-e " .. system.quote(ONE_LINER),
    share_of_pocl = 1 / 3,
    has_peers = true,
  },
}

---@param start bench.Start
---@return {name: string, command: string, share: number?}[]
local function commands_for(start)
  local ours = system.lua .. " " .. start.arguments
  local commands = { { name = "lua-gpu", command = ours } }
  if lineup.is_chosen("pocl") and setting.device.backend == "native" then
    table.insert(
      commands,
      { name = "PoCL", command = "env LUA_GPU_DEVICE=opencl " .. ours, share = start.share_of_pocl }
    )
  end
  for _, name in ipairs(start.has_peers and { "Numba", "Taichi" } or {}) do
    local key = name:lower()
    if lineup.is_chosen(key) and system.try(("%s -c 'import %s' 2>&1"):format(lineup.python, key)) then
      table.insert(
        commands,
        { name = name, command = lineup.python .. " bench/scripts/square.py " .. key, share = 0.1 }
      )
    end
  end
  return commands
end

---@param start bench.Start
---@param folder string For the caches.
local function compare(start, folder)
  local commands, contenders, answers = commands_for(start), {}, {}
  local caches = ("LUA_GPU_CACHE=@/ours POCL_CACHE_DIR=@/pocl NUMBA_CACHE_DIR=@/numba "):gsub("@", function()
    return system.quote(folder)
  end)
  for index, entry in ipairs(commands) do
    contenders[index] = {
      name = entry.name,
      run = function()
        if start.is_cold then
          system.run("rm -rf %s/ours %s/pocl", folder, folder)
        end
        local started = gpu.clock()
        local ok, output = system.try(caches .. entry.command)
        local seconds = gpu.clock() - started
        answers[index] = assert(ok, entry.command) and output:match("([^\t\n]*)[^\n]*\n$")
        return start.times_itself and tonumber(output:match("\t(%S+)")) or seconds
      end,
      check = function()
        local is_same = answers[index] == answers[1] or (tonumber(answers[index]) or 0) == tonumber(answers[1])
        assert(is_same, entry.name .. " gives another result")
      end,
    }
  end
  measure.race(contenders, 11)
  report.heading("startup", start.title)
  report.times(contenders)
  for index = 2, #commands do
    local share, most = contenders[1].median / contenders[index].median, commands[index].share
    local wanted = ("%s in at most %.2f of %s's time"):format(start.title, most, commands[index].name)
    report.timed_target(wanted, ("%.3f, at %s"):format(share, report.duration(contenders[1].median)), share <= most)
  end
end

---@type bench.Row
return function()
  for _, start in ipairs(STARTS) do
    -- A dozen kernels from empty caches are too dear for a run that only checks results.
    if not (start.is_cold and setting.is_small) then
      system.with_folder(function(folder)
        compare(start, folder)
      end)
    end
  end
end
