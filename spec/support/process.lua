-- Surroundings for specs of the runtime: a fork, a thread, a raw pointer, a locale with a decimal comma.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

local process = {}

-- Builds native.c in the folder. Gives Lua source after which `native(name, ...)` calls one of its functions.
function process.build_native(folder)
  local library = folder .. "/native.so"
  local command = "cc -shared -fPIC -pthread $(pkg-config --cflags %s) spec/support/c/native.c -o %s"
  child.output(child.shell(command:format(host.name, files.quote(library))))
  return ("local function native(name, ...) return assert(package.loadlib(%q, name))(...) end "):format(library)
end

-- Runs Lua source in a child that has `native`.
function process.run_with_native(source, options)
  return files.with_folder(function(folder)
    return child.run(process.build_native(folder) .. source, options)
  end)
end

-- Runs Lua source that has `native` in spec/support/c/embedder.c.
function process.run_embedded(threads, cycles, source, options)
  options = options or {}
  -- A sanitized module needs its runtime in the program.
  local sanitizer = os.getenv("ASAN_OPTIONS") and "-fsanitize=address" or ""
  return files.with_folder(function(folder)
    local build = "cc -g -pthread %s spec/support/c/embedder.c $(pkg-config --cflags --libs %s) -o %s/embedder"
    child.output(child.shell(build:format(options.flags or sanitizer, host.name, files.quote(folder))))
    files.write(folder .. "/script.lua", process.build_native(folder) .. source)
    -- ThreadSanitizer needs addresses that a newer kernel's randomness may take.
    local command = ("ulimit -s %d; setarch -R ./embedder %d %d script.lua"):format(
      options.stack_kibibytes or 8192,
      threads,
      cycles
    )
    return child.shell(command, { folder = folder, env = options.env, timeout = options.timeout or 1800 })
  end)
end

-- Runs Lua source in a child whose numbers are written as in German. Few machines have that locale installed.
function process.run_with_decimal_comma(source)
  return files.with_folder(function(folder)
    files.write(folder .. "/source", 'LC_NUMERIC\ndecimal_point ","\nthousands_sep ""\ngrouping -1\nEND LC_NUMERIC\n')
    -- It complains of the categories that are left out, so its status says nothing.
    child.shell("localedef -c -i ./source ./comma", { folder = folder })
    local prelude = 'local script = assert(load(%q, "=script")); assert(os.setlocale("comma", "numeric")); script()'
    return child.run(prelude:format(source), { env = { LOCPATH = folder } })
  end)
end

return process
