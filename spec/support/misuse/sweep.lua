-- Puts wrong values in each place of each call in calls.lua, the fields of its tables included.
local calls = require("spec.support.misuse.calls")
local gpu = require("gpu")
local objects = require("spec.support.misuse.objects")

local unpack = table.unpack or unpack

local function contains_itself()
  local list = {}
  list[1] = list
  return list
end

-- What a value is wrong in place of: `any` value, a `number`, a `whole` number, one of several `objects` of a device,
-- or nothing for certain. It is `value`, or what `make` gives, or else the object of its name.
-- stylua: ignore
local VALUES = {
  { "a coroutine", "any", value = coroutine.create(function() end) },
  { "a file", "any", value = io.stdout },
  { "freed_array", "any" }, { "freed_view", "any" }, { "freed_buffer", "any" }, { "freed_sparse", "any" },
  { "a numeral", "number", value = "1" },
  { "NaN", "whole", value = 0 / 0 }, { "infinity", "whole", value = math.huge }, { "a half", "whole", value = 0.5 },
  { "foreign_array", "objects" }, { "foreign_pending", "objects" }, { "foreign_sparse", "objects" },
  { "foreign_buffer", "objects" },

  { "nil", make = function() end }, { "true", value = true }, { "false", value = false },
  { "0", value = 0 }, { "-1", value = -1 }, { "-2^63", value = -2 ^ 63 }, { "-1e300", "whole", value = -1e300 },
  { "2^32 + 1", value = 2 ^ 32 + 1, is_huge = true }, { "2^53", value = 2 ^ 53, is_huge = true },
  { "the largest integer", value = rawget(math, "maxinteger") or 2 ^ 63 }, { "1e300", "whole", value = 1e300 },
  { "no text", value = "" }, { "a zero byte", value = "float32\0" }, { "formats", value = ("%s%n"):rep(3000) },
  { "an empty table", make = function() return {} end }, { "a table in itself", make = contains_itself },
  { "a list with a hole", make = function() return { [2] = 1 } end },
  { "a function that raises", value = function() error("wrong") end }, { "a C function", value = os.clock },
  { "vector" }, { "matrix" }, { "indices" }, { "booleans" }, { "empty_array" }, { "pending" },
  { "empty_rows", is_huge = true }, { "huge_pending", is_huge = true },
  { "device" }, { "foreign_device" }, { "buffer" }, { "sparse" }, { "kernel" }, { "cfunction" }, { "report" },
}

local function is_among(name, patterns)
  for pattern in patterns:gmatch("%S+") do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

-- Calls that answer any question, hand on any value, or do nothing for an object that is gone.
local LENIENT = "is_array gpu.constant :free$ __close __gc __tostring __index"

-- Its arrays are read by the host, from wherever they are.
local MIXES_DEVICES = "gpu.sparse"

local ONLY_IN_KERNELS = "_id$ _size$ gpu.shared gpu.barrier gpu.block_ __l[te]$ __call"

-- Huge work that needs no memory is right, and would not end.
local ENDLESS = [[gpu.each :launch :sum :prod :min$ :max$ :mean :var :std :norm :argm :any :all :dot :reduce
  :histogram :logsumexp]]

local function pack(...)
  return { count = select("#", ...), ... }
end

