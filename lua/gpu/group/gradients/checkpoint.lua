-- gpu.checkpoint on a group. The tape's own checkpoint sees the members' calls, and a journal makes them repeat.
local blame = require("gpu.blame")
local core = require("gpu.core")
local journal = require("gpu.group.journal")
local plain_checkpoint = require("gpu.grad.checkpoint")
local rules = require("gpu.group.rules")

local error = error

local checkpoint = {}

---By a token for each call. The tape sets back all variables that the function can reach short of a module, so the
---function holds nothing else of ours.
---@type table<table, gpu.Journal>
local journals = setmetatable({}, { __mode = "k" })

---@param undo function
---@param entry gpu.Journal
---@param ok boolean
local function finish(undo, entry, ok, ...)
  undo(entry)
  if not ok then
    error((...), 0)
  end
  return ...
end

---@param token table
---@param fn function
function checkpoint.run(token, fn, ...)
  local entry, undo = journals[token], journal.swap
  if entry then
    journals[token] = nil
    journal.swap(entry)
  else
    entry, undo = journal.open(rules.all), journal.close
    journals[token] = entry
  end
  return finish(undo, entry, core.tape.protect(rules.within, blame.call, fn, ...))
end

---@param fn function
function checkpoint.call(fn, ...)
  local token = {}
  return plain_checkpoint(function(...)
    return checkpoint.run(token, fn, ...)
  end)(...)
end

return checkpoint
