-- Holds a random program on a group against the same program on one device.
--
-- If the current device is a group, as under MPI, that is the one to test, and its own `copy_below` holds. Otherwise the
-- rounds have groups of the current device, or of the devices that FUZZ_MEMBERS lists with commas between them.
local reference = require("spec.support.fuzz.reference")

local oracle = {}

-- With the second, a program has both arrays that are cut and arrays that are copied.
local COPY_BELOW = { 0, 16, 0 }

local function flatten(gpu, value, label, is_near, list)
  if gpu.is_array(value) then
    list[#list + 1] = { label = label, value = value.dtype .. " " .. table.concat(value.shape, " ") }
    value = value:totable()
  end
  if type(value) ~= "table" then
    list[#list + 1] = { label = label, value = value, is_near = is_near }
    return
  end
  for index, item in ipairs(value) do
    flatten(gpu, item, ("%s[%d]"):format(label, index), is_near, list)
  end
end

-- Lists all that the program shows.
local function run_on(gpu, device, source)
  local shown, current = {}, gpu.device()
  gpu.use(device)
  local ok, message = pcall(function()
    reference.load(source)(gpu, require("spec.support.fuzz.groups.pool"), function(value, is_near)
      flatten(gpu, value, "what line " .. debug.getinfo(2, "l").currentline .. " shows", is_near, shown)
    end)
    gpu.sync()
  end)
  pcall(gpu.sync)
  gpu.use(current)
  return ok and shown, message
end

local function agrees(expected, actual)
  if expected.is_near and type(expected.value) == "number" and type(actual) == "number" then
    return math.abs(actual - expected.value) <= 1e-11 * math.abs(expected.value)
  end
  return expected.value == actual
end

local function group_for(gpu, source, round)
  if gpu.device().backend == "group" then
    return round == 1 and gpu.device() or nil
  end
  local members = {}
  for id in (os.getenv("FUZZ_MEMBERS") or ""):gmatch("[^,]+") do
    members[#members + 1] = id
  end
  if members[1] then
    return round < 3 and gpu.group(members, { copy_below = COPY_BELOW[round] }) or nil
  end
  for member = 1, (tonumber(source:match("seed%((%d+)")) + round) % 4 + 1 do
    members[member] = gpu.device()
  end
  return gpu.group(members, { copy_below = COPY_BELOW[round] })
end

local latest = {}

local function expected_of(gpu, source)
  if latest.source ~= source then
    local single = gpu.device().backend == "group" and gpu.devices()[1] or gpu.device()
    local shown, message = run_on(gpu, os.getenv("FUZZ_REFERENCE") or single, source)
    latest = { source = source, shown = shown, message = message }
  end
  return latest.shown, latest.message
end

-- Only the reducer asks this, to keep its programs sound.
function oracle.run(source)
  return { undefined = not expected_of(require("gpu"), source) }
end

function oracle.check(gpu, source, round)
  local group = group_for(gpu, source, round)
  local expected, problem = expected_of(gpu, source)
  if not expected then
    return "unsound program", tostring(problem)
  elseif not group then
    return nil
  end
  local actual, message = run_on(gpu, group, source)
  local where = (" (%s)"):format(group.name)
  if not actual then
    return "needless error", tostring(message) .. where
  end
  for index, item in ipairs(expected) do
    local value = (actual[index] or {}).value
    if not agrees(item, value) then
      return "wrong value", ("%s is %s, not %s%s"):format(item.label, tostring(value), tostring(item.value), where)
    end
  end
  return #actual > #expected and "wrong value" or nil, "it shows too much" .. where
end

return oracle
