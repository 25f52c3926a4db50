-- The native device's threads, as a host sees them.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")
local process = require("spec.support.process")

-- `meet` launches elements that each wait for all the others, which only threads of their own can do.
local PRELUDE = [[
  local gpu = require("gpu")
  local function status(field)
    local file = assert(io.open("/proc/self/status"))
    local value = file:read("*a"):match(field .. ":%s*(%w+)")
    file:close()
    return value
  end
  local function threads() return tonumber(status("Threads")) end
  local function meet(shape, count)
    local arrived = gpu.zeros(1, "int32")
    return gpu.generate(shape, function()
      gpu.atomic_add(arrived, 1, 1)
      for _ = 1, 2e9 do
        if gpu.atomic_add(arrived, 1, 0) == count then return true end
      end
      return false
    end):all()
  end
]]

local function run(source, threads)
  return child.output(process.run_with_native(PRELUDE .. source, { env = { LUA_GPU_THREADS = threads } }))
end

describe("the native device's threads #native", function()
  it("each get one of a few heavy elements", function()
    assert.equal("true\ttrue\ttrue\n", run("print(meet(5, 5), meet({ 2, 2 }, 4), meet(2, 2))", "5"))
  end)

  it("are not started for a small launch, and are as many as LUA_GPU_THREADS says for a large one", function()
    local source = [[
      gpu.zeros(1)
      local before = threads()
      local function roots(count) return gpu.generate(count, function(i) return math.sqrt(i) end)[count] end
      print(roots(64) == 8, threads() - before, roots(4e6) == 2000, threads() - before)
    ]]
    assert.equal("true\t0\ttrue\t6\n", run(source, "7"))
    assert.equal("true\t0\ttrue\t0\n", run(source, "1"))
  end)

  it("are as many as the process may use cores", function()
    local source = PRELUDE
      .. "gpu.zeros(1); local before = threads(); gpu.generate(4e6, math.sqrt); print(threads() - before + 1)"
    local function count(launcher)
      local command = ("exec %s %s -e %s"):format(launcher, host.name, files.quote(source))
      return tonumber(child.output(child.shell(command, { env = { LUA_GPU_THREADS = false } })))
    end
    assert.equal(1, count("taskset -c " .. files.read("/proc/self/status"):match("Cpus_allowed_list:%s*(%d+)")))
    assert.is_true(count("") <= tonumber(child.output(child.shell("nproc"))))
  end)

  it("refuse a count that makes no sense", function()
    for _, count in ipairs({ "0", "-1", "two", "2.5", "1e9", "99999999999999999999" }) do
      local result = child.run('require("gpu").zeros(1)', { env = { LUA_GPU_THREADS = count } })
      assert.matches("LUA_GPU_THREADS must be a whole number from 1 to 4096", result.stderr, 1, true)
    end
  end)

  it("do every element once, however many there are of either", function()
    local source = [[
      local wrong = 0
      local shapes = { { 1, 1 }, { 1, 17 }, { 1, 40 }, { 1, 49 }, { 3, 33 }, { 2, 96 }, { 37, 3 }, { 700, 301 } }
      for _, shape in ipairs(shapes) do
        local visits, steps = gpu.zeros(shape, "int32"), 50
        for _ = 1, 20 do
          gpu.each(shape, function(i, j)
            local x = i
            for _ = 1, steps do x = x / 2 + j end
            visits[i][j] = visits[i][j] + (x > 0 and 1 or 0)
          end)
        end
        wrong = wrong + visits:ne(20):sum()
      end
      print(wrong == 0)
    ]]
    for _, threads in ipairs({ "1", "2", "3", "16" }) do
      assert.equal("true\n", run(source, threads))
    end
  end)

  it("sleep when they have no work, and take no signal", function()
    local source = [[
      local handled = status("SigCgt")
      assert(meet(3, 3))
      os.execute([=[
        for _ in $(seq 600); do
          [ "$(cat /proc/$PPID/task/*/status | grep -c "^State:.R")" = 0 ] && echo asleep && break
          sleep 0.1
        done
        for task in /proc/$PPID/task/*; do [ ${task##*/} = $PPID ] || grep SigBlk $task/status; done | sort -u
      ]=])
      -- The C library takes two real-time signals for itself when a thread starts.
      print(status("SigCgt"):sub(-8) == handled:sub(-8))
    ]]
    assert.matches("^asleep\nSigBlk:\tfffffffe7ffbfeff\ntrue\n$", run(source, "3"))
  end)

  it("start again in a forked child, which has its parent's arrays", function()
    local source = [[
      local kept = gpu.generate(1e6, function(i) return i end)
      assert(meet(3, 3) and #gpu.devices() > 1)
      for _ = 1, 2 do
        native("continue_in_child")
        print(meet(3, 3), (kept * 2):sum() == 1e6 * (1e6 + 1))
      end
      print(select(2, pcall(gpu.zeros, 1, { device = "opencl" })):match("was forked after"))
    ]]
    assert.equal("true\ttrue\ntrue\ttrue\nwas forked after\n", run(source, "3"))
  end)

  it("share nothing unguarded, as far as ThreadSanitizer sees", function()
    files.with_folder(function(folder)
      local sources = "spec/support/c/workers_stress.c src/driver/native/workers.c src/base/error.c"
        .. " src/os/*.c src/os/posix/*.c"
      local program = files.quote(folder .. "/stress")
      child.output(
        child.shell(("cc -Isrc -O1 -g -fsanitize=thread -pthread %s -o %s -lm -ldl"):format(sources, program))
      )
      -- ThreadSanitizer needs addresses that a newer kernel's randomness may take.
      local result = child.shell("setarch -R " .. program)
      assert.same({ "", "0 wrong\n" }, { result.stderr, result.stdout })
    end)
  end)

  it("run a kernel whose arrays would not fit the caller's stack", function()
    local source = [[
      local gpu = require("gpu")
      local totals = gpu.zeros(4)
      gpu.kernel(function()
        local tile, thread = gpu.shared(120000, "float64"), gpu.thread_id()
        for at = thread, 120000, 8 do tile[at] = at end
        gpu.barrier()
        if thread == 1 then totals[gpu.block_id()] = tile[120000 - gpu.block_id()] end
      end):launch({ grid = 4, block = 8 })
      io.write(("%d"):format(totals[4]))
    ]]
    local result = process.run_embedded(2, 1, source, { stack_kibibytes = 512, timeout = 200 })
    assert.equal("119996119996", child.output(result))
  end)
end)

describe("a host that has changed the floating-point mode #native", function()
  it("gets the same bits from its kernels, and keeps its mode", function()
    local source = [[
      local inputs = gpu.generate(300000, function(i) return i / 7 end)
      local function results(scale, tiny)
        local wide = inputs:map(function(v) return v / 3 + scale / 3 + (tiny * v) * 1e300 + 1 / 10 end)
        local narrow = inputs:map(function(v) return v * scale end, { float = "float32", dtype = "float32" })
        return wide:tobytes() .. wide[{ { 1, 5 } }]:map(math.sqrt):tobytes() .. narrow:tobytes()
      end
      local one, three, scale, tiny = tonumber("1"), tonumber("3"), tonumber("0.7"), tonumber("1e-310")
      local before, third = results(scale, tiny), one / three
      native("change_float_mode")
      results(2.5, 0.5)
      print(results(scale, tiny) == before, one / three > third)
    ]]
    assert.equal("true\ttrue\n", run(source, "3"))
  end)
end)
