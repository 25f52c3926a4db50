-- Holds calls on a group against the same calls on one device. A spec runs this in a child process, or on each rank.
local gpu = require("gpu")
local unpack = table.unpack or unpack

-- Some builds of LuaJIT crash in a compiled loop over `pairs`.
if jit then
  jit.off(true, true)
end

local algorithms = {}

local group, single, failures, count

-- `which` is "mpi", or a number of members.
function algorithms.open(which, copy_below)
  single, failures, count = gpu.device(), 0, 0
  local devices = {}
  for member = 1, tonumber(which) or 0 do
    devices[member] = single
  end
  group = gpu.group(which == "mpi" and which or devices, { copy_below = copy_below or 0 })
  return group
end

function algorithms.single()
  return single
end

-- The same numbers on each call, with no pattern. Those of an integer dtype repeat, and so tie.
function algorithms.sample(shape, dtype, seed)
  local list, size, state = {}, 1, 12345 + 977 * (seed or 0)
  for _, length in ipairs(shape) do
    size = size * length
  end
  for at = 1, size do
    state = state * 16807 % 2147483647
    if dtype == "bool" then
      list[at] = state % 3 == 0
    else
      list[at] = (dtype or "float"):find("float") and state % 2001 / 1000 - 1 or state % 7
    end
  end
  return gpu.array(list, dtype):reshape(shape)
end

local function plain(value)
  if gpu.is_array(value) then
    local elements = value.count > 0 and value:reshape(-1):totable() or {}
    return { dtype = value.dtype, shape = table.concat(value.shape, " "), elements = elements }
  elseif type(value) ~= "table" then
    return value
  end
  local copy = {}
  for _, key in ipairs({ 1, 2, 3, 4, 5, 6, 7, 8, "converged" }) do
    copy[key] = plain(value[key])
  end
  return copy
end

local function difference(got, wanted, tolerance)
  if type(got) == "table" and type(wanted) == "table" then
    for key in pairs(got) do
      if wanted[key] == nil then
        return ("[%s] is one too many"):format(key)
      end
    end
    for key, value in pairs(wanted) do
      local found = difference(got[key], value, wanted.dtype == "float32" and math.max(tolerance, 2e-5) or tolerance)
      if found then
        return ("[%s]%s"):format(key, found)
      end
    end
    return nil
  elseif type(got) == "number" and type(wanted) == "number" then
    local is_near = math.abs(wanted) < math.huge and math.abs(got - wanted) <= tolerance * (1 + math.abs(wanted))
    local is_same_kind = not math.type or math.type(got) == math.type(wanted)
    if is_same_kind and (got == wanted or is_near or got ~= got and wanted ~= wanted) then
      return nil
    end
  elseif got == wanted then
    return nil
  end
  return (" is %s, and on one device %s"):format(tostring(got), tostring(wanted))
end

local function outcome(device, make, call)
  gpu.use(device)
  local operands = { make() }
  local before = gpu.stats().bytes_sent or 0
  local results = { pcall(call, unpack(operands)) }
  local sent = (gpu.stats().bytes_sent or 0) - before
  local ok, found = pcall(plain, results)
  gpu.use(single)
  return ok and found or { false, found }, sent
end

-- `make` gives the operands of `call`. The options are `sends`, the most bytes that the members may send on the way,
-- `tolerance`, and `fails` if the call is a wrong one.
function algorithms.check(name, make, call, options)
  options, count = options or {}, count + 1
  local wanted = outcome(single, make, call)
  local got, sent = outcome(group, make, call)
  local found = not got[1] and wanted[1] and " fails: " .. tostring(got[2])
    or wanted[1] == (options.fails or false) and " is unexpected on one device: " .. tostring(wanted[2])
    or difference(got, wanted, options.tolerance or 1e-11)
    or sent > (options.sends or math.huge) and (" sends %d bytes, of %d at most"):format(sent, options.sends)
  if found then
    failures = failures + 1
    print(name .. found)
  end
end

function algorithms.finish()
  print(failures == 0 and count > 0 and "all agree" or ("%d of %d differ"):format(failures, count))
end

return algorithms
