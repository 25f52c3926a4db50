---@meta _
-- Types of counters and profiles, for the Lua language server. Nothing loads this file.

---@class gpu.Core
local core = {}

---@class gpu.Stats
---@field launches integer
---@field compiles integer kernels built from source
---@field disk_hits integer kernels loaded from the disk cache
---@field bytes_uploaded integer
---@field bytes_downloaded integer
---@field bytes_sent integer by the members of a group in this process, to other members; 0 for any other device
---@field allocations integer asked of the driver
---@field reuses integer served by the pool
---@field collections integer full garbage collections that the module has run
---@field collector_steps integer short stretches of the collector's work that it has run
---@field bytes_live integer
---@field bytes_idle integer
---@field bytes_peak integer the most that was live and idle together

---@class gpu.KernelRow
---@field name string the option `name`, or else the file and line
---@field file string
---@field line integer 0 if unknown
---@field device? string an id
---@field calls integer
---@field time number seconds, in all
---@field bytes integer read plus written, in all
---@field bandwidth number in GB/s
---@field note? string why it is slower than it might be, and the option that changes that

---@class gpu.LineRow
---@field cost "translate"|"compile"|"upload"|"download"|"halos"|"gather"|"exchange"
---@field file string
---@field line integer 0 if unknown
---@field calls integer translations, builds or transfers
---@field time number seconds, in all
---@field bytes integer
---@field table? string the name of a captured table that the line uploads
---@field array? string the name of the array that the line gathers
---@field note? string why the line translated each of its functions

---Times are in seconds, and rows are sorted by time.
---@class gpu.Report
---@field translate number
---@field compile number
---@field upload number
---@field kernel number
---@field download number
---@field halos number
---@field gather number
---@field exchange number
---@field wall number
---@field kernels gpu.KernelRow[]
---@field lines gpu.LineRow[]

---@class gpu.Benchmark: gpu.Report
---@field median number
---@field min number
---@field max number
---@field runs integer

---The counters of the current device.
---@return gpu.Stats
function core.stats() end

---Monotonic wall-clock seconds.
---@return number
function core.clock() end

-- The rest is for lua/gpu/profile.lua, and is not public.

---Opens a profile.
---@return userdata recording
function core.profile_start() end

---Closes it, and gives the fields of its report.
---@param recording userdata
---@return table
function core.profile_finish(recording) end

---@param recording userdata
---@return string
function core.profile_text(recording) end

---@param recording userdata
---@param path string
function core.profile_save(recording, path) end

---@param seconds number
---@return string
function core.time_text(seconds) end

---How a group tells the open profiles what its members have sent each other.
core.exchanges = {}

---@return string? mark of this moment, if a profile is open
function core.exchanges.mark() end

---Records the time since the mark that nothing else has been charged with.
---@param mark string
---@param cost "halos"|"gather"|"exchange"
---@param array? string
---@param calls integer
---@param bytes integer
function core.exchanges.record(mark, cost, array, calls, bytes) end
