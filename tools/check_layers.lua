-- Holds the sources to the layout of docs/architecture.md: the arrows between layers, no circle of modules, no
-- crowded folder, and no two types of one name. A header may declare what another layer defines, so it also
-- reads the symbols of the built objects.
--
--   lua tools/check_layers.lua FOLDER_OF_OBJECTS

---The layers directly below each. A layer may use any that it reaches through these. A folder that is not listed is
---part of the layer around it.
---@type table<string, string[]>
local ARROWS = {
  bind = { "bind/api" },
  ["bind/api"] = { "bind/call", "algorithms", "formats" },
  ["bind/call"] = { "bind/values" },
  ["bind/values"] = { "bind/core" },
  ["bind/core"] = { "exec" },
  formats = { "algorithms/sparse", "os" },
  algorithms = { "exec", "algorithms/sparse" },
  ["algorithms/sparse"] = { "base" },
  exec = { "compiler", "runtime" },
  compiler = { "compiler/grad", "compiler/parts", "compiler/schedule/cpu", "compiler/schedule/gpu", "compiler/emit" },
  ["compiler/grad"] = { "compiler/race" },
  ["compiler/parts"] = { "compiler/race" },
  ["compiler/race"] = { "compiler/front", "compiler/opt" },
  ["compiler/front"] = { "compiler/bytecode", "compiler/ir" },
  ["compiler/schedule/cpu"] = { "compiler/schedule" },
  ["compiler/schedule/gpu"] = { "compiler/schedule" },
  ["compiler/schedule"] = { "compiler/opt" },
  ["compiler/opt"] = { "compiler/analysis" },
  ["compiler/analysis"] = { "compiler/ir" },
  ["compiler/emit"] = { "compiler/analysis" },
  ["compiler/ir"] = { "abi" },
  ["compiler/bytecode"] = { "abi" },
  runtime = { "driver" },
  driver = { "os", "abi" },
  os = { "base" },
  abi = { "base" },
  base = {},
}

---Modules that may call each other in a circle, since their work is recursive by nature.
---@type {patterns: string[], reason: string}[]
local RECURSIVE = {
  {
    patterns = { "^compiler/front/" },
    reason = "An inlined call is translated where it stands, so the walk of a function comes back to itself.",
  },
  {
    patterns = { "^compiler/emit/expressions$", "^compiler/emit/slices$", "^compiler/emit/accesses$" },
    reason = "An expression holds its operands, each of which may have to be printed in other slices.",
  },
  {
    patterns = { "^compiler/grad/replay$", "^compiler/grad/reverse$", "^compiler/grad/loops$" },
    reason = "A loop is replayed and gone back through by the walk that has met it, and may hold others.",
  },
  {
    patterns = { "^compiler/ir/build$", "^compiler/ir/fold$" },
    reason = "A node is folded as it is built, and a rule of folding builds the simpler node.",
  },
}

local MAX_FILES = 25

---@param words string
---@return table<string, boolean>
local function set_of(words)
  local set = {}
  for word in words:gmatch("%S+") do
    set[word] = true
  end
  return set
end

local LUA_HEADERS = set_of("lua.h lauxlib.h lualib.h luajit.h")
-- Those of C11, and one that comes with the compiler.
local PORTABLE_HEADERS = set_of([[assert.h ctype.h errno.h fenv.h float.h inttypes.h limits.h locale.h math.h setjmp.h
  stdalign.h stdarg.h stdatomic.h stdbool.h stddef.h stdint.h stdio.h stdlib.h stdnoreturn.h string.h time.h
  sanitizer/asan_interface.h]])

local problems = 0

---@param template string
---@param ... string|integer
local function report(template, ...)
  problems = problems + 1
  io.stderr:write(template:format(...), "\n")
end

