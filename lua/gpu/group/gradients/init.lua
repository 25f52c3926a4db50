-- gpu.grad on a group. The tape only sees the members' arrays, and what passes between them (members.lua).
--
-- Under MPI the ranks' tapes are the pieces of one. Every rank has the value, so only the first starts the way back
-- from it. An argument of which each has a copy, such as a number, gets the sum of their gradients.
local blame = require("gpu.blame")
local checkpoint = require("gpu.group.gradients.checkpoint")
local core = require("gpu.core")
local cut = require("gpu.group.gradients.cut")
local derive = require("gpu.group.gradients.custom")
local journal = require("gpu.group.journal")
local record = require("gpu.grad.record")
local rows = require("gpu.group.rows")
local rules = require("gpu.group.rules")
local tape = require("gpu.grad.tape")
local trees = require("gpu.grad.trees")

local error, ipairs, select = error, ipairs, select
local unpack = rawget(table, "unpack") or rawget(_G, "unpack")

local gradients = {}

---@type fun(fn: function): function
local grad

local function pack(...)
  return { n = select("#", ...), ... }
end

---@return gpu.Members? members under MPI
local function linked_group()
  for _, members in ipairs(rules.all) do
    if members.link then
      return members
    end
  end
  return nil
end

---@param fn function
---@param job? gpu.Members
---@return function
local function on_parts(fn, job)
  return function(...)
    local value = rules.within(function(...)
      local result = blame.call(fn, ...)
      return rows.storage_of(result) and result.count == 1 and result:sum() or result
    end, unpack(cut.put_together(pack(...), ""), 1, select("#", ...)))
    return job and job.has_shared_tracked and job.link.rank > 1 and tape.constant(value) or value
  end
end

---The rule of the functions that gpu.grad makes.
---@type gpu.GroupRule
function gradients.differentiate(call, members, ...)
  if tape.is_open then
    return rules.pass(call, members, ...)
  end
  local job, count, sources = linked_group(), select("#", ...), {}
  local arguments = cut.take_apart({ ... })
  trees.visit_in_order({ ... }, function(leaf)
    sources[#sources + 1] = job and rows.lineage(job, leaf)
  end, {})
  if members then
    members:agree("gpu.grad", members:lineage(sources))
  end
  local failures = job and job.failures
  if job then
    job.has_shared_tracked = false
  end
  local fn = grad(on_parts(record.differentiated[call], job))
  local results = pack(core.tape.protect(fn, unpack(arguments, 1, count)))
  journal.release()
  -- An error that no agreement has raised may be this rank's alone.
  if job and (members == job or job.has_shared_tracked) and (results[1] or job.failures == failures) then
    job.failure = not results[1] and results[2] or job.failure
    job:agree("gpu.grad", "")
  end
  if not results[1] then
    error(results[2], 0)
  end
  local list = { unpack(results, 3, count + 2) }
  if job and job.has_shared_tracked then
    cut.add_up(job, list)
  end
  return results[2], unpack(cut.put_together(list, job and job:lineage(sources, results[2]) or ""), 1, count)
end

---The rule of the functions that gpu.checkpoint and gpu.with_gradient make.
---@type gpu.GroupRule
function gradients.wrapped(call, members, ...)
  local fn, rule = record.wrapped[call], record.given_rules[call]
  if tape.is_open and not rule then
    return checkpoint.call(fn, ...)
  elseif tape.is_open and members then
    return derive(members, fn, rule, ...)
  end
  return rules.pass(call, members, ...)
end

---@param gpu table
function gradients.define(gpu)
  grad = gpu.grad
  rules.define(gpu, "grad checkpoint with_gradient", rules.pass)
  rules.define(gpu, "constant", function(call, members, value, ...)
    if select("#", ...) > 0 then
      rules.pass(call, members, nil, ...)
    end
    return cut.constant(value)
  end, true)
end

return gradients
