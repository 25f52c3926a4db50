-- The oracle for races. The interpreter runs a program over arrays that record who touched each cell, how, and
-- between which barriers.
--
-- One order of the elements is enough: up to the first race, all orders read the same values.
local host = require("spec.support.host")
local memory = require("spec.support.fuzz.memory")
local threads = require("spec.support.fuzz.threads")

local race_oracle = {}

-- The statements that act as atomics. T stands for the cell.
local FORMS = {
  { "add", "^ *T = T [+-] " },
  { "add", "^ *T = [%w_]+ %+ T$" },
  { "add", "^ *T = %(T or 0%) [+-] " },
  { "add", "^ *do local old = T; T = old [+-] [%w_]+ end$" },
  { "add", "^ *T = plus%(T, " },
  { "min", "^ *T = ([%w_]+) < T and %1 or T$" },
  { "max", "^ *T = ([%w_]+) > T and %1 or T$" },
  { "min", "^ *T = math%.min%(T, " },
  { "min", "^ *T = math%.min%([%w_]+, T%)$" },
  { "min", "^ *if ([%w_]+) < T then T = %1 end$" },
  { "min", "^ *if T > ([%w_]+) then T = %1 end$" },
  { "max", "^ *T = math%.max%(T, " },
  { "max", "^ *T = math%.max%([%w_]+, T%)$" },
  { "max", "^ *if ([%w_]+) > T then T = %1 end$" },
  { "max", "^ *if T < ([%w_]+) then T = %1 end$" },
}

local function with_accumulation_marked(line)
  local target = line:match("^ *if .- then (.-%]) = ")
    or line:match("; (.-%]) = ")
    or line:match("^ *([%w_]+%[.-%]) = ")
    or ""
  local row, key = target:match("^(.-)(%b[])$")
  local outline = row and line:gsub(target:gsub("%p", "%%%0"), "T", line:find(" and [%w_]+ or ") and 3 or 2)
  for _, form in ipairs(row and FORMS or {}) do
    if outline:find(form[2]) then
      local marked = ("used_for(%q, %s)%s"):format(form[1], row, key)
      return (outline:gsub("%f[%w_]T%f[^%w_]", { T = marked }))
    end
  end
end

-- Neither barriers nor anything else order the threads of two blocks.
local function are_unordered(a, b)
  return a.thread ~= b.thread and (a.block ~= b.block or a.phase == b.phase)
end

local function judge(outcome, cell, earlier, later)
  if earlier.purpose == later.purpose then
    cell.is_contested = cell.is_contested or (later.purpose == "write" and earlier.stored ~= later.stored)
  elseif earlier.stored or later.stored then
    outcome.race = outcome.race or ("%s meets %s"):format(earlier.purpose, later.purpose)
  else
    outcome.doubt = "an accumulation that stores nothing here might store in another order"
  end
end

-- A sum must fit its cell in every order of its terms.
local function bound_sum(outcome, cell, change)
  cell.least = (cell.least or cell.value) + math.min(change, 0)
  cell.most = (cell.most or cell.value) + math.max(change, 0)
  if not (memory.holds(cell.dtype, cell.least) and memory.holds(cell.dtype, cell.most)) then
    outcome.doubt = "a sum may not fit"
  end
end

local function new_observer(outcome, running)
  return function(cell, purpose, stored)
    local access = running()
    local changes_nothing = (purpose == "min" or purpose == "max") and stored == cell.value
    access.purpose, access.stored = purpose, not changes_nothing and stored or nil
    if cell.launch ~= access.launch then
      cell.launch, cell.accesses = access.launch, {}
    end
    for _, earlier in ipairs(outcome.race and {} or cell.accesses) do
      if are_unordered(earlier, access) then
        judge(outcome, cell, earlier, access)
      end
    end
    cell.accesses[#cell.accesses + 1] = access
    if cell.is_contested and purpose ~= "write" then
      outcome.doubt = "a cell is read after several stores of different values"
    elseif purpose == "add" and stored then
      bound_sum(outcome, cell, stored - cell.value)
    end
  end
end

local function add_launches(gpu, outcome)
  local launch, element, phases = 0, nil, {}
  local observe = new_observer(outcome, function()
    if element then
      return { launch = launch, thread = element, block = element }
    end
    local thread, block = coroutine.running(), gpu.block_id() + 1000 * gpu.block_id(2)
    return { launch = launch, thread = thread, block = block, phase = phases[thread] or 0 }
  end)

  function gpu.each(shape, kernel)
    shape, launch = type(shape) == "table" and shape or { shape }, launch + 1
    for i = 1, shape[1] do
      for j = 1, shape[2] or 1 do
        element = {}
        kernel(i, j)
      end
    end
    element = nil
  end

  threads.extend(gpu, tostring, function(_, message)
    outcome.undefined = message
  end)
  local kernel, barrier, shared, tiles = gpu.kernel, gpu.barrier, gpu.shared, {}

  function gpu.kernel(body)
    launch = launch + 1
    return kernel(body)
  end

  function gpu.barrier()
    phases[coroutine.running()] = (phases[coroutine.running()] or 0) + 1
    barrier()
  end

  function gpu.shared(shape, dtype)
    local identity = shared(shape, dtype)
    tiles[identity] = tiles[identity] or memory.full(shape, 0, dtype, observe)
    return tiles[identity]
  end
  return observe
end

local function new_module(outcome)
  local gpu = {}
  local observe = add_launches(gpu, outcome)
  function gpu.array(nested, dtype)
    return memory.array(nested, dtype, observe)
  end
  function gpu.full(shape, number, dtype)
    return memory.full(shape, number, dtype, observe)
  end
  for _, purpose in ipairs({ "add", "min", "max" }) do
    local atomic = gpu["atomic_" .. purpose]
    gpu["atomic_" .. purpose] = function(row, key, operand)
      return atomic(memory.used_for(purpose, row), key, operand)
    end
  end
  return gpu
end

local function final_value(cell)
  if not cell.is_contested then
    return cell.value
  end
  local any_of = {}
  for _, access in ipairs(cell.accesses) do
    any_of[#any_of + 1] = access.stored
  end
  return { any_of = any_of }
end

-- The outcome is as for reference.run, or has `race`, which says what met.
function race_oracle.run(source, round)
  local outcome = { results = {} }
  local globals = setmetatable({ used_for = memory.used_for }, { __index = host.globals })
  local chunk = assert(load(source:gsub("[^\n]+", with_accumulation_marked), "=program", "t", globals))
  local returned = { pcall(chunk, new_module(outcome), round) }
  outcome.undefined = outcome.undefined or not returned[1] and returned[2] or not outcome.race and outcome.doubt
  for index = 2, returned[1] and #returned or 1 do
    outcome.results[index - 1] = memory.contents(returned[index], final_value)
  end
  return outcome
end

return race_oracle