---@param command string
---@return string[]
local function output_of(command)
  local pipe, lines = assert(io.popen(command)), {}
  for line in pipe:lines() do
    lines[#lines + 1] = line
  end
  assert(pipe:close(), "failed: " .. command)
  return lines
end

---@param path string below src/
---@return string?
local function layer_of(path)
  local folder = path:match("^(.*)/")
  return folder and (ARROWS[folder] and folder or layer_of(folder))
end

---@param from string
---@param to string
---@return boolean
local function reaches(from, to)
  for _, below in ipairs(ARROWS[from]) do
    if reaches(below, to) then
      return true
    end
  end
  return from == to
end

---@param layer string
---@param delimiter string
---@param header string
---@return string? problem
local function judge_include(layer, delimiter, header)
  local target = layer_of(header)
  if LUA_HEADERS[header] then
    return not layer:find("^bind") and "only bind may include Lua's headers" or nil
  elseif delimiter == "<" then
    return not PORTABLE_HEADERS[header] and layer ~= "os" and "only os may include the system's own headers" or nil
  elseif not target then
    return "a header of ours is named by its path from src/"
  end
  return not reaches(layer, target) and ("%s may not use %s"):format(layer, target) or nil
end

---@param path string below src/
local function check_includes(path)
  local layer, number = assert(layer_of(path), path .. " is in no known layer"), 0
  for line in io.lines("src/" .. path) do
    number = number + 1
    local delimiter, header = line:match('^%s*#%s*include%s*([<"])([^>"]+)')
    local problem = header and judge_include(layer, delimiter, header)
    if problem then
      report("src/%s:%d: %s: %s", path, number, header, problem)
    end
  end
end

---For each module, a symbol by which it uses each other one.
---@alias Uses table<string, table<string, string>>

---@param modules string[] the C files below src/, without their extension
---@param objects string
---@return Uses
local function read_uses(modules, objects)
  ---@type table<string, string>, table<string, string[]>, Uses
  local definers, wanted, uses = {}, {}, {}
  for _, module in ipairs(modules) do
    wanted[module] = {}
    for _, line in ipairs(output_of(("nm -gP '%s/%s.o'"):format(objects, (module:gsub("^bind/", "lua5.4/"))))) do
      local symbol, kind = line:match("^(%S+) (%a)")
      if kind == "U" then
        table.insert(wanted[module], symbol)
      else
        definers[symbol] = module
      end
    end
  end
  for _, module in ipairs(modules) do
    uses[module] = {}
    for _, symbol in ipairs(wanted[module]) do
      if definers[symbol] then
        uses[module][definers[symbol]] = symbol
      end
    end
  end
  return uses
end

---@param a string
---@param b string
---@return boolean
local function may_recurse(a, b)
  for _, group in ipairs(RECURSIVE) do
    local has_a, has_b
    for _, pattern in ipairs(group.patterns) do
      has_a, has_b = has_a or a:find(pattern), has_b or b:find(pattern)
    end
    if has_a and has_b then
      return true
    end
  end
  return false
end

---The shortest chain of uses from one module to another, if there is any.
---@param uses Uses
---@param from string
---@param to string
---@return string?
local function chain_between(uses, from, to)
  local queue, chains = { from }, { [from] = from }
  for _, module in ipairs(queue) do
    for used, symbol in pairs(uses[module]) do
      if not chains[used] then
        queue[#queue + 1], chains[used] = used, ("%s -> %s (%s)"):format(chains[module], used, symbol)
      end
    end
  end
  return chains[to]
end

---@param uses Uses
---@param module string
local function check_uses(uses, module)
  for used, symbol in pairs(uses[module]) do
    local from, to = assert(layer_of(module)), assert(layer_of(used))
    local way_back = not may_recurse(module, used) and chain_between(uses, used, module)
    if not reaches(from, to) then
      report("src/%s.c: %s: %s may not use %s", module, symbol, from, to)
    elseif way_back then
      report("src/%s.c: %s closes a circle: %s", module, symbol, way_back)
    end
  end
end

---Where each type is defined. A reader who searches for one should find no other, even in a file of its own.
---@type table<string, string>
local type_files = {}

---@param path string below src/
local function check_type_names(path)
  for line in io.lines("src/" .. path) do
    local name = line:match("^} (%u%w*);") or line:match("^typedef .*[})] (%u%w*);")
    if name and type_files[name] then
      report("src/%s: the type %s is also defined in src/%s", path, name, type_files[name])
    elseif name then
      type_files[name] = path
    end
  end
end

local function check_folders()
  ---@type table<string, integer>
  local counts = {}
  for _, folder in ipairs(output_of("find src kernels spec -type f -not -name '*.pyc' | sed 's|/[^/]*$||'")) do
    counts[folder] = (counts[folder] or 0) + 1
    if counts[folder] == MAX_FILES + 1 then
      report("%s has over %d files; sort them by subject", folder, MAX_FILES)
    end
  end
end

local modules = {}
for _, path in ipairs(output_of("cd src && find * -type f | sort")) do
  check_includes(path)
  check_type_names(path)
  modules[#modules + 1] = path:match("^(.*)%.c$")
end
local uses = read_uses(modules, assert(arg[1], "usage: check_layers.lua FOLDER_OF_OBJECTS"))
for _, module in ipairs(modules) do
  check_uses(uses, module)
end
check_folders()
os.exit(problems == 0 and 0 or 1)
