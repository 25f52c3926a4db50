-- What the scripts of this folder share. They run on a group, and get a scratch folder, and then "all" for more checks.
local gpu = require("gpu")

local checks = { group = gpu.device(), plain = gpu.devices()[1], is_thorough = arg[2] == "all" }
local passed = 0

checks.rank, checks.size = checks.group.rank, checks.group.size
checks.has_ranks = os.getenv("LUA_GPU_DEVICE") == "mpi"
assert(checks.group.backend == "group")

local function text_of(value)
  if type(value) ~= "table" then
    return type(value) == "number" and ("%.17g"):format(value) or tostring(value)
  end
  local texts = {}
  for index, item in ipairs(value) do
    texts[index] = text_of(item)
  end
  return "{" .. table.concat(texts, ", ") .. "}"
end

function checks.same(expected, got)
  if text_of(expected) ~= text_of(got) then
    error(("expected %.300s, got %.300s"):format(text_of(expected), text_of(got)), 2)
  end
  passed = passed + 1
end

function checks.holds(condition, detail)
  if not condition then
    error("this does not hold: " .. text_of(detail), 2)
  end
  passed = passed + 1
end

-- The error must have the words, and start with a line of `action`, or else of `blamed`.
function checks.raises(words, action, blamed)
  local ok, message = pcall(action)
  local source = debug.getinfo(blamed or action, "S")
  local file, line = tostring(message):match("^(.-):(%d+): ")
  local is_placed = file == source.short_src and line + 0 >= source.linedefined and line + 0 <= source.lastlinedefined
  if ok or not is_placed or not message:find(words, 1, true) then
    error(("expected an error with '%s' at its line, got %s"):format(words, ok and "none" or tostring(message)), 2)
  end
  passed = passed + 1
  return message
end

-- A path in the scratch folder, and one that is this rank's alone.
function checks.path(name)
  return arg[1] .. "/" .. name, ("%s/%d-%s"):format(arg[1], checks.rank, name)
end

function checks.read(path)
  local file = assert(io.open(path, "rb"))
  local bytes = file:read("*a")
  file:close()
  return bytes
end

-- Nested tables with the numbers from 1 up.
function checks.counting(shape)
  local count = 0
  local function fill(dimension)
    local list = {}
    for index = 1, shape[dimension] do
      count = count + (dimension == #shape and 1 or 0)
      list[index] = dimension == #shape and count or fill(dimension + 1)
    end
    return list
  end
  return fill(1)
end

function checks.finish()
  print("passed " .. passed)
end

return checks
