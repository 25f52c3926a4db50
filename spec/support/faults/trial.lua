-- Runs one script in a state of its own while some calls fail, and then again. Gives the name of the first call that
-- failed, if the script got that far.
local call, number, kind, first, last, folder = ...
local script = require("spec.support.faults.scripts")[tonumber(number)]

-- LuaJIT's own handling of a lack of memory is not on trial: its compiler's, or its loader's, which leaks a file.
if jit then
  jit.off()
  local read = require("spec.support.files").read
  rawget(package, "loaders")[2] = function(name)
    local path = package.searchpath(name, package.path)
    return path and assert(load(read(path), "@" .. path))
  end
end

-- A new state of Lua 5.5 warns of a finalizer that it has no memory to call. The sweep sees if that leaks anything.
if warn then
  warn("@off")
end

local function run()
  return script.run(folder)
end

if not script.opens then
  require("gpu").empty(1):free()
end

local failed, ok, result = call(kind, tonumber(first), tonumber(last), run)
local function check(holds, complaint, ...)
  if not holds then
    error(("%s failed, and "):format(failed or "nothing") .. complaint:format(...), 0)
  end
end

-- Lua 5.4 calls a stack that cannot grow an overflow.
local function names_cause(message)
  for _, cause in ipairs({ "memory", "stack overflow", "OpenCL", "CUDA", "NVRTC", "cuBLAS", "NVIDIA" }) do
    if message:find(cause, 1, true) then
      return true
    end
  end
end

if ok then
  check(result == script.answer, "the answer was %s", tostring(result))
else
  check(failed and type(result) == "string" and names_cause(result), "the error was: %s", tostring(result))
end

-- Lua 5.1's `require` remembers that a module did not load.
for name, module in pairs(package.loaded) do
  if name:find("^gpu") and type(module) ~= "table" and type(module) ~= "function" then
    package.loaded[name] = nil
  end
end

-- The script may have been stopped between a kernel's failure and its report.
pcall(require("gpu").sync)
ok, result = pcall(run)
check(ok and result == script.answer, "the next run gave: %s", tostring(result))

for _ = 1, 3 do
  collectgarbage()
end
local live = require("gpu").stats().bytes_live
check(live == 0, "%d bytes of the device stayed live", live)
return failed
