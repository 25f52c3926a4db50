-- Checks that every #include under src/ follows the arrows of docs/architecture.md.
--
--   lua tools/check_includes.lua src/*/*.[ch]

---The layers directly below each. A layer may include any that it reaches through these, and base.
---@type table<string, string[]>
local ARROWS = {
  bind = { "exec", "formats" },
  exec = { "compile", "runtime" },
  compile = { "race", "emit" },
  race = { "front", "opt" },
  front = { "bytecode", "ir" },
  opt = { "ir" },
  emit = { "ir" },
  runtime = { "driver" },
  bytecode = {},
  ir = {},
  driver = {},
  formats = { "sparse" },
  sparse = {},
  base = {},
}

local LUA_HEADERS = { ["lua.h"] = true, ["lauxlib.h"] = true, ["lualib.h"] = true, ["luajit.h"] = true }

---@param from string
---@param to string
---@return boolean
local function reaches(from, to)
  for _, below in ipairs(ARROWS[from]) do
    if reaches(below, to) then
      return true
    end
  end
  return from == to or to == "base"
end

---@param layer string
---@param delimiter string
---@param header string
---@return string? problem
local function judge(layer, delimiter, header)
  local target = header:match("^([^/]+)/")
  if LUA_HEADERS[header] then
    return layer ~= "bind" and "only bind may include Lua's headers" or nil
  elseif delimiter == '"' and not ARROWS[target] then
    return "a header of ours is named from src/, as layer/file.h"
  elseif ARROWS[target] and not reaches(layer, target) then
    return ("%s may not include %s"):format(layer, target)
  end
end

local problems = 0
for _, path in ipairs(arg) do
  local layer, number = path:match("^src/([^/]+)/"), 0
  assert(ARROWS[layer], path .. " is in no known layer")
  for line in io.lines(path) do
    number = number + 1
    local delimiter, header = line:match('^%s*#%s*include%s*([<"])([^>"]+)')
    local problem = header and judge(layer, delimiter, header)
    if problem then
      problems = problems + 1
      io.stderr:write(("%s:%d: %s: %s\n"):format(path, number, header, problem))
    end
  end
end
os.exit(problems == 0 and 0 or 1)
