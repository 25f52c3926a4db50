-- Files, scratch folders and other processes, and what the two hosts spell differently.
local system = {}

system.is_jit = package.loaded.jit ~= nil

---The command that starts this host's interpreter.
system.lua = system.is_jit and "luajit" or "lua5.4"

system.unpack = table.unpack or rawget(_G, "unpack")

---@param text string|number
---@return string word One word of a shell command.
function system.quote(text)
  return "'" .. tostring(text):gsub("'", [['\'']]) .. "'"
end

---@param path string
---@return string
function system.read(path)
  local file = assert(io.open(path, "rb"))
  local text = assert(file:read("*a"))
  file:close()
  return text
end

---@param path string
---@param text string
function system.write(path, text)
  local file = assert(io.open(path, "wb"))
  assert(file:write(text))
  assert(file:close())
end

---Runs a shell command. The shell prints the status, since LuaJIT does not give that of a pipe.
---@param command string
---@return boolean succeeded, string output
function system.try(command)
  local pipe = assert(io.popen(("(%s) </dev/null; echo :$?"):format(command)))
  local output, status = pipe:read("*a"):match("^(.*):(%d+)\n$")
  pipe:close()
  return status == "0", output
end

---Runs a shell command that must succeed. Each %s in it takes an argument, which is quoted.
---@param command string
---@param ... string|number
---@return string output
function system.run(command, ...)
  local words = { ... }
  for index, word in ipairs(words) do
    words[index] = system.quote(word)
  end
  command = command:format(system.unpack(words))
  local succeeded, output = system.try(command)
  assert(succeeded, "this failed: " .. command)
  return output
end

---Calls `body` with the path of a new folder, and removes the folder whatever happens.
---@param body fun(folder: string): any
---@return any result That of `body`.
function system.with_folder(body)
  local folder = system.run("mktemp -d"):match("[^\n]+")
  local ok, result = pcall(body, folder)
  system.run("rm -rf %s", folder)
  if not ok then
    error(result, 0)
  end
  return result
end

return system
