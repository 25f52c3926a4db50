-- Makes the right call of every public function and method with tracked arguments. Each must give the slopes that
-- central differences find, which are 0 if its results are rightly not tracked, or else raise an error that names it.
local calls = require("spec.support.misuse.calls")
local differences = require("spec.support.differences")
local files = require("spec.support.files")
local gpu = require("gpu")
local objects = require("spec.support.misuse.objects")
local sorted_keys = require("spec.support.sorted_keys")

local unpack = table.unpack or unpack

-- The calls that may refuse a tracked array, and those that may refuse a tracked number.
local REFUSES = {
  arrays = ":buffer$ :tobytes$ :totable$ :launch$ gpu.atomic_ gpu.save gpu.sparse$",
  numbers = ":quantile$ :launch$ gpu.atomic_ gpu.save",
}

-- These take no tracked number, and say so as they would of any other object.
local NEEDS_PLAIN = ":var$ gpu.b?float%d gpu.u?int%d gpu.bool gpu.saturate_uint8"

local function is_among(name, patterns)
  for pattern in patterns:gmatch("%S+") do
    if name:find(pattern) then
      return true
    end
  end
  return false
end

local function pack(...)
  return { n = select("#", ...), ... }
end

local IS_VARIED = {
  arrays = function(value)
    return gpu.is_array(value) and value.dtype:find("float")
  end,
  numbers = function(value)
    return type(value) == "number" and value % 1 ~= 0
  end,
}

-- A copy of a nest of tables. `change` gets each leaf with its path.
local function changed(value, path, change)
  if type(value) ~= "table" or getmetatable(value) then
    return change(value, path)
  end
  local copy = {}
  for key, item in pairs(value) do
    copy[key] = changed(item, ("%s.%s"):format(path, key), change)
  end
  return copy
end

-- All that a call gives or may have written to, in a list of arrays and numbers.
local function outcomes(value, list)
  if type(value) == "table" then
    for index = 1, value.n or #value do
      outcomes(value[index], list)
    end
  elseif gpu.is_array(value) then
    list[#list + 1] = pcall(value.eval, value) and value or nil
  elseif type(value) == "number" or type(value) ~= "string" and type(gpu.constant(value)) == "number" then
    list[#list + 1] = value
  end
  return list
end

-- Moves the whole numbers of an array away from ties and steps. A symmetric matrix has to stay so.
local function moved(array, offsets, name)
  local is_symmetric = name:find("cholesky") or name:find("eigh")
  offsets = is_symmetric and (offsets + offsets:transpose()) / 2 or offsets
  return (array:astype("float64") + offsets) / (name:find(":a[sc][io][ns]") and 8 or 1)
end

-- Raises unless the call behaves. It tells whether there were slopes to check.
local function try(name, kind, new)
  local variables = {}
  local found = pack(calls[name](new))
  changed(found, "", function(leaf, path)
    if IS_VARIED[kind](leaf) then
      local seed = tonumber(path:match("%d+"))
      variables[path] = kind == "numbers" and leaf + 0.013 * #path
        or differences.sample(leaf.shape, seed) * 0.05 + 0.07 * seed
    end
  end)
  -- gpu.constant is there to drop a slope.
  if not next(variables) or name == "gpu.constant" then
    return false
  end
  local function call(given)
    local arguments = changed(found, "", function(leaf, path)
      if not given[path] then
        return gpu.is_array(leaf) and leaf:clone() or leaf
      end
      return kind == "numbers" and given[path] or moved(leaf, given[path], name):astype(leaf.dtype)
    end)
    gpu.seed(1)
    local results = pack(arguments[1](unpack(arguments, 2, found.n)))
    return unpack(outcomes(kind == "arrays" and { results, arguments } or { results, arguments[2] }, {}))
  end
  local is_right = pcall(call, variables)
  local ok, message = pcall(differences.check_roughly, call, variables)
  if not is_right then
    assert.is_false(ok)
  elseif not ok and is_among(name, REFUSES[kind]) then
    assert.matches("gpu.grad has no rule for [^;]*" .. name:match("[.:](%S+)"), message)
  elseif not ok and kind == "numbers" and is_among(name, NEEDS_PLAIN) then
    assert.matches("a %l* ?number", message)
  elseif not ok then
    error(message, 0)
  end
  return ok
end

describe("every public call #doubles", function()
  for kind, least in pairs({ arrays = 140, numbers = 20 }) do
    it(("has a gradient by its %s, or is refused by name"):format(kind), function()
      local checked, faults = 0, {}
      files.with_folder(function(folder)
        for _, name in ipairs(sorted_keys(calls)) do
          local ok, result = pcall(try, name, kind, objects(folder))
          checked = checked + (ok and result and 1 or 0)
          faults[#faults + 1] = not ok and ("%s: %s"):format(name, tostring(result)) or nil
        end
      end)
      assert.same({}, faults)
      assert.is_true(checked >= least, checked)
    end)
  end
end)
