-- Prints the bytes that loading a table takes at their peak, on the host and on the device.
--
--   lua bench/scripts/load_memory.lua PATH
local gpu = require("gpu")
local system = require("bench.system")

---@param field string
---@return number
local function resident_bytes(field)
  return 1024 * assert(tonumber(system.read("/proc/self/status"):match(field .. ":%s*(%d+)")))
end

-- The driver's start is not the loader's.
gpu.frombytes("\0", 1, "uint8"):tobytes()

local before = resident_bytes("VmRSS")
gpu.load(arg[1])
gpu.sync()
print(resident_bytes("VmHWM") - before + (gpu.device().kind == "cpu" and 0 or gpu.stats().bytes_peak))
