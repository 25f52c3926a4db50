-- What the specs of Windows share. Lua's own files and variables are not UTF-8 there, so they go through the shell.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

local windows = {}

-- What tools/windows has built and installed.
windows.BUILD = assert(os.getenv("SPEC_WINDOWS"), "these specs run under tools/windows")
windows.MODULE = ("%s/%s/gpu/core.dll"):format(windows.BUILD, host.name)
windows.LIBRARIES = os.getenv("SPEC_WINDOWS_LIBRARIES")
windows.COMPILERS = windows.BUILD .. "/compilers"

-- No code page has all of these.
windows.FOREIGN = "Zoë 日本 Ж 🎮"

-- Runs a shell command, in which each %s is the next word in quotes, and gives its output.
function windows.shell(command, ...)
  local words = {}
  for i, word in ipairs({ ... }) do
    words[i] = files.quote(word)
  end
  return child.output(child.shell(command:format(host.unpack(words))))
end

-- A path of Linux as Windows spells it.
function windows.path(path)
  return "Z:" .. path:gsub("/", "\\")
end

-- The output of a script that starts with the module loaded, after it has set these variables of Windows.
function windows.run(variables, source, options)
  local lines = { "local wine = require('wine')" }
  for name, value in pairs(variables) do
    lines[#lines + 1] = ("wine.set_variable(%q, %s)"):format(name, value and ("%q"):format(value) or "nil")
  end
  lines[#lines + 1] = "local gpu = require('gpu')"
  return child.output(child.run(table.concat(lines, "; ") .. "\n" .. source, options))
end

-- Copies the module to `folder`/gpu, and gives the options under which a child loads that copy.
function windows.with_module_in(folder)
  windows.shell("mkdir -p %s && cp %s %s", folder .. "/gpu", windows.MODULE, folder .. "/gpu")
  return { env = { SPEC_CPATH = ("%s/?.dll;%s/%s/?.dll"):format(folder, windows.BUILD, host.name) } }
end

return windows
