-- What NVIDIA's compiler makes of the benchmarks' kernels. It takes a CUDA device, real or emulated.
local child = require("spec.support.child")
local files = require("spec.support.files")
local native = require("bench.native")

local code = {}

code.architectures = { 75, 90, 120 }

---@class bench.Code
---@field ptx string
---@field registers integer
---@field stack integer Bytes of stack frame.
---@field spills integer Bytes stored to, and loaded from, it for want of registers.
---@field compiler string NVRTC's version.

---The rows that have a hand-written twin.
---@return string[]
function code.rows()
  local rows = {}
  for index, path in ipairs(files.list("bench/kernels", "*.cu")) do
    rows[index] = path:match("([^/]+)%.cu$")
  end
  return rows
end

---Runs a row on this host. Its small sizes give the kernels of small launches.
---@param row string
---@return string[] sources Of the kernels that its launches generated.
function code.generated(row)
  return files.with_folder(function(folder)
    local env = { BENCH_SIZE = "small", LUA_GPU_DEVICE = "cuda", LUA_GPU_DUMP = folder, LUA_GPU_CACHE = "off" }
    env.LUA_GPU_SCHEDULE = false
    child.output(child.script("bench/run.lua", { arguments = { row }, env = env }))
    local sources = {}
    for _, path in ipairs(files.list(folder)) do
      local source = files.read(path)
      sources[#sources + 1] = source:find("} lua_inputs;", 1, true) and source or nil
    end
    assert(#sources > 0, row .. " generated no kernel")
    return sources
  end)
end

---@param report string
---@param pattern string
---@return integer
local function total(report, pattern)
  local sum = 0
  for number in report:gmatch(pattern) do
    sum = sum + number
  end
  return math.floor(sum)
end

---@param source string
---@param architecture integer
---@param entry? string Not needed if there is only one.
---@return bench.Code
function code.inspect(source, architecture, entry)
  local ptx, report, compiler = native.inspect(source, architecture)
  local registers = report:match(("entry function '%s'.-Used (%%d+) registers"):format(entry or "[%w_]+"))
  assert(registers and report:find("bytes stack frame"), "the assembler's report is not understood:\n" .. report)
  return {
    ptx = ptx,
    registers = math.floor(registers + 0),
    stack = total(report, "(%d+) bytes stack frame"),
    spills = total(report, "(%d+) bytes spill"),
    compiler = compiler,
  }
end

---@param row string
---@param architecture integer
---@return bench.Code
function code.twin(row, architecture)
  return code.inspect(files.read(("bench/kernels/%s.cu"):format(row)), architecture, "scalar")
end

return code
