-- Runs a child on the native device, with a script that stands in for the compiler, and watches or hinders it.
local child = require("spec.support.child")
local files = require("spec.support.files")
local process = require("spec.support.process")

local watched_compiler = {}

-- Each compiler leaves a file in running/ while it lasts, and notes how many it sees. The file `wish` says what else.
-- To "meet" is to wait until two have been seen at once, and to "hold" is to wait for another wish.
local WRAPPER = [[
#!/bin/sh
cd "$(dirname "$0")"
touch running/$$
ls running | wc -l >>seen
case $(cat wish) in
meet) for _ in $(seq 400); do grep -qvx " *1" seen && break; sleep 0.05; done ;;
hold) while [ "$(cat wish)" = hold ]; do sleep 0.02; done ;;
fail) rm running/$$; echo "not today"; exit 1 ;;
interrupt) mkdir interrupted 2>/dev/null && kill -INT $PPID ;;
esac
cc "$@"
status=$?
rm running/$$
exit $status
]]

local PRELUDE = [[
local gpu = require("gpu")
local function wish(word) local file = assert(io.open(FOLDER .. "/wish", "w")); file:write(word); file:close() end
]]

-- Gives the child's result, whose `most` is the most compilers that ran at once.
function watched_compiler.run(source, forks)
  return files.with_folder(function(folder)
    files.write(folder .. "/compiler", WRAPPER)
    files.write(folder .. "/wish", "")
    files.write(folder .. "/seen", "")
    child.output(child.shell("chmod +x compiler && mkdir running", { folder = folder }))
    local env = { LUA_GPU_DEVICE = "native", LUA_GPU_CC = folder .. "/compiler", LUA_GPU_CACHE = "off" }
    env.LUA_GPU_SCHEDULE, env.LUA_GPU_THREADS = false, false
    -- What a parent's thread had allocated is lost to a forked child.
    env.LSAN_OPTIONS = forks and "detect_leaks=0" or nil
    local result = (forks and process.run_with_native or child.run)(
      ("FOLDER = %q "):format(folder) .. PRELUDE .. source,
      { env = env }
    )
    result.most = 0
    for count in files.read(folder .. "/seen"):gmatch("%d+") do
      result.most = math.max(result.most, tonumber(count))
    end
    return result
  end)
end

return watched_compiler
