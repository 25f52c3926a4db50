-- Builds and installs the module for the rockspec, from the project's root.
--
--   lua tools/rock_build.lua build LIBRARY COMPILER FLAG... -- LINKER_FLAG...
--   lua tools/rock_build.lua install LIBRARY FOLDER_FOR_C FOLDER_FOR_LUA
--
-- LuaRocks runs this with whichever Lua it builds for, which for LuaJIT may be plain 5.1. On Windows it needs only the
-- commands that are built into cmd.exe.

local BUILD = "build/rock/"

local is_windows = package.config:sub(1, 1) == "\\"
local unpack = table.unpack or rawget(_G, "unpack")

---@param message string
local function fail(message)
  io.stderr:write("lua-gpu: ", message, "\n")
  os.exit(1)
end

---@param word string
---@return string
local function quote(word)
  if is_windows then
    return '"' .. word:gsub('(\\*)"', '%1%1\\"'):gsub("\\+$", "%0%0") .. '"'
  end
  return "'" .. word:gsub("'", "'\\''") .. "'"
end

---@param words string[]
---@return string
local function quote_each(words)
  local quoted = {}
  for index, word in ipairs(words) do
    quoted[index] = quote(word)
  end
  return table.concat(quoted, " ")
end

---cmd.exe's own commands would take a slash for an option.
---@param path string
---@return string
local function quote_path(path)
  return quote(is_windows and path:gsub("/", "\\") or path)
end

---Starts a command, and gives a function that waits for its output.
---@param command string
---@return fun(): string
local function start(command)
  -- cmd.exe drops the first and last quotes of a line that starts with one.
  local pipe = assert(io.popen((is_windows and "type NUL && " or "") .. command))
  return function()
    local output = pipe:read("*a")
    pipe:close()
    return output
  end
end

---@param command string
---@return fun(): string?
local function lines_from(command)
  return start(command)():gmatch("[^\r\n]+")
end

---Lists the files in and below a folder, but for hidden ones.
---@param folder string
---@param paths? string[] a list to add them to
---@return string[]
local function files_in(folder, paths)
  paths = paths or {}
  if is_windows then
    for name in lines_from("dir /b /a:-d " .. quote_path(folder) .. " 2>NUL") do
      paths[#paths + 1] = name:sub(1, 1) ~= "." and folder .. "/" .. name or nil
    end
    for name in lines_from("dir /b /a:d " .. quote_path(folder) .. " 2>NUL") do
      files_in(folder .. "/" .. name, paths)
    end
  else
    for path in lines_from("find " .. quote_path(folder) .. " ! -type d ! -name '.*'") do
      paths[#paths + 1] = path
    end
  end
  table.sort(paths)
  return paths
end

---A failure shows when the folder is written to.
---@param path string
local function make_folder(path)
  start(is_windows and "mkdir " .. quote_path(path) .. " 2>NUL" or "mkdir -p " .. quote_path(path))()
end

---@param path string
---@param text string
local function write_file(path, text)
  local file, problem = io.open(path, "wb")
  if not (file and file:write(text) and file:close()) then
    fail("cannot write " .. (problem or path))
  end
end

---@param from string
---@param to string
local function copy_file(from, to)
  local file = assert(io.open(from, "rb"))
  make_folder(to:match("^(.*)/"))
  write_file(to, assert(file:read("*a")))
  file:close()
end

---Starts the compiler, and gives a function that waits for it. Lua 5.1 does not tell a command's status, so the file
---that it makes must.
---@param command string
---@param product string
---@param task string
---@return fun()
local function start_compiler(command, product, task)
  os.remove(product)
  local wait = start(command .. " -o " .. quote(product) .. " 2>&1")
  return function()
    io.stderr:write(wait())
    local file = io.open(product, "rb")
    if file then
      file:close()
    else
      fail(
        ("could not %s. It takes gcc or clang, and on Windows MinGW-w64. The command was:\n%s"):format(task, command)
      )
    end
  end
end

---@return integer
local function count_cores()
  local count = is_windows and os.getenv("NUMBER_OF_PROCESSORS") or start("getconf _NPROCESSORS_ONLN 2>&1")()
  return math.floor(math.max(tonumber(count) or 1, 1))
end

---Gives the objects.
---@param compiler string
---@param sources string[]
---@return string[]
local function compile(compiler, sources)
  local objects, waits, cores = {}, {}, count_cores()
  for index, source in ipairs(sources) do
    objects[index] = BUILD .. source:gsub("/", "-"):gsub("c$", "o")
    if #waits > cores then
      table.remove(waits, 1)()
    end
    waits[#waits + 1] = start_compiler(compiler .. " -c " .. quote(source), objects[index], "compile " .. source)
  end
  for _, wait in ipairs(waits) do
    wait()
  end
  return objects
end

local tasks = {}

---@param library string
---@param ... string
function tasks.build(library, ...)
  local compiler, linker_flags = quote_each({ ... }):match("^(.-) .%-%-. (.*)$")
  make_folder(BUILD)
  local sources = { BUILD .. "embedded.c" }
  assert(loadfile("tools/embed.lua"))(sources[1], unpack(files_in("kernels")))
  for _, path in ipairs(files_in("src")) do
    sources[#sources + 1] = path:match(".*%.c$")
  end
  local objects = compile(compiler, sources)

  -- A command may have 8,191 characters on Windows, so the objects are named in a file.
  write_file(BUILD .. "objects.txt", '"' .. table.concat(objects, '"\n"') .. '"\n')
  local command = ("%s @%sobjects.txt %s %s"):format(compiler, BUILD, linker_flags, os.getenv("LDFLAGS") or "")
  start_compiler(command, BUILD .. library, "link " .. library)()
end

---@param library string
---@param c_folder string
---@param lua_folder string
function tasks.install(library, c_folder, lua_folder)
  copy_file(BUILD .. library, c_folder .. "/gpu/" .. library)
  for _, path in ipairs(files_in("lua/gpu")) do
    copy_file(path, lua_folder .. path:sub(#"lua" + 1))
  end
end

local task = assert(tasks[arg[1]], "usage: rock_build.lua build|install LIBRARY ARGUMENT...")
task(unpack(arg, 2))
