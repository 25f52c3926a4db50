-- Busted loads this before any spec.
--
-- A spec with #schedules in its name is run by tools/test once under each schedule; the others run under the
-- device's own.
local busted = require("busted")
local files = require("spec.support.files")
local host = require("spec.support.host")

-- Loaded here, the module outlives busted's insulation of each file, so all specs share one device.
local gpu = require("gpu")

-- A run that is meant for one implementation proves nothing if the loader picked another.
local wanted_device = os.getenv("SPEC_DEVICE")
if wanted_device then
  local name = gpu.device().name
  assert(name:find(wanted_device, 1, true), ("the specs run on '%s', not on %s"):format(name, wanted_device))
end

local function live_bytes()
  host.collect()
  return gpu.stats().bytes_live
end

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

busted.after_each(function()
  if gpu.stats().bytes_live == leaked_earlier then
    return
  end
  local leaked = live_bytes() - leaked_earlier
  leaked_earlier = leaked_earlier + leaked
  assert(leaked <= 0, ("'%s' left %d bytes of device memory live"):format(spec_name, leaked))
end)
