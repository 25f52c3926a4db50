-- The oracle: as much of the gpu module as random programs use, done by the host's interpreter on plain tables.
local host = require("spec.support.host")
local memory = require("spec.support.fuzz.memory")
local threads = require("spec.support.fuzz.threads")

local reference = {}

local CHUNK = "program"

local INTEGER_BITS = { int8 = 8, int32 = 32, int64 = 64 }

local function shape_of(nested)
  local shape = {}
  while type(nested) == "table" do
    shape[#shape + 1], nested = #nested, nested[1]
  end
  return shape
end

-- Calls `visit` with each position in `shape`, as a list that it must not keep.
local function for_each_position(shape, visit, position)
  position = position or {}
  local level = #position + 1
  if level > #shape then
    return visit(position)
  end
  for index = 1, shape[level] do
    position[level] = index
    for_each_position(shape, visit, position)
  end
  position[level] = nil
end

-- An operand with fewer dimensions than `position` is broadcast along the first ones.
local function element_at(nested, position)
  for level = #position - #shape_of(nested) + 1, #position do
    nested = nested[position[level]]
  end
  return nested
end

local function put(nested, position, item)
  for level = 1, #position - 1 do
    nested[position[level]] = nested[position[level]] or {}
    nested = nested[position[level]]
  end
  nested[position[#position]] = item
end

local Array = {}
Array.__index = Array

function Array:transpose()
  local transposed = setmetatable({}, Array)
  for_each_position(shape_of(self), function(position)
    put(transposed, { position[2], position[1] }, element_at(self, position))
  end)
  return transposed
end

local function assert_storable(total)
  local is_large = math.abs(total) > 2 ^ 53 and math.abs(total) < math.huge
  assert(not (host.is_jit and is_large), "an array of int64 may not hold this")
end

-- A left fold of each line along opts.dim, or of a vector. `keep` picks the result from the running values.
local function fold(nested, combine, initial, opts, keep)
  if opts and opts.dim then
    local lines, is_reduced = {}, false
    for index, line in ipairs(opts.dim == 1 and Array.transpose(nested) or nested) do
      lines[index] = fold(line, combine, initial, nil, keep)
      is_reduced = type(lines[index]) ~= "table"
      assert_storable(is_reduced and lines[index] or 0)
    end
    return opts.dim == 1 and not is_reduced and Array.transpose(lines) or lines
  end
  local running = { initial }
  for index, item in ipairs(nested) do
    running[index + 1] = combine(running[index], item)
  end
  return keep(running)
end

function Array:reduce(combine, initial, opts)
  return fold(self, combine, initial, opts, table.remove)
end

function Array:scan(combine, initial, opts)
  return fold(self, combine, initial, opts, function(running)
    table.remove(running, opts and opts.exclusive and #running or 1)
    for _, total in ipairs(running) do
      assert_storable(total)
    end
    return running
  end)
end

local function converted(item, dtype)
  if dtype == "float64" then
    assert(item * 1.0 == item or item ~= item, "the array cannot hold this")
    return item * 1.0
  elseif INTEGER_BITS[dtype] then
    local edge = 2 ^ (INTEGER_BITS[dtype] - 1)
    assert(item % 1 == 0 and item >= -edge and item < edge, "the array cannot hold this")
    return math.floor(item) + 0
  end
  return item
end

local function array(nested, dtype)
  local copy = setmetatable({}, Array)
  for_each_position(shape_of(nested), function(position)
    local item = element_at(nested, position)
    put(copy, position, dtype == "float64" and item * 1.0 or item)
  end)
  return copy
end

-- An array to store to. Its rows are proxies, which check each store as a device does.
local function zeros(shape, dtype, level)
  level = level or 1
  local items = {}
  for index = 1, shape[level] do
    items[index] = level < #shape and zeros(shape, dtype, level + 1) or dtype ~= "bool" and converted(0, dtype)
  end
  return setmetatable({ contents = items }, {
    __index = items,
    __newindex = function(_, index, item)
      assert(items[index] ~= nil, "index out of range")
      items[index] = converted(item, dtype)
    end,
  })
end

local function without_proxies(item)
  if type(item) ~= "table" then
    return item
  end
  local plain = {}
  for index, part in ipairs(rawget(item, "contents") or item) do
    plain[index] = without_proxies(part)
  end
  return plain
end

-- The innermost line of the program that is running: assert's messages do not say.
local function failure_at(message)
  local level = 2
  while debug.getinfo(level, "S").source ~= "=" .. CHUNK do
    level = level + 1
  end
  return { line = debug.getinfo(level, "l").currentline, message = message }
end

local function new_module(outcome)
  local function launch(shape, kernel, arguments)
    local results = {}
    for_each_position(shape, function(position)
      local returned = { xpcall(kernel, failure_at, arguments(position)) }
      if not returned[1] then
        outcome.failures = outcome.failures or {}
        outcome.failures["[" .. table.concat(position, "][") .. "]"] = returned[2]
        return
      end
      for index = 2, #returned do
        results[index - 1] = results[index - 1] or {}
        put(results[index - 1], position, returned[index])
      end
    end)
    return host.unpack(results)
  end

  local gpu = { array = array, zeros = zeros }

  function gpu.generate(shape, kernel)
    return launch(shape, kernel, host.unpack)
  end

  gpu.each = gpu.generate

  function gpu.map(kernel, first, second)
    return launch(shape_of(first), kernel, function(position)
      return element_at(first, position), element_at(second, position)
    end)
  end

  function gpu.run_on_gpu(matrix, kernel)
    local shape, parameters = shape_of(matrix), debug.getinfo(kernel, "u").nparams
    return launch(shape, kernel, function(position)
      if parameters > 1 and parameters == #shape then
        return host.unpack(position)
      end
      return element_at(matrix, position), host.unpack(position)
    end)
  end

  threads.extend(gpu, failure_at, function(position, failure)
    outcome.failures = outcome.failures or {}
    outcome.failures[position] = failure
  end)

  function gpu.audit(item, kind, bound)
    local subtype = host.is_jit and kind or math.type(item)
    local as_claimed = kind == "mixed" or (subtype == kind and (kind == "float" or item % 1 == 0))
    if not (as_claimed and item >= -bound and item <= bound) then
      outcome.misjudged = ("line %d: %s is no %s within %g"):format(failure_at().line, item, kind, bound)
    end
    return item
  end

  return gpu
end

function reference.load(source, globals)
  return assert(load(source, "=" .. CHUNK, "t", globals or host.globals))
end

-- Lua's globals, with a math library that notices the calls for which a kernel may differ.
local function watchful_globals(outcome)
  local library = setmetatable({}, { __index = math })
  for _, name in ipairs({ "min", "max" }) do
    library[name] = function(first, second, ...)
      outcome.undefined = outcome.undefined or (first ~= first or second ~= second) and "an extreme of a NaN"
      return math[name](first, second, ...)
    end
  end
  for _, name in ipairs({ "floor", "ceil" }) do
    library[name] = function(item)
      local is_exact = item >= -2 ^ 53 and item <= 2 ^ 53
      local is_misrounded = host.is_jit and name == "ceil" and item > -1 and item < 0
      outcome.undefined = outcome.undefined
        or (not is_exact or is_misrounded) and "a rounding that kernels do otherwise"
      return math[name](item)
    end
  end
  return setmetatable({ math = library }, { __index = host.globals })
end

local function interpreted(source, outcome)
  local chunk = reference.load(source, watchful_globals(outcome))
  if host.is_jit then
    jit.off(chunk, true) -- Compiled traces may round and order NaNs otherwise than the interpreter.
  end
  return chunk
end

-- Runs one round of a program. The outcome has:
--   results    a nested table for each
--   failures   if any element raised: {line, message} by position, as in "[3][7]"; see threads.position too
--   misjudged  if the program is audited and an expression was not what the generator took it for
--   undefined  why a kernel may differ, if it may; only the programs of a grammar are sifted by this
function reference.run(source, round)
  local outcome = {}
  outcome.results = without_proxies({ interpreted(source, outcome)(new_module(outcome), round) })
  return outcome
end

-- The same for a program that returns arrays, which it may write to through views. Elements run in order.
function reference.run_with_views(source, round)
  local outcome = { results = {} }
  local gpu = new_module(outcome)
  local function ignore() end
  function gpu.array(nested, dtype)
    return memory.array(nested, dtype, ignore)
  end
  function gpu.generate(shape, kernel, opts)
    local nested = gpu.each(shape, kernel)
    local is_stored, made = pcall(memory.array, nested, opts.dtype, ignore)
    outcome.undefined = outcome.undefined or not (is_stored or outcome.failures) and "a result that does not fit"
    return is_stored and not outcome.failures and made or gpu.array({ 0 }, opts.dtype)
  end
  function gpu.private(size, dtype)
    return zeros({ size }, dtype or "float64")
  end
  for index, result in ipairs({ interpreted(source, outcome)(gpu, round) }) do
    outcome.results[index] = memory.contents(result, function(cell)
      return cell.value
    end)
  end
  -- A device rounds what it stores as a float, and its int64 is wider than that of memory.lua.
  for _, failure in pairs(outcome.failures or {}) do
    if failure.message:find("array of float") or failure.message:find("array of int64") then
      outcome.undefined = "a store that a device may accept"
    end
  end
  return outcome
end

return reference
