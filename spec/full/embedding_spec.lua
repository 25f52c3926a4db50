-- The module inside a C program, with several states.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

-- Runs `source` in spec/support/embedder.c, and gives what it printed. Anything on standard error fails.
local function embed(threads, cycles, source, flags, env)
  return files.with_folder(function(folder)
    local build = "cc -g -pthread %s spec/support/embedder.c $(pkg-config --cflags --libs %s) -o %s/embedder"
    child.output(child.shell(build:format(flags or "", host.name, files.quote(folder))))
    files.write(folder .. "/script.lua", source)
    -- ThreadSanitizer needs addresses that a newer kernel's randomness may take.
    local command = ("setarch -R ./embedder %d %d script.lua"):format(threads, cycles)
    local result = child.shell(command, { folder = folder, env = env, timeout = 1800 })
    assert.equal("", result.stderr)
    return child.output(result)
  end)
end

describe("four states on four threads", function()
  it("share nothing unguarded, as far as ThreadSanitizer sees", function()
    local flags, build = "-O1 -g -fsanitize=thread", os.getenv("BUILD") .. "/threads"
    child.output(
      child.shell(("make -s build HOSTS=%s BUILD=%s CFLAGS='%s'"):format(host.name, files.quote(build), flags))
    )
    -- Each starts at another script, so that they meet in first uses as well as in repeated ones.
    local source = [[
      local thread = ...
      local scripts, folder = require("spec.support.faults.scripts"), tostring(thread)
      os.execute("mkdir -p " .. folder)
      for turn = 1, #scripts do
        local script = scripts[(turn + math.floor(thread / 2)) % #scripts + 1]
        assert(script.run(folder) == script.answer, script.name)
      end
      io.write("+")
    ]]
    local env = {
      LUA_CPATH = ("%s/%s/?.so"):format(build, host.name),
      LUA_GPU_CACHE = "cache",
      -- The drivers are not instrumented, so their own synchronisation is partly invisible.
      TSAN_OPTIONS = "ignore_noninstrumented_modules=1",
    }
    assert.equal(("+"):rep(8), embed(4, 2, source, flags, env))
  end)
end)

describe("a state that is opened and closed 200 times", function()
  it("leaves no memory, file or thread behind, even with work queued", function()
    local source = [[
      local _, cycle = ...
      local gpu = require("gpu")
      local a = gpu.full({ 512, 512 }, cycle, "float32")
      assert(a[1]:map(function(v) return v + 1 end):sum() == 512 * (cycle + 1))
      kept = { a, a * 2, a[2]:map(function(v) return v + 1 end) }
      if cycle == 50 or cycle == 200 then
        local status = assert(io.open("/proc/self/status")):read("*a")
        print(status:match("VmRSS:%s*(%d+)"), status:match("Threads:%s*(%d+)"))
        io.stdout:flush()
        os.execute("ls /proc/$PPID/fd | wc -l")
      end
    ]]
    local figures = {}
    for figure in embed(1, 200, source):gmatch("%d+") do
      figures[#figures + 1] = tonumber(figure)
    end
    assert.same({ figures[2], figures[3] }, { figures[5], figures[6] })
    assert.is_true(figures[4] - figures[1] < 8000, ("it grew from %d to %d kB"):format(figures[1], figures[4]))
  end)
end)
