-- Runs ahead of every script of the specs under Wine. It gives them the Linux shell, so that the specs of every system
-- are the same, and gives busted the little that it needs of two C modules.
local wine = require("wine")

local is_jit = rawget(_G, "jit") ~= nil

local function execute(command)
  local status = wine.shell(command)
  if is_jit then
    return status * 256
  end
  return status == 0 or nil, "exit", status
end

-- The command runs to its end first, and its output is then read from a file.
local function popen(command)
  local path = os.getenv("SPEC_WINDOWS") .. "/scratch/" .. os.tmpname():gsub("%W", "") .. tostring({}):gsub("%W", "")
  local status = wine.shell(("(%s\n) >'%s'"):format(command, path))
  local file, pipe = assert(io.open(path, "rb")), {}
  function pipe.read(_, ...)
    return file:read(...)
  end
  function pipe.lines(_, ...)
    return file:lines(...)
  end
  function pipe.close()
    file:close()
    os.remove(path)
    return status == 0 or nil, "exit", status
  end
  return pipe
end

rawset(os, "execute", execute)
rawset(io, "popen", popen)

function package.preload.term()
  return {
    isatty = function()
      return false
    end,
  }
end

function package.preload.system()
  return { gettime = os.time, monotime = os.clock }
end
