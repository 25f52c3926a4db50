-- The rules of the functions that make arrays and records from tracked numbers, or join arrays.
local common = require("gpu.grad.rules.common")
local core = require("gpu.core")
local join = require("gpu.join")
local record = require("gpu.grad.record")
local records = require("gpu.records")
local sequences = require("gpu.sequences")
local tape = require("gpu.grad.tape")

local ipairs, max, next, rawget, sort, type = ipairs, math.max, next, rawget, table.sort, type
local define, plain = record.define, tape.plain

define(join, "concat stack", record.enter)

local function steps_before(position)
  return position - 1
end

---@param g gpu.Array of evenly spaced numbers
---@return number by_first
---@return number by_step
local function sequence_slopes(g)
  local steps = core.generate(g.count, steps_before, { lazy = true, dtype = "int64", device = g.device })
  return g:sum(), g:dot(steps)
end

-- The last value only decides how many there are.
define(sequences, "range", function(call, first, last, step, ...)
  local result, first_place, step_place =
    call(plain(first), plain(last), plain(step), ...), tape.place(first), tape.place(step)
  if result.count == 0 or not first_place and not step_place then
    return result
  end
  return tape.derive(result, function(g)
    local by_first, by_step = sequence_slopes(g)
    tape.add(first_place, by_first)
    tape.add(step_place, by_step)
  end)
end)

define(sequences, "linspace", function(call, first, last, ...)
  local result, first_place, last_place = call(plain(first), plain(last), ...), tape.place(first), tape.place(last)
  if result.count == 0 then
    return result
  end
  return tape.derive(result, function(g)
    local by_both, by_step = sequence_slopes(g)
    local by_last = by_step / max(g.count - 1, 1)
    tape.add(first_place, by_both - by_last)
    tape.add(last_place, by_last)
  end)
end)

-- Records

---@param list table
---@param shape integer[]
---@param dimension integer
---@param flat table[]
---@return table[] flat the records, row after row
local function flatten(list, shape, dimension, flat)
  for index = 1, shape[dimension] do
    if dimension < #shape then
      flatten(rawget(list, index), shape, dimension + 1, flat)
    else
      flat[#flat + 1] = rawget(list, index)
    end
  end
  return flat
end

---@param field any of gpu.records
---@param values any[] what each record was given for it
local function derive_field(field, values)
  local places = {}
  for position, value in ipairs(core.is_array(field) and field.dtype ~= "bool" and values or {}) do
    places[position] = tape.place(value)
  end
  if next(places) then
    tape.derive(field, function(g)
      local gradients = g:reshape(g.count):totable()
      for position, place in next, places do
        tape.add(place, gradients[position])
      end
    end)
  end
  -- Both runs of a checkpoint must mark the fields in one order.
  local keys = {}
  for key in next, type(field) == "table" and type(values[1]) == "table" and field or {} do
    keys[#keys + 1] = key
  end
  sort(keys, function(a, b)
    return type(a) < type(b) or type(a) == type(b) and a < b
  end)
  for _, key in ipairs(keys) do
    local column = {}
    for position, value in ipairs(values) do
      column[position] = rawget(value, key)
    end
    derive_field(field[key], column)
  end
end

define(records, "new", function(call, list, ...)
  local made = call(common.plain(list), ...)
  local fields, shape = core.unwrap_records(made)
  derive_field(fields, flatten(list, shape, 1, {}))
  return made
end)

local none = core.wrap_records({}, { 0 })
record.learn_names({ totable = none.totable }, "the records' ")
define(none, "totable", record.enter)
define(none, "free", record.pass)
define(core.records_metatable, "__newindex", record.pass)
