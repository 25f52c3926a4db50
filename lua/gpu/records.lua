-- gpu.records: a list of records on the device, as an array for each field. src/bind/values/records.h has the layout.
local blame = require("gpu.blame")
local core = require("gpu.core")
local ctypes = require("gpu.ctypes")

local next, rawequal, rawget, rawlen, setmetatable, type = next, rawequal, rawget, rawlen, setmetatable, type
local concat, format, sort = table.concat, string.format, table.sort
local metatable_of = debug and debug.getmetatable or getmetatable
local describe, fail, is_array, unwrap = blame.describe, blame.fail, core.is_array, core.unwrap_records

local MAX_DEPTH = 8

---An array for each field, or another such table for a nested record, or else a value that all records share.
---@alias gpu.Fields table<string|integer, any>

---@param path string
---@param key any
---@return string
local function path_to(path, key)
  return type(key) == "string" and path .. "." .. blame.printable(key) or format("%s[%s]", path, describe(key))
end

---@param list table
---@return integer
local function length_of(list)
  return rawlen and rawlen(list) or #list
end

---@param depth integer
---@param path string
local function check_depth(depth, path)
  if depth == MAX_DEPTH then
    fail("a record may be nested at most %d deep, and cannot hold itself, as r[i]%s may", MAX_DEPTH, path)
  end
end

-- Making

---The records of a nest of lists, row after row.
---@param list table
---@param rank integer
---@param flat table
---@return table
local function flatten(list, rank, flat)
  for i = 1, length_of(list) do
    if rank > 1 then
      flatten(rawget(list, i), rank - 1, flat)
    else
      flat[flat.count + 1], flat.count = rawget(list, i), flat.count + 1
    end
  end
  return flat
end

---@class gpu.RecordsJob
---@field shape integer[]
---@field count integer

---@param values any[]
---@param job gpu.RecordsJob
---@param path string
local function check_alike(values, job, path)
  local first = values[1]
  local kind = type(first)
  local may_differ = kind == "number" or kind == "boolean" or kind == "table" or kind == "cdata"
  local ctype_id = core.aggregate_id(first)
  for i = 2, job.count do
    local value = values[i]
    if type(value) ~= kind then
      fail(
        "gpu.records needs records that are alike, but r[i]%s is a %s in record 1, and a %s in record %d",
        path,
        kind,
        type(value),
        i
      )
    elseif not may_differ and not rawequal(value, first) then
      fail(
        "gpu.records keeps numbers and booleans, but r[i]%s is another %s in record %d; use a number for it",
        path,
        kind,
        i
      )
    elseif kind == "table" and not rawequal(metatable_of(value), metatable_of(first)) then
      fail("gpu.records needs records that are alike, but r[i]%s has another metatable in record %d", path, i)
    elseif kind == "cdata" and core.aggregate_id(value) ~= ctype_id then
      fail("gpu.records needs records that are alike, but r[i]%s has another C type in record %d", path, i)
    end
  end
end

---The values of each field, by key. A record that lacks one leaves a hole, which check_alike finds.
---@param records table[]
---@param job gpu.RecordsJob
---@param path string
---@return table<string|integer, any[]>
local function columns_of(records, job, path)
  local columns = {}
  for i = 1, job.count do
    for key, value in next, records[i] do
      local column = columns[key]
      if not column then
        if type(key) ~= "string" and (type(key) ~= "number" or key % 1 ~= 0) then
          fail("the keys of a record must be strings or integers, and r[%d]%s has %s", i, path, describe(key))
        elseif i > 1 then
          fail(
            "gpu.records needs records that are alike, but only some have r[i]%s: record %d does",
            path_to(path, key),
            i
          )
        end
        column = {}
        columns[key] = column
      end
      column[i] = value
    end
  end
  return columns
end

---The same for structs or arrays of the FFI, with their type.
---@param records ffi.cdata*[]
---@param job gpu.RecordsJob
---@param path string
---@return table<string|integer, any[]>
---@return ffi.ctype*?
local function columns_of_cdata(records, job, path)
  local ctype, keys = core.aggregate_keys(records[1])
  if not ctype then
    fail("gpu.records keeps cdata of plain numbers and booleans, but r[i]%s %s", path, keys)
  end
  local columns = {}
  for _, key in ipairs(keys) do
    local column = {}
    for i = 1, job.count do
      column[i] = records[i][key]
    end
    columns[key] = column
  end
  return columns, ctype
end

---Many class libraries give each object a field that is its metatable, or a table that holds that. It is no data.
---@param values any[]
---@param class any
---@param job gpu.RecordsJob
---@return boolean
local function is_class_field(values, class, job)
  local first = values[1]
  local is_class = rawequal(first, class)
  for key, held in next, class and type(first) == "table" and first or {} do
    is_class = is_class or type(key) == "string" and rawequal(held, class)
  end
  for i = 2, is_class and job.count or 0 do
    is_class = is_class and rawequal(values[i], first)
  end
  return is_class
