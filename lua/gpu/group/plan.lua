-- Plans a launch from its survey: which member takes which rows, and what each needs of every array.
local Needs = require("gpu.group.needs")
local accumulations = require("gpu.group.accumulations")
local core = require("gpu.core")
local footprint = require("gpu.group.footprint")
local ranges = require("gpu.group.ranges")
local rows = require("gpu.group.rows")
local tape = require("gpu.grad.tape")

local floor, huge, ipairs, max, min, sort = math.floor, math.huge, ipairs, math.max, math.min, table.sort

---An array of a launch.
---@class gpu.LaunchArray
---@field array gpu.Array
---@field layout gpu.RowLayout
---@field name? string
---@field form "rows"|"whole"|"window" the rows of the launch, all of it, or what its captures are found to use
---@field captures integer[]
---@field uses table<string, boolean> as in a gpu.SurveyedArray
---@field is_out? boolean the launch writes all its rows, and reads none

---@class gpu.LaunchPlan
---@field arrays gpu.LaunchArray[]
---@field used fun(first: integer, stop: integer): table<integer, gpu.RowsUsed>
---@field partition gpu.Partition
---@field needs gpu.Needs
---@field may_split boolean a member may launch its rows in several pieces

local plan = {}

---@param uses table<string, boolean>
---@return boolean
local function is_atomic(uses)
  return uses.adds or uses.lowers or uses.raises or uses.swaps
end

---@param entry gpu.LaunchArray
---@return boolean
function plan.is_written(entry)
  return entry.uses.stores or is_atomic(entry.uses) or false
end

---Whether a window on the array may wrap around.
---@param layout gpu.RowLayout
---@return boolean
local function is_cyclic(layout)
  return layout.strides[1] >= layout.width and layout.shape[1] * layout.strides[1] == layout.storage.count
end

