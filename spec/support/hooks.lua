-- Busted loads this before any spec. It checks that no spec leaks, and records progress and costs for tools/test.
local busted = require("busted")
local files = require("spec.support.files")
local host = require("spec.support.host")

-- Loaded here, the module outlives busted's insulation of each file, so all specs share one device.
local gpu = require("gpu")
local core = require("gpu.core")

-- Lua 5.4 would give each run other random numbers.
gpu.seed(0)

-- A run that is meant for one implementation proves nothing if the loader picked another.
local wanted_device = os.getenv("SPEC_DEVICE")
if wanted_device then
  local name = gpu.device().name
  assert(name:find(wanted_device, 1, true), ("the specs run on '%s', not on %s"):format(name, wanted_device))
end

-- Busted's --tags takes a spec with any of them, and tools/test uses it for the schedule. These narrow that further.
local wanted_tags = os.getenv("SPEC_TAGS") or ""
local open_describes = {}
local mode_at_start = core.groups.set_mode("off")
core.groups.set_mode(mode_at_start)
busted.subscribe({ "describe", "start" }, function(element)
  table.insert(open_describes, element.name)
  return nil, true
end)
busted.subscribe({ "describe", "end" }, function()
  table.remove(open_describes)
  -- Once there is a group, every call goes by way of its rules. The specs that follow are about scripts that make none.
  if #open_describes == 0 then
    core.groups.set_mode(mode_at_start)
  end
  return nil, true
end)
busted.subscribe({ "register", "it" }, function(name)
  local full_name = table.concat(open_describes, " ") .. " " .. name
  for tag in wanted_tags:gmatch("[^,]+") do
    if full_name:find("#" .. tag, 1, true) then
      return nil, true
    end
  end
  return nil, wanted_tags == ""
end, { priority = 1 })

-- Measured against the start of the spec, so that one leak fails one spec and not all that follow it.
local leaked_earlier = 0

-- A crash or a hang leaves no report, so tools/test reads the spec's name from this file.
local progress_path = os.getenv("SPEC_PROGRESS")

local spec_name
busted.subscribe({ "test", "start" }, function(element)
  spec_name = element.name
  if progress_path then
    files.write(progress_path, spec_name)
  end
  return nil, true
end)

local ledger_path = os.getenv("SPEC_LEDGER")
if ledger_path then
  local function record(...)
    local file = assert(io.open(ledger_path, "a"))
    file:write(table.concat({ ... }, "\t"), "\n")
    file:close()
    return nil, true
  end
  local function full_name(element)
    return table.concat(open_describes, " ") .. " " .. (element.name or element.descriptor)
  end
  busted.subscribe({ "test", "start" }, function(element)
    return record("started", os.time(), full_name(element))
  end)
  busted.subscribe({ "test", "end" }, function(element, _, status)
    return record(status == "success" and "passed" or "ended", full_name(element))
  end)
  for _, channel in ipairs({ "failure", "error" }) do
    busted.subscribe({ channel }, function(element, _, message)
      return record("failed", full_name(element), (tostring(message):gsub("%s+", " ")))
    end, { priority = 1 })
  end
end

-- In hundredths of a second: this process's threads, and the children that it has waited for.
local function processor_ticks()
  local fields = files.read("/proc/self/stat"):match(".*%) (.*)")
  local user, system, children_user, children_system = fields:match(("%S+ "):rep(11) .. ("(%d+) "):rep(4))
  return user + system + children_user + children_system
end

local costs_path = os.getenv("SPEC_COSTS")
if costs_path then
  local ticks = processor_ticks()
  busted.subscribe({ "test", "end" }, function(element)
    local now, file = processor_ticks(), assert(io.open(costs_path, "a"))
    local fields = { ("%.2f"):format((now - ticks) / 100), os.getenv("SPEC_RUN") or "", element.trace.short_src }
    file:write(table.concat(fields, "\t"), "\t", element.name, "\n")
    file:close()
    ticks = now
    return nil, true
  end)
end

busted.after_each(function()
  host.collect(function()
    return gpu.stats().bytes_live <= leaked_earlier
  end)
  local leaked = gpu.stats().bytes_live - leaked_earlier
  leaked_earlier = leaked_earlier + leaked
  assert(leaked <= 0, ("'%s' left %d bytes of device memory live"):format(spec_name, leaked))
end)