end

---@param fields gpu.Fields
---@return table?
local function shared_table(fields)
  return (metatable_of(fields) or {}).shared
end

---@param values any[] one for each record
---@param dtypes any
---@param job gpu.RecordsJob
---@param path string
---@param depth integer
---@return any
local function upload(values, dtypes, job, path, depth)
  check_alike(values, job, path)
  local first = values[1]
  local kind = type(first)
  if kind == "number" or kind == "boolean" then
    local array = core.array(values, dtypes)
    return #job.shape > 1 and array:reshape(job.shape) or array
  elseif kind == "string" or kind == "function" then
    return first
  elseif kind ~= "table" and kind ~= "cdata" then
    fail("gpu.records keeps numbers, booleans and tables of them, but r[i]%s is a %s", path, kind)
  end
  check_depth(depth, path)
  local columns, class
  if kind == "cdata" then
    columns, class = columns_of_cdata(values, job, path)
  else
    columns, class = columns_of(values, job, path), metatable_of(first)
  end
  local fields = {}
  for key in next, type(dtypes) == "table" and dtypes or {} do
    if not columns[key] then
      fail("gpu.records was given a dtype for r[i]%s, which the records do not have", path_to(path, key))
    end
  end
  for key, column in next, columns do
    local dtype = dtypes
    if type(dtypes) == "table" then
      dtype = dtypes[key]
    elseif type(column[1]) == "boolean" then
      dtype = nil
    end
    if kind == "table" and is_class_field(column, class, job) then
      fields[key] = setmetatable({}, { shared = column[1] })
    else
      fields[key] = upload(column, dtype, job, path_to(path, key), depth + 1)
    end
  end
  return class and setmetatable(fields, { class = class }) or fields
end

local records = {}

