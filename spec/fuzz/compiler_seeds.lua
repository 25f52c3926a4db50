-- Writes the inputs that compiler.c starts from, in the bytecode of the Lua that runs this: the language cases and
-- random programs, each with what it captures.
--
--   tools/with-host lua5.4|lua5.5|luajit spec/fuzz/compiler_seeds.lua FOLDER
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")
local program = require("spec.support.fuzz.program")

local SEPARATOR = "\255@@\255"
local LAUNCHES = { run_on_gpu = 0, map = 0, generate = 1, each = 2 }
local COOPERATIVE = 3
local PROGRAMS, MAX_BYTES, MAX_DEPTH = 120, 6000, 4

-- In the order of DType.
local DTYPES = {}
for index, name in ipairs({
  "float32",
  "float64",
  "int8",
  "int16",
  "int32",
  "int64",
  "uint8",
  "uint16",
  "uint32",
  "bool",
}) do
  DTYPES[name] = string.char(index - 1)
end

local function integer_bytes(number)
  local bytes = {}
  for index = 1, 8 do
    bytes[index] = math.floor(number % 256)
    number = math.floor(number / 256)
  end
  return string.char(host.unpack(bytes))
end

local function is_integer(number)
  return math.type and math.type(number) == "integer" or not math.type and number % 1 == 0
end

local function add_records(records, name, value, depth)
  if records[name] or depth > MAX_DEPTH then
    return
  end
  local function add(kind, contents)
    records[name] = true
    records[#records + 1] = name .. "\0" .. kind .. (contents or "")
  end
  if gpu.is_array(value) then
    add("a", DTYPES[value.dtype] .. string.char(#value.shape - 1, 1))
  elseif type(value) == "number" then
    add(is_integer(value) and "i" or "f", is_integer(value) and integer_bytes(value) or "\0\0\0\0\0\0\248\63")
  elseif type(value) == "boolean" then
    add("b", value and "\1" or "\0")
  elseif type(value) == "string" then
    add("s", value)
  elseif name == "_ENV" or name == "gpu" or (type(value) == "table" and _G[name] == value) then
    add("t")
  elseif type(value) == "table" then
    add("t")
    for key, item in next, value do
      if type(key) == "string" then
        add_records(records, name .. "." .. key, item, depth + 1)
      elseif type(key) == "number" then
        add_records(records, name .. "[]", item, depth + 1)
        add_records(records, name .. "[1]", item, depth + 1)
      end
    end
  elseif type(value) == "function" and pcall(string.dump, value) then
    add("F", string.dump(value))
    for index = 1, debug.getinfo(value, "u").nups do
      local upvalue_name, upvalue = debug.getupvalue(value, index)
      add_records(records, upvalue_name, upvalue, 0)
    end
  end
end

local count = 0

-- `...` are a cooperative kernel's arguments.
local function write_seed(launch, kernel, operand, ...)
  local records = {}
  add_records(records, "function", kernel, 0)
  for index, argument in ipairs({ ... }) do
    add_records(records, debug.getlocal(kernel, index), argument, 0)
  end
  add_records(records, "math", math, 0)
  add_records(records, "bit", rawget(_G, "bit"), 0)
  records[#records + 1] = "operand\0a" .. DTYPES[operand]
  local parameters = math.max(debug.getinfo(kernel, "u").nparams, 1)
  local shape = (launch == LAUNCHES.generate or launch == LAUNCHES.each) and 8 * (parameters - 1) or parameters - 1
  count = count + 1
  local text = string.char(launch, shape, count * 37 % 128, count * 29 % 256) .. table.concat(records, SEPARATOR)
  if #text <= MAX_BYTES then
    files.write(("%s/seed-%d"):format(arg[1], count), text)
  end
end

for _, cases in ipairs({ require("spec.cases.language"), host.is_5_5 and require("spec.cases.lua55") or nil }) do
  for _, case in ipairs(cases) do
    if host.has_case(case) then
      local first = case.input[1]
      write_seed(LAUNCHES.map, host.evaluate(case.source), math.type and is_integer(first) and "int64" or "float64")
    end
  end
end

-- A program is stopped at its launch, so no kernel is built.
local stopped = {}
local recorder = setmetatable({}, { __index = gpu })
for name, launch in pairs(LAUNCHES) do
  recorder[name] = function(first, second)
    write_seed(launch, type(first) == "function" and first or second, "float64")
    error(stopped)
  end
end
function recorder.kernel(kernel)
  local function launch(_, _, ...)
    write_seed(COOPERATIVE, kernel, "float64", ...)
    error(stopped)
  end
  return { launch = launch }
end
for seed = 1, PROGRAMS do
  for _, generate in ipairs({ program.generate, program.generate_cooperative }) do
    local _, reason = pcall(host.evaluate, (generate(seed)), "program", recorder, 1)
    assert(reason == stopped, reason)
  end
end
