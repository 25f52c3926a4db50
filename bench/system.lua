-- Files, scratch folders and other processes, and what the hosts spell differently.
local system = {}

system.is_jit = package.loaded.jit ~= nil

---The command that starts this host's interpreter.
system.lua = system.is_jit and "luajit" or "lua" .. _VERSION:match("%d.*")

system.unpack = table.unpack or rawget(_G, "unpack")

system.version = system.is_jit and package.loaded.jit.version or _VERSION

---@generic T
---@param first T[]
---@param second T[]
---@return T[]
function system.joined(first, second)
  local list = { system.unpack(first) }
  for _, item in ipairs(second) do
    list[#list + 1] = item
  end
  return list
end

---@param variable string Of the environment.
---@return string[]? words None if it is unset or blank.
function system.words(variable)
  local words = {}
  for word in (os.getenv(variable) or ""):gmatch("%S+") do
    words[#words + 1] = word
  end
  return words[1] and words
end

---@param words string Parted by spaces.
---@param word string
---@return boolean
function system.has_word(words, word)
  return (" " .. words .. " "):find(" " .. word .. " ", 1, true) ~= nil
end

---Ends the process over a mistake in its arguments.
---@param message string
function system.refuse(message)
  io.stderr:write(message, "\n")
  os.exit(2, true)
end

---@param path string
---@return boolean
function system.exists(path)
  local file = io.open(path)
  return file ~= nil and file:close() == true
end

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
