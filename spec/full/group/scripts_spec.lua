-- Whole scripts on every kind and size of group.
local child = require("spec.support.child")
local examples = require("spec.support.group.examples")
local files = require("spec.support.files")
local ranks = require("spec.support.group.ranks")
local setups = require("spec.support.group.setups")

local SETUPS = { setups.members(3), setups.gpus(2), setups.gpus(4) }
for _, mpi in ipairs(ranks.MPIS) do
  for count = 1, 4 do
    SETUPS[#SETUPS + 1] = setups.ranks(mpi, count)
  end
end

local function assert_failed(words, result)
  assert(result.status ~= 0 and result.status ~= 124, "the status is " .. result.status .. "\n" .. result.stderr)
  assert(result.stderr:find(words, 1, true), result.stderr)
end

local function describe_ends(setup)
  local function run(source, options)
    local start = 'local gpu = require("gpu") local is_last = gpu.device().rank == %d '
    return setup.run(start:format(setup.mpi and setup.size or 1) .. source, options)
  end

  for _, ending in ipairs({ "", "os.exit(0)" }) do
    it("reports a kernel's error that nothing has raised, when the script ends with '" .. ending .. "'", function()
      local result = run('gpu.generate(9, function(i) return assert(i < 9, "the last") and i end) ' .. ending)
      assert_failed("snippet.lua:1: the last", result)
    end)

    it("reports an error of one rank that was put by, when the script ends with '" .. ending .. "'", function()
      local result = run("if is_last then gpu.device():limit(10) end gpu.zeros(999) " .. ending)
      assert_failed("snippet.lua:1: out of device memory", result)
    end)
  end

  it("prints one profile of the script", function()
    local result = run("gpu.zeros(9):totable()", { env = { LUA_GPU_PROFILE = "1" } })
    assert.same({ 0, 1 }, { result.status, select(2, result.stderr:gsub("the profile of this script", "")) })
  end)

  if not setup.mpi then
    return
  end

  it("keeps the random numbers of a seed that came before it", function()
    local source = 'math.randomseed(7) require("gpu").device() print(math.random(1e9))'
    assert.equal(child.output(child.run(source)):rep(setup.size), child.output(setup.run(source)))
  end)

  local ENDS = {
    { "ends early", "os.exit(0)", "has ended, but this one goes on" },
    { "raises", 'error("gave up")', "gave up" },
    { "dies", 'io.stderr:write("dying") os.execute("kill -9 $PPID")', "dying" },
    { "reads alone", "print(a[1])", "drifted apart" },
  }
  for _, case in ipairs(ENDS) do
    it("ends the job and keeps the old file if a rank " .. case[1], function()
      files.with_folder(function(folder)
        local source = "local a = gpu.ones(9) gpu.save(arg[1], a) if is_last then %s end gpu.save(arg[1], gpu.zeros(9))"
        assert_failed(case[3], run(source:format(case[2]), { args = { folder .. "/a.npy" } }))
        assert.same({ 1, 1, 1, 1, 1, 1, 1, 1, 1 }, require("gpu").load(folder .. "/a.npy"):totable())
      end)
    end)
  end

  it("keeps the old file if a rank dies when the others have written their rows", function()
    files.with_folder(function(folder)
      local source = [[gpu.save(arg[1], gpu.ones(9))
        if is_last then
          require("gpu.core").npy.write_rows = function() os.execute("sleep 1; kill -9 $PPID") end
        end
        gpu.save(arg[1], gpu.zeros(9))]]
      assert_failed("", run(source, { args = { folder .. "/a.npy" } }))
      assert.same({ 1, 1, 1, 1, 1, 1, 1, 1, 1 }, require("gpu").load(folder .. "/a.npy"):totable())
    end)
  end)
end

for _, setup in ipairs(SETUPS) do
  describe("a group of " .. setup.title, function()
    for _, name in ipairs(examples.NAMES) do
      it(("runs examples/%s.lua unchanged"):format(name), function()
        examples.check(setup, name)
      end)
    end

    if setup.size == 3 or setup.size == 4 and not setup.mpi then
      for _, name in ipairs({ "files", "traffic", "failures", "fallback", setup.mpi and "drift" }) do
        it("passes all the checks of " .. name .. " #hosts", function()
          setups.check(setup, name, "all")
        end)
      end
      it("runs the examples with their small arrays copied", function()
        for _, name in ipairs(examples.NAMES) do
          examples.check(setup, name, { LUA_GPU_COPY_BELOW = "40" })
        end
      end)
      describe_ends(setup)
    end
  end)
end

describe("each of several ranks #native #hosts #mpi #posix", function()
  -- Garbage below some megabytes is not collected, so the array must be far larger.
  local SCRIPT, ARGS, BYTES = "spec/support/group/scripts/memory.lua", { "4096", "4096", "40" }, 4 * 4096 * 4096

  for size = 2, 4 do
    it(("holds 1/%d of an array that a long loop replaces"):format(size), function()
      local result = setups.ranks(ranks.MPIS[size % 2 + 1], size).run(SCRIPT, { args = ARGS })
      child.output(result)
      for _, output in ipairs(result.outputs) do
        local live, peak = output:match("^(%d+)\t(%d+)\n$")
        -- The pool rounds a part with its halos up by an eighth at most, and a step has two.
        assert(live / (BYTES / size) >= 1 and live / (BYTES / size) <= 1.13, output)
        assert(peak / (BYTES / size) <= 2.3, output)
      end
    end)
  end
end)
