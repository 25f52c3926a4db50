-- The rule of a user's own function. src/compiler/parts/parts.h has the compiler's side.
local blame = require("gpu.blame")
local core = require("gpu.core")
local fallback = require("gpu.group.fallback")
local plan = require("gpu.group.plan")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local ipairs, next, select, sort, type = ipairs, next, select, table.sort, type
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")
local groups = core.groups

-- Below this many times the size of a small array, two more launches cost a member more than waiting for its halos.
local LEAST_SPLIT = 16

---Where a way of launching has its arguments.
---@class gpu.LaunchForm
---@field shape? integer
---@field operands? integer the first of them
---@field options? integer Default: after the operands
---@field is_cooperative? boolean
---@field gives_tables? boolean for a table

---@class gpu.Launch
---@field call function
---@field form gpu.LaunchForm
---@field arguments {n: integer, [integer]: any}
---@field survey gpu.Survey
---@field options integer their place among the arguments
---@field out any that option
---@field is_sliced table<integer, boolean> by place: the operand has the launch's rows

---@param operand any
---@return integer? rank of a table, an array or records
---@return integer? rows
local function extent_of(operand)
  if type(operand) == "userdata" and not tape.is_number_object(operand) then
    local shape = rows.is_records(operand) and select(2, core.unwrap_records(operand)) or operand.shape
    return #shape, shape[1]
  elseif type(operand) ~= "table" then
    return nil
  end
  local rank = #core.records_shape(operand)
  return rank > 0 and rank or rows.rank_of_table(operand), #operand
end

