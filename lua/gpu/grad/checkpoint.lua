-- gpu.checkpoint: a function that keeps only what it starts from, and runs again on the way back.
--
-- The second run must do what the first did. So it gets the same arrays, variables and random numbers, and gives its
-- results the same marks. A digest of each run's calls shows if it has done something else after all.
local blame = require("gpu.blame")
local core = require("gpu.core")
local record = require("gpu.grad.record")
local surroundings = require("gpu.grad.surroundings")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, ipairs, next, pcall, select, type = error, ipairs, next, pcall, select, type
local unpack = table.unpack or rawget(_G, "unpack")
local getinfo = debug and debug.getinfo
local primitives, is_array, is_sparse = core.tape, core.is_array, core.is_sparse
local add_to_digest, is_freed, mark_of = primitives.add_to_digest, primitives.is_freed, primitives.mark_of

---The memory of an array that is older than the run, as it was then.
---@class gpu.Input
---@field whole gpu.Array a view of all of it
---@field kept gpu.Array
---@field mark integer

---@class gpu.Run
---@field last_mark integer before it started
---@field made? table<any, boolean> the negative marks of the arrays that it has made, and such sparse matrices
---@field inputs? table<integer, gpu.Input> by mark; only a first run has them
---@field places? table<gpu.Array, gpu.Place> of the views of those that it has used
---@field numbers table<any, integer> of the inputs that are not tracked, by mark or matrix; both runs share them
---@field depth? integer of calls inside the script's, once it has started
---@field outer? gpu.Run

---@type gpu.Run?
local current

---@param array gpu.Array
---@return integer
local function label(array)
  if mark_of(array) == 0 then
    primitives.set_mark(array, tape.new_label())
  end
  return mark_of(array) --[[@as integer]]
end

---@param run gpu.Run
---@param mark integer
---@return boolean
local function is_input(run, mark)
  return mark <= run.last_mark and not run.made[mark]
end

---An outer checkpoint's second run makes this one's inputs anew, with other marks, and must find the same digest.
---@param run gpu.Run
---@param mark integer|gpu.Sparse
---@return integer
local function number_of(run, mark)
  local numbers = run.numbers
  if not numbers[mark] then
    numbers.count = numbers.count + 1
    numbers[mark] = -numbers.count
  end
  return numbers[mark]
end

---Comes before a call can write to the array.
---@param array gpu.Array
---@return number identity which is the same in both runs
local function touch(array)
  -- A group's arrays have no elements of their own. Those of its members come here in turn.
  if array.device.backend == "group" then
    return 0
  end
  local mark, run = label(array), current
  local identity = mark > 0 and mark or run and is_input(run, mark) and number_of(run, mark) or 0
  while run do
    if run.inputs and is_input(run, mark) and not run.places[array] then
      local place = primitives.locate(array:eval())
      run.places[array] = place
      if not run.inputs[mark] then
        local whole = tape.whole(array)
        local kept = primitives.keep(whole) --[[@as gpu.Array]]
        run.inputs[mark] = { whole = whole, kept = kept, mark = mark }
      end
    end
    run = run.outer
  end
  return identity
end

---@param value any
local function note_made(value)
  local run = current
  local mark = run and (is_sparse(value) and value or is_array(value) and mark_of(value) == 0 and label(value))
  while mark and run do
    run.made[mark], run = true, run.outer
  end
end

core.hooks.touch, core.hooks.note_made = touch, note_made

---@param leaf any
local function touch_leaf(leaf)
  if is_array(leaf) and not is_freed(leaf) then
    touch(leaf)
  elseif not is_array(leaf) and mark_of(leaf) then
    blame.fail("gpu.checkpoint cannot follow a raw buffer; use arrays")
  end
end

---@param value any
---@param depth integer
local function digest(value, depth)
  if is_array(value) and not is_freed(value) then
    local place = primitives.locate(value)
    add_to_digest(touch(value), place.dtype, place.offset, unpack(place.shape))
    add_to_digest(unpack(place.strides))
  elseif is_sparse(value) then
    local run = current --[[@as gpu.Run]]
    add_to_digest(run.made[value] and 0 or number_of(run, value))
  elseif type(value) == "table" and depth < 10 then
    -- The order of `next` may differ between the runs, so each entry has a digest of its own.
    local outer, sum = primitives.swap_digest(0), 0
    for key, entry in next, value do
      add_to_digest(key)
      digest(entry, depth + 1)
      sum = (sum + primitives.swap_digest(0) % 2 ^ 52) % 2 ^ 52
    end
    primitives.swap_digest(outer)
    add_to_digest(sum)
  else
    -- The last digits of a tracked sum may depend on the order of the threads.
    add_to_digest(not tape.mark(value) and tape.plain(value), tape.mark(value) or 0)
  end
end

---A wrapper may be made anew in each run, so it is known by where its function is written.
---@param call function
local function digest_call(call)
  local wrapped = record.wrapped[call]
  local source = wrapped and getinfo and getinfo(wrapped, "S")
  add_to_digest(record.names[call] or "", source and source.short_src, source and source.linedefined)
end

---The arguments of these calls do not tell what they read, so their results are compared.
local READS_HOST = { [core.load] = true, [core.array_methods.write_from] = true }

---@param leaf any
local function digest_elements(leaf)
  add_to_digest(is_array(leaf) and leaf:tobytes())
