-- Holds a random program on a group against the same program on one device.
--
-- If the current device is a group, as under MPI, that is the one to test. Otherwise the program runs on groups of 1 to
-- 4 members, which are the current device and any like it, in turn.
local reference = require("spec.support.fuzz.reference")

local oracle = {}

-- By round. With the second, a program has both arrays that are cut and arrays that are copied.
local COPY_BELOW = { 0, 16 }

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

local function groups_for(gpu, round)
  local current, devices, members, groups = gpu.device(), {}, {}, {}
  if current.backend == "group" or not COPY_BELOW[round] then
    return { round == 1 and current or nil }
  end
  for _, device in ipairs(gpu.devices()) do
    devices[#devices + 1] = device.backend == current.backend and device.name == current.name and device or nil
  end
  for size = 1, 4 do
    members[size] = devices[(size - 1) % #devices + 1]
    groups[size] = gpu.group(members, { copy_below = COPY_BELOW[round] })
  end
  return groups
end

local latest = {}

local function expected_of(gpu, source)
  if latest.source ~= source then
    local single = gpu.device().backend == "group" and gpu.devices()[1] or gpu.device()
    local shown, message = run_on(gpu, single, source)
    latest = { source = source, shown = shown, message = message }
  end
  return latest.shown, latest.message
end

-- Only the reducer asks this, to keep its programs sound.
function oracle.run(source)
  return { undefined = not expected_of(require("gpu"), source) }
end

local function check_on(gpu, group, source, expected)
  local actual, message = run_on(gpu, group, source)
  if not actual then
    return "needless error", tostring(message)
  end
  for index, item in ipairs(expected) do
    local value = (actual[index] or {}).value
    if not agrees(item, value) then
      return "wrong value", ("%s is %s, not %s"):format(item.label, tostring(value), tostring(item.value))
    end
  end
  return #actual > #expected and "wrong value" or nil, "it shows too much"
end

function oracle.check(gpu, source, round)
  local expected, problem = expected_of(gpu, source)
  if not expected then
    return "unsound program", tostring(problem)
  end
  for _, group in ipairs(groups_for(gpu, round)) do
    local fault, detail = check_on(gpu, group, source, expected)
    if fault then
      return fault, ("%s (on %s)"):format(detail, group.name)
    end
  end
end

return oracle