---@param list table
---@param dtypes? gpu.DType|table
---@return gpu.Records
records.new = blame.public("gpu.records(list [, dtypes])", function(list, dtypes)
  if type(list) ~= "table" or length_of(list) == 0 and next(list) ~= nil then
    fail("gpu.records needs a list of records, such as {{x = 1, y = 2}}, got %s", describe(list))
  elseif dtypes ~= nil and type(dtypes) ~= "string" and type(dtypes) ~= "table" then
    fail("the dtypes of gpu.records must be a name, or a table with one for each field, got %s", describe(dtypes))
  end
  local shape = core.records_shape(list)
  shape[1] = length_of(list)
  local flat = flatten(list, #shape, { count = 0 })
  if flat.count == 0 then
    return core.wrap_records({}, shape)
  elseif type(flat[1]) ~= "table" and type(flat[1]) ~= "cdata" then
    fail("gpu.records needs a list of records, and its first item is %s; use gpu.array for numbers", describe(flat[1]))
  end
  return core.wrap_records(upload(flat, dtypes, { shape = shape, count = flat.count }, "", 0), shape)
end)

-- Reading back

---@param array gpu.Array
---@param shape integer[]
---@param path string
local function check_shape(array, shape, path)
  local has, wanted = blame.shape_text(array.shape), blame.shape_text(shape)
  if has ~= wanted then
    fail("the array of r[i]%s has shape %s, and the records have %s", path, has, wanted)
  end
end

---Lua's own order of keys differs between processes, and the ranks of a group must read their arrays in one.
---@param fields gpu.Fields
---@return (string|integer)[]
local function keys_of(fields)
  local keys = {}
  for key in next, fields do
    keys[#keys + 1] = key
  end
  sort(keys, function(a, b)
    return describe(a) < describe(b)
  end)
  return keys
end

---@param fields gpu.Fields
---@param job gpu.RecordsJob
---@param path string
---@param depth integer
---@return table[]
local function download(fields, job, path, depth)
  check_depth(depth, path)
  local list, holder = {}, metatable_of(fields)
  for i = 1, job.count do
    list[i] = {}
  end
  for _, key in ipairs(keys_of(fields)) do
    local field, values = fields[key], nil
    if is_array(field) then
      check_shape(field, job.shape, path_to(path, key))
      values = (#job.shape > 1 and field:clone():reshape({ job.count }) or field):totable()
    elseif type(field) == "table" and shared_table(field) then
      field = shared_table(field)
    elseif type(field) == "table" then
      values = download(field, job, path_to(path, key), depth + 1)
    end
    for i = 1, job.count do
      if values then
        list[i][key] = values[i]
      else
        list[i][key] = field
      end
    end
  end
  local class = holder and holder.class
  for i = 1, class and job.count or 0 do
    list[i] = type(class) == "cdata" and ctypes.new(class, list[i]) or setmetatable(list[i], class)
  end
  return list
end

---@param flat table[]
---@param shape integer[]
---@return table
local function nest(flat, shape)
  for dimension = #shape, 2, -1 do
    local rows, row_count, size = {}, 1, shape[dimension]
    for before = 1, dimension - 1 do
      row_count = row_count * shape[before]
    end
    for i = 1, row_count do
      local row = {}
      for j = 1, size do
        row[j] = flat[(i - 1) * size + j]
      end
      rows[i] = row
    end
    flat = rows
  end
  return flat
end

---@param self gpu.Records
---@return table
local function totable(self)
  local fields, shape = unwrap(self)
  local count = 1
  for dimension = 1, #shape do
    count = count * shape[dimension]
  end
  return nest(download(fields, { shape = shape, count = count }, "", 0), shape)
end

---Calls a function for each array, with its path and the value at the same path in `other`.
---@param fields gpu.Fields
---@param other any
---@param path string
---@param visit fun(array: gpu.Array, path: string, other: any)
---@param depth integer
local function each_array(fields, other, path, visit, depth)
  for _, key in ipairs(keys_of(depth < MAX_DEPTH and fields or {})) do
    local field, twin = fields[key], type(other) == "table" and other[key] or nil
    if is_array(field) then
      visit(field, path_to(path, key), twin)
    elseif type(field) == "table" then
      each_array(field, twin, path_to(path, key), visit, depth + 1)
    end
  end
end

---@param self gpu.Records
local function free(self)
  each_array(unwrap(self), nil, "", function(array)
    array:free()
  end, 0)
end

-- Hooks for the calls that run a function

---@param self gpu.Records
---@return table
function records.take(self)
  local list = totable(self)
  free(self)
  return list
end

---What has no array cannot be written, so it must be there already. As in a kernel, a plain table takes on the class.
---@param to gpu.Fields
---@param from any
---@param path string
---@param depth integer
local function check_shared(to, from, path, depth)
  local message = "the option 'out' keeps one r[i]%s for all its records, and the returned record has another"
  if type(from) ~= "table" or not rawequal(shared_table(to), shared_table(from)) then
    fail(message, path)
  end
  local class, returned = (metatable_of(to) or {}).class, (metatable_of(from) or {}).class
  if returned and not (rawequal(class, returned) or type(class) == "cdata" and class == returned) then
    fail("the returned record and those of the option 'out' differ in the class of r[i]%s", path)
  end
  for _, side in ipairs({ to, from }) do
    for key in next, depth < MAX_DEPTH and side or {} do
      local field = to[key]
      if type(field) == "table" and side == to then
        check_shared(field, from[key], path_to(path, key), depth + 1)
      elseif type(field) ~= "table" and not is_array(field) and not rawequal(field, from[key]) then
        fail(message, path_to(path, key))
      end
    end
  end
end

---@param out gpu.Records
---@param result gpu.Records
---@return gpu.Array[] list each array of `out`, followed by the result's array for that field
function records.pair(out, result)
  local to, shape = unwrap(out)
  local from = unwrap(result)
  local function check_twin(array, path, twin)
    if not is_array(twin) then
      fail("the returned record and those of the option 'out' must have the same fields, but only one has r[i]%s", path)
    end
    check_shape(array, shape, path)
  end
  each_array(to, from, "", check_twin, 0)
  each_array(from, to, "", check_twin, 0)
  check_shared(to, from, "", 0)
  local list = {}
  each_array(to, from, "", function(array, _, twin)
    list[#list + 1] = array
    list[#list + 1] = twin
  end, 0)
  return list
end

---@param out gpu.Records
---@param result gpu.Records
---@return gpu.Records
function records.assign(out, result)
  local list = records.pair(out, result)
  for index = 1, #list, 2 do
    list[index]:assign(list[index + 1])
  end
  free(result)
  return out
end

-- The class

local methods = { totable = blame.public("r:totable()", totable), free = blame.public("r:free()", free) }
local metatable = core.records_metatable

function metatable:__len()
  local _, shape = unwrap(self)
  return shape[1]
end

metatable.__index = core.public(function(self, key)
  local fields, shape = unwrap(self)
  local found = methods[key] or key == "fields" and fields or key == "shape" and shape
  return found or fail("outside a kernel, gpu.records have no %s; use r.fields.x[i] or r:totable()", path_to("r", key))
end)

metatable.__newindex = core.public(function(_, key)
  fail("outside a kernel, %s cannot be assigned; assign to the arrays in r.fields", path_to("r", key))
end)

function metatable:__tostring()
  local fields, shape = unwrap(self)
  local names = {}
  each_array(fields, nil, "", function(array, path)
    names[#names + 1] = format("%s: %s", (path:gsub("^%.", "")), array.dtype)
  end, 0)
  sort(names)
  return format("gpu.records %s of {%s}", blame.shape_text(shape), concat(names, ", "))
end

return records