---The stretches of an array's rows that some rows of the launch use.
---@param self gpu.LaunchPlan
---@param entry gpu.LaunchArray
---@param own gpu.Stretch
---@param which "all"|"written"
---@return gpu.Stretch[]
function plan.rows_used(self, entry, own, which)
  local count, set, list = entry.layout.shape[1], {}, {}
  if own[1] >= own[2] or which == "written" and not plan.is_written(entry) then
    return list
  elseif entry.form ~= "window" then
    return { entry.form == "rows" and own or { 0, count } }
  end
  local used = self.used(own[1], own[2])
  for _, capture in ipairs(entry.captures) do
    set = used[capture] and ranges.union(set, ranges.clip(used[capture].written, 0, count - 1)) or set
  end
  -- A set closes gaps when it has too many. Whatever will be sent back as written must have been fetched.
  for _, capture in ipairs(which == "all" and entry.captures or {}) do
    set = used[capture] and ranges.union(set, ranges.clip(used[capture].all, 0, count - 1)) or set
  end
  for _, interval in ipairs(set) do
    local last, first, stop = list[#list], floor(interval[1]), floor(interval[2]) + 1
    if last and (first <= last[2] or not is_cyclic(entry.layout)) then
      last[2] = stop
    else
      list[#list + 1] = { first, stop }
    end
  end
  return list
end

---@param ... table<integer, gpu.Stretch[]> by member
---@return boolean
local function are_apart(...)
  local all = {}
  for _, lists in ipairs({ ... }) do
    for member, stretches in next, lists do
      for _, stretch in ipairs(stretches) do
        all[#all + 1] = { stretch[1], stretch[2], member }
      end
    end
  end
  sort(all, function(a, b)
    return a[1] < b[1]
  end)
  local stop, owner = -huge, nil
  for _, stretch in ipairs(all) do
    if stretch[1] < stop and stretch[3] ~= owner then
      return false
    end
    stop, owner = max(stop, stretch[2]), stretch[3]
  end
  return true
end

---The writes of one member may be listed twice, and a sum must only be sent once.
---@param need gpu.Need
local function merge_writes(need)
  for member, stretches in next, need.writes do
    local merged = {}
    sort(stretches, function(a, b)
      return a[1] < b[1]
    end)
    for _, stretch in ipairs(stretches) do
      local last = merged[#merged]
      if last and stretch[1] < last[2] then
        merged[#merged] = { last[1], max(last[2], stretch[2]) }
      else
        merged[#merged + 1] = stretch
      end
    end
    need.writes[member] = merged
  end
end

---The one kind of accumulation that the launch makes in a storage, if it does nothing else with it. A part of a sum may
---be negative, or greater than the whole, which an unsigned or narrow dtype could not hold.
---@param uses table<string, boolean>
---@param dtype gpu.DType
---@return string?
local function accumulation_of(uses, dtype)
  local kind = next(uses)
  local holds_parts = dtype == "int32" or dtype == "int64" or dtype:find("float")
  local can_combine = accumulations.KINDS[kind] and dtype ~= "bool" and (kind ~= "adds" or holds_parts)
  return can_combine and next(uses, kind) == nil and kind or nil
end

---Whether each member writes less than twice its share.
---@param need gpu.Need
---@return boolean
local function stays_near(need)
  for _, stretches in next, need.writes do
    local count = 0
    for _, stretch in ipairs(stretches) do
      count = count + stretch[2] - stretch[1]
    end
    if count * need.storage.members.size >= 2 * need.storage.count then
      return false
    end
  end
  return true
end

---Whether the members can share out what the launch does to a storage, with the result that one device would give.
---@param self gpu.LaunchPlan
---@param need gpu.Need
---@param uses table<string, boolean>
---@return boolean
local function settle(self, need, uses)
  local kind = accumulation_of(uses, need.storage.dtype)
  self.may_split = self.may_split and not uses.is_checked and not (uses.is_out and uses.is_read_elsewhere)
  if are_apart(need.writes, need.reads) then
    return true
  elseif not kind and (is_atomic(uses) or uses.is_checked) then
    return false
  elseif not kind and are_apart(need.writes) then
    return true
  elseif not kind then
    -- Stores are told apart by their values, which would lose the gradient of one that changes nothing.
    need.accumulation, self.may_split = "stores", false
    return not uses.is_out and not tape.is_open and stays_near(need)
  end
  need.accumulation, self.may_split = kind, false
  if kind == "adds" then
    need.rooms, need.reads = need.reads, {}
  end
  return true
end

---@param self gpu.LaunchPlan
---@param partition gpu.Partition
---@return boolean is_possible
local function try(self, partition)
  local needs, uses_of = Needs.new(partition.members), {}
  self.partition, self.needs, self.may_split = partition, needs, partition.kind == "cut"
  for _, entry in ipairs(self.arrays) do
    local layout, storage = entry.layout, entry.layout.storage
    local need, uses = needs:of(storage), uses_of[storage] or {}
    local is_replaced = entry.is_out and layout.is_packed and partition.kind ~= "copied"
    need.name, uses_of[storage] = need.name or entry.name, uses
    for use, is_so in next, entry.uses do
      uses[use] = is_so or uses[use] or nil
    end
    uses.is_out, uses.is_read_elsewhere = entry.is_out or uses.is_out, entry.uses.reads or uses.is_read_elsewhere
    for member, own in ipairs(partition) do
      for _, used in ipairs(plan.rows_used(self, entry, own, "all")) do
        needs:add(storage, is_replaced and "rooms" or "reads", member, rows.stretch(layout, used[1], used[2]))
      end
      for _, used in ipairs(plan.rows_used(self, entry, own, "written")) do
        needs:add(storage, "writes", member, rows.stretch(layout, used[1], used[2]))
      end
    end
  end
  for _, need in ipairs(needs) do
    merge_writes(need)
    if partition.kind == "cut" and next(need.writes) and not settle(self, need, uses_of[need.storage]) then
      return false
    end
  end
  return true
end

---Copies of an array only stay equal if a launch does the same to each.
---@param survey gpu.Survey
---@param arrays gpu.LaunchArray[]
---@return boolean
local function is_repeatable(survey, arrays)
  for _, entry in ipairs(arrays) do
    local uses = entry.uses
    if is_atomic(uses) or uses.may_collide or survey.may_race and uses.stores and not entry.is_out then
      return false
    end
  end
  return not survey.prints
end

---@param members gpu.Members
---@param survey gpu.Survey
---@param arrays gpu.LaunchArray[]
---@param is_cooperative boolean
---@return gpu.LaunchPlan
function plan.make(members, survey, arrays, is_cooperative)
  local self, leaders, others = { arrays = arrays, used = footprint(survey) }, {}, {}
  for _, entry in ipairs(arrays) do
    local leads = entry.form == "rows" or entry.form == "window" and (entry.layout.is_whole or plan.is_written(entry))
    table.insert(leads and leaders or others, entry.array)
  end
  local partition = rows.partition(members, survey.shape, leaders, others)
  local may_share = not is_cooperative and (partition.kind == "cut" or is_repeatable(survey, arrays))
  if not (may_share and try(self, partition)) then
    try(self, rows.new_partition(members, survey.shape[1], "alone"))
  end
  return self
end

---The member's array for one that a kernel captures, as a window on the rows that it uses.
---@param self gpu.LaunchPlan
---@param entry gpu.LaunchArray
---@param member integer
---@param own gpu.Stretch
---@return gpu.Array
function plan.window(self, entry, member, own)
  local layout, list = entry.layout, plan.rows_used(self, entry, own, "all")
  local storage, count, stride = layout.storage, layout.shape[1], layout.strides[1]
  if #list <= 1 or layout.width == 0 then
    local used = layout.width == 0 and { 0, count } or list[1] or { 0, 0 }
    return core.groups.set_window(rows.view(layout, member, used[1], used[2]), used[1], count, false)
  end
  local first, stop, shifts = huge, -huge, {}
  for index, used in ipairs(list) do
    shifts[index] = floor(storage:shift_into(storage.held[member], rows.stretch(layout, used[1], used[2])) / stride)
    first, stop = min(first, used[1] + shifts[index]), max(stop, used[2] + shifts[index])
  end
  local shape = entry.array.shape
  shape[1] = stop - first
  local view = storage:view(member, layout.offset + first * stride, shape, layout.strides)
  local wraps = shifts[1] ~= shifts[#list]
  return core.groups.set_window(view, first - (wraps and 0 or shifts[1]), count, wraps)
end

---@param self gpu.LaunchPlan
---@param member integer
---@param own gpu.Stretch
---@return boolean
local function is_all_fresh(self, member, own)
  for _, entry in ipairs(self.arrays) do
    local storage = entry.layout.storage
    for _, used in ipairs(plan.rows_used(self, entry, own, "all")) do
      if not storage:shift_into(storage.fresh[member], rows.stretch(entry.layout, used[1], used[2])) then
        return false
      end
    end
  end
  return true
end

---Most of a member's rows, if they need nothing that is still on its way.
---@param self gpu.LaunchPlan
---@param member integer
---@return gpu.Stretch?
function plan.interior(self, member)
  local own, border = self.partition[member], 0
  while self.may_split and 4 * border < own[2] - own[1] do
    if is_all_fresh(self, member, { own[1] + border, own[2] - border }) then
      return { own[1] + border, own[2] - border }
    end
    border = max(1, 2 * border)
  end
  return nil
end

return plan
