-- The benchmarks check their own results. Here they run at small sizes, and nothing is asserted of their times.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")

local SMALL = { env = { BENCH_SIZE = "small" } }

describe("the benchmarks #emulator", function()
  it("give right results in every row, and say that the device is no GPU", function()
    local output = child.output(child.script("bench/run.lua", SMALL))
    assert.matches("(emulated, not a GPU)", output, 1, true)
    local rows = child.output(child.script("bench/run.lua", { arguments = { "--list" } }))
    assert.matches("\nsaxpy\n", rows)
    for row in rows:gmatch("%S+") do
      assert.matches("\n" .. row .. ": ", output, 1, true)
    end
    assert.matches("lua%-gpu [^\n]*GB/s\n.*device%-to%-device copy[^\n]*GB/s\n", output)
    assert.matches("\nmatmul: .-lua%-gpu, unchecked .-CUDA, scalar.-The checks cost.-\nconvolution: ", output)
    assert.matches("pooled, written +driver, written\n +1 B" .. (" +[%d.]+ [mu]?s"):rep(4) .. "\n", output)
    assert.not_matches("MISSED", output)
  end)

  it("stop at one wrong element of a hand-written kernel", function()
    -- The benchmarks read their hand-written kernels from the current folder.
    local result = files.with_folder(function(folder)
      child.output(child.shell("cp -r bench " .. files.quote(folder)))
      local path = folder .. "/bench/kernels/saxpy.cu"
      files.write(path, (files.read(path):gsub("if %(i < count%)", "if (i < count - 1)")))
      return child.script("bench/run.lua", { arguments = { "saxpy" }, env = SMALL.env, folder = folder })
    end)
    assert.matches("CUDA, scalar, groups of 256: 1 of 4096 wrong", result.stderr, 1, true)
  end)
end)

-- It starts both hosts itself. The peers that need installing are left to `make bench-peers`.
if not host.is_jit then
  describe("the contest #emulator #numpy #hosts", function()
    local function run(arguments, env)
      env.BENCH_SIZE, env.DTYPES = "small", "float32 uint8 uint32"
      return child.shell("tools/python " .. arguments, { env = env, timeout = 300 })
    end

    it("finds every row right on both hosts and in FFI loops, and draws its chart", function()
      files.with_folder(function(folder)
        local output =
          child.output(run("bench/contest/main.py", { PEERS = "lua5.4 luajit numpy ffi", REPORT = folder }))
        assert.matches("(emulated, not a GPU)", output, 1, true)
        assert.not_matches("NOT COMPARED", output)
        assert.matches(
          "| row | Lua 5.4 | LuaJIT | NumPy | LuaJIT FFI | share |",
          files.read(folder .. "/tables.md"),
          1,
          true
        )
        assert.equal(2 * 14, select(2, files.read(folder .. "/peers.svg"):gsub("<rect x=", "")))
      end)
    end)

    it("stops at a wrong result", function()
      assert.equal(0, run("bench/contest/main.py nbody", { PEERS = "openmp" }).status)
      local changed = "-c 'import works; works.SCALE = 3; import main' saxpy"
      local result = run(changed, { PEERS = "lua5.4", PYTHONPATH = "bench/contest" })
      assert.matches("Lua 5.4 has %d+ of 3000 wrong in result 1 of saxpy", result.stderr)
    end)
  end)
end