end

---@param run gpu.Run
---@param depth integer
---@param call function
---@param ok boolean
local function after_call(run, depth, call, ok, ...)
  primitives.set_mode("off")
  run.depth = depth
  if not ok then
    error((...), 0)
  end
  trees.find({ ... }, note_made)
  if READS_HOST[call] then
    trees.visit_in_order((...), digest_elements, {})
  end
  return ...
end

---What the library does inside a call may depend on its caches, so only the script's own calls are compared. Those
---include what the function of gpu.with_gradient calls.
---@type gpu.Rule
local function observe(call, ...)
  local run = current --[[@as gpu.Run]]
  if not record.is_inert[call] then
    trees.find({ ... }, touch_leaf)
  end
  if run.depth == 0 and not record.is_inert[call] then
    digest_call(call)
    digest({ ... }, 0)
  end
  local depth = run.depth --[[@as integer]]
  run.depth = record.wrapped[call] and depth or depth + 1
  return after_call(run, depth, call, pcall(record.apply, call, ...))
end

---@param run gpu.Run
---@param saves_nothing boolean
---@param fn function
---@param arguments {n: integer}
---@return number digest
---@return {n: integer} outcome what pcall gave
local function run_observed(run, saves_nothing, fn, arguments)
  primitives.collect()
  local outer_digest, saved_nothing = primitives.swap_digest(0), tape.saves_nothing
  run.outer, run.made, run.depth = current, {}, 0
  current, record.observer, tape.saves_nothing = run, observe, saves_nothing
  primitives.set_checkpoint(true, saves_nothing)
  local outcome = (function(...)
    return { n = select("#", ...), ... }
  end)(pcall(record.within, fn, unpack(arguments, 1, arguments.n)))
  current, record.observer, tape.saves_nothing = run.outer, run.outer and observe, saved_nothing
  primitives.set_checkpoint(current ~= nil, saved_nothing)
  add_to_digest(primitives.swap_last_mark())
  return primitives.swap_digest(outer_digest), outcome
end

---Puts the inputs back as they were. One that has been freed gets new memory.
---@param run gpu.Run
---@return fun() undo
local function restore_inputs(run)
  local later = {}
  for _, input in next, run.inputs do
    if is_freed(input.whole) then
      input.whole = input.kept:clone()
    else
      local has_changed = not primitives.is_unchanged(input.kept)
      later[#later + 1] = { input.whole, mark_of(input.whole), has_changed and primitives.keep(input.whole) }
      input.whole = has_changed and input.whole:assign(input.kept) or input.whole
    end
    primitives.set_mark(input.whole, input.mark)
  end
  return function()
    for _, entry in ipairs(later) do
      local whole, mark, kept = entry[1], entry[2], entry[3]
      if not is_freed(whole) then
        primitives.set_mark(kept and whole:assign(kept) or whole, mark)
      end
    end
  end
end

---@param source string|function
---@return string|function first
---@return fun(): string|function again
local function repeatable(source)
  if type(source) == "string" then
    return source, function()
      return source
    end
  end
  local drawn, taken = {}, 0
  return function()
    drawn[#drawn + 1] = source()
    return drawn[#drawn]
  end, function()
    return function()
      taken = taken + 1
      return drawn[taken] or 0
    end
  end
end

---@param fn function
local function checkpoint(fn, ...)
  local arguments = { n = select("#", ...), ... }
  local variables, random = surroundings.save(fn, arguments), primitives.swap_random()
  local run = { last_mark = primitives.swap_last_mark(), inputs = {}, places = {}, numbers = { count = 0 } }
  local first_source, source_again = repeatable(random)
  primitives.swap_random(first_source)
  local expected, outcome = run_observed(run, true, fn, arguments)
  if type(random) == "function" and primitives.swap_random() == first_source then
    primitives.swap_random(random)
  end
  add_to_digest(expected)
  run.outer, run.made = nil, nil
  local has_failed = not outcome[1]
  tape.push(function()
    local undo_inputs = restore_inputs(run)
    local undo_variables = surroundings.restore(variables, function(value)
      local place = is_freed(value) and run.places[value]
      return place and primitives.view(run.inputs[place.mark].whole, place) or value
    end)
    local last_mark, later_random = primitives.swap_last_mark(run.last_mark), primitives.swap_random(source_again())
    local found, again = run_observed({ last_mark = run.last_mark, numbers = run.numbers }, false, fn, arguments)
    primitives.swap_last_mark(last_mark)
    primitives.swap_random(later_random)
    undo_variables()
    undo_inputs()
    if not again[1] and not has_failed then
      error(again[2], 0)
    elseif found ~= expected then
      blame.fail(
        "the function of gpu.checkpoint did something else when it ran again; pass whatever changes between its "
          .. "calls as an argument, and draw no math.random in it outside kernels"
      )
    end
  end)
  if has_failed then
    error(outcome[2], 0)
  end
  return unpack(outcome, 2, outcome.n)
end

---@generic F: function
---@param fn F
---@return F
return blame.public("gpu.checkpoint(fn)", function(fn)
  if type(fn) ~= "function" then
    blame.fail("gpu.checkpoint needs a function, got %s", core.describe(fn))
  end
  return record.wrap(fn, checkpoint)
end)
