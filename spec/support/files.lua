-- Files and scratch folders for specs.
local files = {}

-- `text` as one word of a shell command.
function files.quote(text)
  return "'" .. tostring(text):gsub("'", [['\'']]) .. "'"
end

function files.read(path)
  local file = assert(io.open(path, "rb"))
  local text = assert(file:read("*a"))
  file:close()
  return text
end

function files.write(path, text)
  local file = assert(io.open(path, "wb"))
  assert(file:write(text))
  assert(file:close())
end

local function output_lines(command)
  local pipe, lines = assert(io.popen(command)), {}
  for line in pipe:lines() do
    lines[#lines + 1] = line
  end
  pipe:close()
  return lines
end

-- The sorted paths of the files under `folder`, at any depth, whose names match the shell pattern `glob`.
function files.list(folder, glob)
  local paths = output_lines(("find %s -type f -name %s"):format(files.quote(folder), files.quote(glob or "*")))
  table.sort(paths)
  return paths
end

-- The text of all the files that `files.list` gives.
function files.read_all(folder, glob)
  local texts = {}
  for index, path in ipairs(files.list(folder, glob)) do
    texts[index] = files.read(path)
  end
  return table.concat(texts, "\n")
end

-- Calls `body` with the path of a new folder, removes the folder whatever happens, and returns body's result.
function files.with_folder(body)
  local folder = assert(output_lines("mktemp -d")[1], "mktemp failed")
  local ok, result = pcall(body, folder)
  os.execute(("chmod -R u+rwx %s; rm -rf %s"):format(files.quote(folder), files.quote(folder)))
  if not ok then
    error(result, 0)
  end
  return result
end

return files
