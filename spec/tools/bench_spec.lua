-- The benchmark checks its own results. Here it runs at small sizes, and nothing is asserted of its times.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

local function run(rows, env, folder)
  env.BENCH_SIZE, env.HOSTS = "small", env.HOSTS or host.name
  return child.script("bench/run.lua", { arguments = rows, env = env, folder = folder, timeout = 600 })
end

local function ids_of(rows)
  local ids = {}
  local list = child.output(child.script("bench/run.lua", { arguments = { "--list", host.unpack(rows) } }))
  for id in list:gmatch("%S+") do
    ids[#ids + 1] = id
  end
  return ids
end

local function output_of_all(rows, env)
  local output = child.output(run(rows, env))
  for _, id in ipairs(ids_of(rows)) do
    assert.matches("\n" .. id .. ": ", output, 1, true)
  end
  assert.not_matches("NOT COMPARED", output)
  return output
end

-- Runs rows from a copy of bench/ with one change.
local function run_changed(path, from, to, rows, env)
  return files.with_folder(function(folder)
    child.output(
      child.shell(('cp -r bench %s && ln -s "$PWD/tools" %s'):format(files.quote(folder), files.quote(folder)))
    )
    local text, changes = files.read(folder .. "/" .. path):gsub(from, to)
    assert.equal(1, changes)
    files.write(folder .. "/" .. path, text)
    return run(rows, env, folder)
  end)
end

describe("the benchmark #emulator #benchmark", function()
  it("gives right results beside hand-written kernels and loops, and says that the device is no GPU", function()
    local env = { PEERS = "unchecked hand-written hand-tuned ffi", DTYPES = "float32 uint8 uint32" }
    local output = output_of_all({ "tuned", "handwritten" }, env)
    assert.matches("(emulated, not a GPU)", output, 1, true)
    assert.matches("\ntuned/saxpy: [^\n]*\n" .. ("  [^\n]*GB/s\n"):rep(5), output)
    assert.matches("\nhandwritten/matmul: [^\n]*\n  Lua[^\n]*\n  Lua[^\n]*, unchecked [^\n]*\n  hand%-written ", output)
    assert.matches("| the cost of checks, mean: at most 4% | ", output, 1, true)
  end)

  it("runs the rows of the runtime", function()
    local output = output_of_all({ "runtime" }, { PEERS = "none" })
    assert.matches("pooled, written +driver, written\n +1 B" .. (" +[%d.]+ [mu]?s"):rep(4) .. "\n", output)
    assert.matches("| `steps`: one compile | met: 1 |", output, 1, true)
    assert.matches("of MLS%-MPM[^\n]*\n[^\n]*ratio\n  lua%-gpu" .. (" +[%d.]+ [mu]?s"):rep(2) .. " +[%d.]+x\n", output)
    assert.not_matches("MISSED", output)
  end)

  it("leaves out a peer with one wrong element, and says so", function()
    local result = run_changed(
      "bench/kernels/saxpy.cu",
      "if %(i < count%)",
      "if (i < count - 1)",
      { "tuned/saxpy" },
      { PEERS = "hand-written", DTYPES = "float32" }
    )
    assert.matches(
      "- NOT COMPARED with hand-written in `saxpy` float32: 1 of 4096 wrong",
      child.output(result),
      1,
      true
    )
    assert.not_matches("| hand%-written", result.stdout)
  end)

  it("loses only the line of a peer that fails while it is timed", function()
    local env, faulty = { PEERS = "hand-written", DTYPES = "float32" }, "%0 assert(arg[1] ~= 'kernels')"
    local output =
      child.output(run_changed("bench/peers/server.lua", "requests.time%(runs%)", faulty, { "saxpy" }, env))
    assert.matches("- NOT COMPARED with hand-written in `saxpy` float32: it failed while it was timed", output, 1, true)
    assert.matches("\n| `saxpy` float32 | [%d.]+ |", output)
  end)

  it("stops a contender that does not answer", function()
    local result = child.shell("echo load | bench/runner/impatient 1 'echo version; exec sleep 500' | cat")
    assert.same({ "version\n", 0 }, { result.stdout, result.status })
    assert.matches("No answer in 1 s", result.stderr)
  end)

  it("gives NumPy's results in library calls #numpy", function()
    assert.matches("| `argsort`, uniform against NumPy: ", output_of_all({ "library" }, { PEERS = "numpy" }), 1, true)
  end)
end)

-- These build many kernels, so only LuaJIT runs them. The peers that need installing are left to `make bench-peers`.
if host.is_jit then
  describe("the benchmark on a CPU #native #nodevice #benchmark", function()
    local function on_cpu(env)
      env.LUA_GPU_DEVICE, env.LUA_GPU_CC = "native", false
      return env
    end

    it("finds that every ordinary workload agrees with its twin, and draws its chart", function()
      files.with_folder(function(folder)
        output_of_all({ "ordinary" }, on_cpu({ PEERS = "c", REPORT = folder }))
        local report = files.read(folder .. "/report.md")
        assert.matches("\n| all ordinary workloads against C, mean | [%d.]+ |\n", report)
        assert.equal(#ids_of({ "ordinary" }), select(2, files.read(folder .. "/ordinary.svg"):gsub("<rect x=", "")))
      end)
    end)

    it("gives NumPy's results in every pattern, two at a time, and each one's share of a copy #numpy", function()
      local output = output_of_all({ "library/copy", "patterns" }, on_cpu({ PEERS = "numpy", LANES = "2" }))
      assert.matches("\n| `crossed` | [%d.]+ | [%d.*]+ | [%d.]+ | %d+%% |\n", output)
    end)

    it("runs the examples", function()
      assert.matches("\n| `fluid` | [%d.]+ |", output_of_all({ "examples" }, on_cpu({ PEERS = "none" })))
    end)

    it("counts a workload once, whatever its dtypes, and no library call", function()
      local output = output_of_all({ "tuned/saxpy", "library/total" }, on_cpu({ PEERS = "c", HOSTS = "lua5.4 luajit" }))
      assert.matches("fastest peer, mean: [^|]*" .. ("| [^|]*, over 1 of %d+ workloads "):rep(2) .. "|\n", output)
      local mean = child.run([[
        local a, b = { id = "a" }, { id = "b" }
        local leads = { { row = a, speed = 2 }, { row = a, speed = 8 }, { row = b, speed = 16 } }
        print(("%.3f %d"):format(require("bench.runner.standings").mean(leads)))]])
      assert.equal("8.000 2\n", child.output(mean))
    end)

    it("fails where lua-gpu and a twin disagree, and goes on to the next row", function()
      local rows, env = { "tuned/saxpy", "library/copy" }, on_cpu({ PEERS = "c", DTYPES = "float32" })
      local result = run_changed("bench/workloads/constants.h", "R%(2.5%)", "R(3)", rows, env)
      assert.matches(
        "%- FAILED: LuaJIT in `saxpy` float32: %d+ of 4096 wrong in result 1.*\n| `copy` | ",
        result.stdout
      )
      assert.equal(1, result.status)
    end)

    it("refuses a peer that it does not know", function()
      local result = run({ "saxpy" }, on_cpu({ PEERS = "unheard" }))
      assert.matches("There is no peer 'unheard'. There are: .* ispc ", result.stderr)
      assert.equal(2, result.status)
    end)
  end)
end