-- The table and key of each place, in an order that is the same every time.
local function list_places(holder, keys, prefix, places)
  for _, key in ipairs(keys) do
    places[#places + 1] = { holder = holder, key = key, name = prefix .. key }
    local value, inner = holder[key], {}
    if type(value) == "table" and not getmetatable(value) then
      for inner_key in pairs(value) do
        inner[#inner + 1] = inner_key
      end
      table.sort(inner)
      list_places(value, inner, prefix .. key .. ".", places)
    end
  end
  return places
end

local function prepare(name, new)
  local arguments, keys = pack(calls[name](new)), {}
  local callee = table.remove(arguments, 1)
  arguments.count = arguments.count - 1
  for key = 1, arguments.count do
    keys[key] = key
  end
  return callee, arguments, list_places(arguments, keys, "argument ", {})
end

local function has_memory(value)
  local metatable = type(value) == "userdata" and getmetatable(value)
  return metatable and is_among(metatable.__name, "array buffer sparse")
end

local function is_certainly_wrong(name, wrong_for, places, place)
  local right, objects_count = place.holder[place.key], 0
  for _, other in ipairs(places) do
    objects_count = objects_count + (has_memory(other.holder[other.key]) and 1 or 0)
  end
  return wrong_for == "any"
    or wrong_for == "number" and type(right) == "number"
    or wrong_for == "whole" and type(right) == "number" and right % 1 == 0 and name ~= "device:limit"
    or wrong_for == "objects" and has_memory(right) and objects_count > 1 and name ~= MIXES_DEVICES
end

local function finish(callee, arguments)
  for _, result in ipairs({ callee(unpack(arguments, 1, arguments.count)) }) do
    if gpu.is_array(result) and result.count < 100 then
      result:tobytes()
    end
  end
  gpu.sync()
end

-- Not a message of ours, but one of Lua's about our code.
local function is_accident(message)
  return type(message) ~= "string"
    or message:find("^[^\n]*lua/gpu/[%w_]+%.lua:%d+:") and not message:find("only runs inside a kernel")
    or message:find("^[^\n]*bad argument")
    or message:find("internal error")
    or message:find("could not")
end

local function print_missing(new)
  local function expect(name)
    if not calls[name] then
      print(name .. " is not in calls/")
    end
  end
  for name in pairs(gpu) do
    expect("gpu." .. name)
  end
  for name in pairs(require("gpu.core").array_methods) do
    expect("array:" .. name)
  end
  for class in ("array buffer device sparse kernel program entry cfunction report job"):gmatch("%S+") do
    local metatable = getmetatable(new[class == "array" and "vector" or class])
    for _, methods in ipairs({ metatable, type(metatable.__index) == "table" and metatable.__index or nil }) do
      for name, value in pairs(methods) do
        if type(value) == "function" then
          expect(class .. ":" .. name)
        end
      end
    end
  end
end

-- Prints a line for each call that goes wrong, and then the number of calls. Unless `is_thorough`, it only makes those
-- that must be refused, which build few kernels.
return function(folder, pointer, is_thorough)
  local new, device, names, count = objects(folder, pointer), gpu.device(), {}, 0
  for name in pairs(calls) do
    names[#names + 1] = name
  end
  table.sort(names)
  print_missing(new)

  local function attempt(callee, arguments)
    local ok, message = pcall(finish, callee, arguments)
    gpu.use(device)
    gpu.default_dtype("float32")
    for _, each in ipairs(gpu.devices()) do
      each:limit(2 ^ 26)
      pcall(each.sync, each)
    end
    return ok, message
  end
  attempt(gpu.sync, pack())

  local function try(name, position, wrong)
    local callee, arguments, places = prepare(name, new)
    local place = places[position]
    if wrong[1]:find("^foreign") and #gpu.devices() == 1 then
      return
    end
    local must_fail = is_certainly_wrong(name, wrong[2], places, place) and not is_among(name, LENIENT)
    if not (must_fail or is_thorough) or wrong.is_huge and is_among(name, ENDLESS) then
      return
    end
    if wrong.make then
      place.holder[place.key] = wrong.make()
    elseif wrong.value == nil then
      place.holder[place.key] = new[wrong[1]]
    else
      place.holder[place.key] = wrong.value
    end
    local ok, message = attempt(callee, arguments)
    if ok and must_fail or not ok and is_accident(message) then
      print(("%s with %s as %s: %s"):format(name, wrong[1], place.name, ok and "no error" or tostring(message)))
    end
    count = count + 1
  end

  for _, name in ipairs(names) do
    io.stderr:write(name, "\n") -- A crash leaves no other trace.
    local callee, arguments, places = prepare(name, new)
    if is_thorough then
      local ok, message = attempt(callee, arguments)
      if ok == is_among(name, ONLY_IN_KERNELS) then
        print(("the right call of %s: %s"):format(name, ok and "no error" or message))
      end
    end
    for position = 1, #places do
      for _, wrong in ipairs(VALUES) do
        try(name, position, wrong)
      end
    end
  end
  print(count)
end