---@param list gpu.LaunchArray[]
---@param array gpu.Array
---@param form "rows"|"whole"|"window"
---@param uses table<string, any>
---@return gpu.LaunchArray
local function add_array(list, array, form, uses)
  list[#list + 1] = { array = array, layout = rows.layout(array), form = form, uses = uses, captures = {} }
  return list[#list]
end

local USES = { "reads", "stores", "adds", "lowers", "raises", "swaps", "is_checked", "may_collide" }

---A function may reach one array by several ways, and has one stand-in for it.
---@param launch gpu.Launch
---@param list gpu.LaunchArray[]
local function add_captures(launch, list)
  local captures, known = launch.survey.arrays, { rows = {}, whole = {}, window = {} }
  -- A loop over `pairs` finds them in another order in each process.
  sort(captures, function(a, b)
    return a.path < b.path
  end)
  for _, found in ipairs(captures) do
    local place = found.operand > 0 and launch.form.operands + found.operand - 1
    local is_field = launch.is_sliced[place] and rows.is_records(launch.arguments[place])
    local form = launch.form.is_cooperative and "whole" or is_field and "rows" or "window"
    local entry = known[form][found.array] or add_array(list, found.array, form, {})
    known[form][found.array], entry.name, entry.captures[#entry.captures + 1] = entry, found.name, found.capture
    for _, use in ipairs(USES) do
      entry.uses[use] = entry.uses[use] or found[use]
    end
  end
end

---@param launch gpu.Launch
---@return gpu.LaunchArray[]
local function list_arrays(launch)
  local survey, list = launch.survey, {}
  for _, out in ipairs(launch.out and not rows.is_records(launch.out) and survey.results or {}) do
    add_array(list, out, "rows", { stores = true }).is_out = true
  end
  for operand = 1, launch.form.is_cooperative and 0 or survey.operand_count do
    local place = launch.form.operands + operand - 1
    local rank, count = extent_of(launch.arguments[place])
    launch.is_sliced[place] = rank == #survey.shape and count == survey.shape[1]
    if rows.storage_of(launch.arguments[place]) then
      add_array(list, launch.arguments[place], launch.is_sliced[place] and "rows" or "whole", { reads = true })
    end
  end
  add_captures(launch, list)
  return list
end

---@param launch gpu.Launch
---@param members gpu.Members
---@param arrays gpu.LaunchArray[]
---@return string
local function lineage_of(launch, members, arrays)
  local survey, sources = launch.survey, {}
  for index, entry in ipairs(members.link and arrays or {}) do
    sources[index] = rows.lineage(members, entry.array)
  end
  local arguments = launch.arguments
  return rows.lineage(members, survey.digest, survey.stream, sources, unpack(arguments, 1, arguments.n))
end

-- A member's part

---@param operand any
---@param fields table<gpu.Array, gpu.Array> the rows of those of records
---@param member integer
---@param own gpu.Stretch
---@return any
local function slice(operand, fields, member, own)
  if rows.is_records(operand) then
    local all, shape = core.unwrap_records(operand)
    shape[1] = own[2] - own[1]
    return core.wrap_records(
      trees.map(all, function(field)
        return fields[field] or field
      end),
      shape
    )
  end
  return type(operand) == "table" and rows.of_table(operand, own[1], own[2])
    or rows.slice(operand, member, own[1], own[2])
end

---@param member integer
---@param launch gpu.Launch
---@param planned gpu.LaunchPlan
---@param own gpu.Stretch
---@param around gpu.Stretch rows that include those, and for which the member holds the windows
local function launch_rows(member, launch, planned, own, around)
  local form, survey, stand_ins, fields, outs = launch.form, launch.survey, {}, {}, {}
  local arguments = { unpack(launch.arguments, 1, launch.arguments.n) }
  for _, entry in ipairs(planned.arrays) do
    if entry.form == "window" then
      stand_ins[entry.array] = plan.window(planned, entry, member, around)
    elseif entry.captures[1] and entry.form == "whole" then
      stand_ins[entry.array] = rows.slice(entry.array, member)
    elseif entry.captures[1] then
      fields[entry.array] = rows.slice(entry.array, member, own[1], own[2])
    end
  end
  for place = form.operands or 1, (form.operands or 1) + survey.operand_count - 1 do
    local operand = arguments[place]
    arguments[place] = launch.is_sliced[place] and slice(operand, fields, member, own)
      or rows.storage_of(operand) and (form.is_cooperative and stand_ins[operand] or rows.slice(operand, member))
      or operand
  end
  local has_outs = launch.out and not rows.is_records(launch.out)
  for index, result in ipairs(survey.results) do
    (has_outs and outs or stand_ins)[index] = rows.slice(result, member, own[1], own[2])
  end
  if has_outs then
    local options = {}
    for key, value in next, arguments[launch.options] do
      options[key] = value
    end
    arguments[launch.options], options.out = options, type(launch.out) == "table" and outs or outs[1]
  end
  if form.shape then
    arguments[form.shape] = { own[2] - own[1], unpack(survey.shape, 2) }
  end
  groups.set_origin(own[1])
  groups.set_stand_ins(stand_ins)
  groups.set_order("part", survey.stream)
  launch.call(unpack(arguments, 1, launch.arguments.n))
end

---Runs the interior while the halos are on their way, where that is worth while.
---@param launch gpu.Launch
---@param planned gpu.LaunchPlan
---@param written gpu.Storage[]
---@param unmade gpu.Storage[] results with no parts yet, which so can get room for the halos that have just been found
local function launch_parts(launch, planned, written, unmade)
  local members, count = planned.partition.members, 1
  local finish, is_under_way = planned.needs:start()
  for _, storage in ipairs(unmade) do
    storage:allocate_all()
  end
  for _, size in ipairs(launch.survey.shape) do
    count = count * size
  end
  local overlaps = is_under_way and members.link and not tape.is_open and not launch.survey.prints
  local interior = overlaps and count >= LEAST_SPLIT * members.copy_below and plan.interior(planned, members.link.rank)
  if interior then
    members:work(function(member)
      launch_rows(member, launch, planned, interior, interior)
    end, written)
  end
  finish()
  members:work(function(member)
    local own = planned.partition[member]
    planned.needs:begin_accumulations(member)
    for _, rest in ipairs(interior and { { own[1], interior[1] }, { interior[2], own[2] } } or { own }) do
      if rest[1] < rest[2] and count > 0 then
        launch_rows(member, launch, planned, rest, own)
      end
    end
  end, written)
end

---@param launch gpu.Launch
local function run(launch)
  local survey = launch.survey
  local members, arrays = rules.groups[survey.device], list_arrays(launch)
  local lineage = lineage_of(launch, members, arrays)
  rows.renew_outs(arrays)
  local planned = plan.make(members, survey, arrays, launch.form.is_cooperative)
  local partition, needs, made = planned.partition, planned.needs, {}
  for index, result in ipairs(not (arrays[1] and arrays[1].is_out) and survey.results or {}) do
    made[index] = rows.attach(result, partition, members:lineage(lineage, index))
    if partition.kind == "alone" then
      made[index]:allocate_all()
      rows.need(needs, "rooms", partition, result)
      rows.need(needs, "writes", partition, result)
    end
  end
  local written = needs:written()
  for _, storage in ipairs(made) do
    written[#written + 1] = storage
  end
  launch_parts(launch, planned, written, partition.kind == "alone" and {} or made)
  for _, storage in ipairs(needs:written()) do
    storage:note_write(members:lineage(storage.lineage, lineage))
  end
  if partition.kind ~= "copied" then
    needs:write_back()
  end
  for _, storage in ipairs(partition.kind == "alone" and made or {}) do
    storage:trim()
  end
  members:raise_at_once()
end

---@param launch gpu.Launch
---@param ... any the function's results
local function conclude(launch, ...)
  if rows.is_records(launch.out) then
    if select("#", ...) ~= 1 or not rows.is_records((...)) then
      blame.fail("the option 'out' is gpu.records, so the function must return one record")
    end
    return rules.within(core.hooks.assign_records, launch.out, ...)
  elseif launch.out or not launch.form.gives_tables or type(launch.arguments[1]) ~= "table" then
    return ...
  end
  local tables = { ... }
  for index, result in ipairs(tables) do
    tables[index] = rules.within(function()
      local nest = result:totable()
      result:free()
      return nest
    end)
  end
  return unpack(tables)
end

---@param launch gpu.Launch
---@param survey? gpu.Survey
---@param ... any the function's results
local function go_on(launch, survey, ...)
  local arguments, form = launch.arguments, launch.form
  if not survey then
    return rules.pass(launch.call, nil, unpack(arguments, 1, arguments.n))
  end
  launch.survey, launch.options = survey, form.options or form.operands + survey.operand_count
  launch.out = not form.is_cooperative and arguments[launch.options] and arguments[launch.options].out
  run(launch)
  return conclude(launch, ...)
end

---Only the survey can tell whether a function captures a group's arrays.
---@param form gpu.LaunchForm
---@return gpu.GroupRule
local function launching(form)
  return function(call, members, ...)
    if members == false then
      return rules.pass(call, nil, ...)
    elseif members and tape.is_open and form.gives_tables and type((...)) == "table" then
      -- Only the tape's own rule can give a table of tracked numbers.
      return fallback(call, members, ...)
    end
    local launch = { call = call, form = form, arguments = { n = select("#", ...), ... }, is_sliced = {} }
    return go_on(launch, rules.rehearse(call, "survey", ...))
  end
end

local kernel = core.kernel(function() end)

rules.define(core, "generate each", launching({ shape = 1, options = 3 }), true)
rules.define(core, "run_on_gpu", launching({ operands = 1, options = 3, gives_tables = true }), true)
rules.define(core, "map", launching({ operands = 2 }), true)
rules.define(core.array_methods, "map", launching({ operands = 1, options = 3 }), true)
rules.define(kernel, "launch", launching({ operands = 3, is_cooperative = true }), true)
