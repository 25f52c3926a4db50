-- MPI as a transport of bytes, under both MPIs. Each job costs a start of MPI, so one script checks several things.
local child = require("spec.support.child")
local files = require("spec.support.files")
local host = require("spec.support.host")
local ranks = require("spec.support.group.ranks")

local OPEN = 'local t = require("gpu.group.mpi").open()\n'
local LIBRARIES = { mpich = "libmpich.so.12", openmpi = "libmpi.so.40" }

local function run(mpi, count, source, options)
  options = options or {}
  options.timeout, options.env = 60, options.env or {}
  -- PoCL is slow to start, and no rank would use it.
  options.env.OCL_ICD_VENDORS = "/nonexistent"
  return ranks.run(mpi, count, OPEN .. source, options)
end

local function assert_clean(result)
  assert.same({ 0, "" }, { result.status, result.stderr })
  return result.outputs
end

local function assert_failed(result, text)
  assert(result.status ~= 0 and result.status ~= 124, "the status is " .. result.status .. "\n" .. result.stderr)
  assert(result.stderr:find(text, 1, true), result.stderr)
end

for _, mpi in ipairs(ranks.MPIS) do
  describe("the transport under " .. mpi .. " #mpi #posix", function()
    it("gathers strings, and delivers messages in order", function()
      local outputs = assert_clean(run(
        mpi,
        3,
        [[
        assert(require("gpu.group.mpi").open() == t)
        print(t.rank, t.size, t.local_rank, t.local_size, table.concat(t:allgather("r" .. t.rank), ","))
        local function text(rank, size)
          return (rank .. "\0\255abcd"):rep(math.ceil(size / 7)):sub(1, size)
        end
        for _, sizes in ipairs({ { 0, 0, 0 }, { 119, 120, 121 }, { 3000001, 0, 70000 } }) do
          local all = t:allgather(text(t.rank, sizes[t.rank]))
          for rank = 1, 3 do
            assert(#all == 3 and all[rank] == text(rank, sizes[rank]))
          end
        end

        local right, left = t.rank % 3 + 1, (t.rank + 1) % 3 + 1
        local first = t:start(
          { { right, text(t.rank, 2000003) }, { right, "" }, { t.rank, "me" }, { right, "x" } },
          { { left, 2000003 }, { t.rank, 2 }, { left, 0 } }
        )
        local second = t:start({}, { { left, 1 } })
        assert(t:finish(second)[1] == "x")
        local got = t:finish(first)
        assert(#got == 3 and got[1] == text(left, 2000003) and got[2] == "me" and got[3] == "")
        assert(#t:finish(t:start({}, {})) == 0)

        -- What is dropped still takes its message, and leaves the next one to the next receive.
        t:start({}, { { left, 500000 } })
        collectgarbage()
        t:allgather("")
        t:start({ { right, text(0, 500000) } }, {})
        collectgarbage()
        assert(t:finish(t:start({ { right, "next" } }, { { left, 4 } }))[1] == "next")

        local function refuses(words, method, ...)
          local ok, message = pcall(t[method], t, ...)
          assert(not ok and message:find(words, 1, true), message)
        end
        refuses("finished already", "finish", first)
        refuses("must be a string", "allgather", 5)
        refuses("a rank must be from 1 to 3", "start", { { right, "lost" }, { 4, "" } }, {})
        refuses("a number of bytes", "start", {}, { { left, -1 } })
        assert(t:finish(t:start({ { right, "kept" } }, { { left, 4 } }))[1] == "kept")
        t:start({}, { { left, 10 } })
        if t.rank == 2 then
          os.exit(0)
        elseif t.rank == 3 then
          os.exit(0, true)
        end
      ]]
      ))
      for rank = 1, 3 do
        assert.equal(("%d\t3\t%d\t3\tr1,r2,r3\n"):format(rank, rank), outputs[rank])
      end
    end)

    it("builds kernels in one cache, and shares out the cores", function()
      local source = [[
        local gpu = require("gpu")
        gpu.use(t.device)
        local rank = t.rank
        local sum = t:allgather(("%d"):format(gpu.generate({ 10 }, function(i) return i * rank end)[10]))
        print(t.device.backend, table.concat(sum, " "), require("gpu.core").capacity(t.device).units)
      ]]
      files.with_folder(function(folder)
        local env =
          { LUA_GPU_CACHE = folder, LUA_GPU_THREADS = false, CUDA_VISIBLE_DEVICES = "", EMULATED_DEVICES = "" }
        local outputs = assert_clean(run(mpi, 2, source, { env = env, flags = "--bind-to none" }))
        local _, cores = require("gpu.core").mpi.allowed_cores()
        local expected = ("native\t10 20\t%d\n"):format(math.max(1, math.floor(cores / 2)))
        assert.same({ expected, expected }, outputs)
        env.LUA_GPU_THREADS = "3"
        assert.equal("native\t10 20\t3\n", assert_clean(run(mpi, 2, source, { env = env }))[2])
      end)
    end)

    it("tells the others, again and again, that a rank has ended", function()
      local result = run(
        mpi,
        3,
        [[
        if t.rank == 2 then return end
        print(select(2, pcall(t.allgather, t, "")), select(2, pcall(t.start, t, {}, {})))
        if t.rank == 3 then
          io.stdout:flush()
          t:allgather("")
        end
      ]]
      )
      local message = "rank 2 has ended, but this one goes on: the ranks have drifted apart"
      assert_failed(result, message)
      assert.equal(2, select(2, result.outputs[3]:gsub(message, "")))
    end)

    it("refuses a message of another size, and fails the job even if that is caught", function()
      local result =
        run(mpi, 2, "pcall(t.finish, t, t:start({ { 3 - t.rank, 'abc' } }, { { 3 - t.rank, 2 + t.rank } }))")
      assert_failed(result, "rank 1 has sent 3 bytes where this one expects 4")
    end)

    for name, case in pairs({
      raises = { 'error("out of cheese")', "out of cheese" },
      exits = { 'io.stderr:write("giving up\\n") os.exit(3)', "giving up" },
      ["is killed"] = { 'io.stderr:write("killed\\n") os.execute("kill -9 $PPID")', "killed" },
    }) do
      it("ends the job when a rank " .. name, function()
        local source = ("if t.rank == 2 then %s end while true do os.execute('sleep 0.1') end"):format(case[1])
        assert_failed(run(mpi, 2, source, { merged = true }), case[2])
      end)
    end

    it("lets Ctrl-C end a wait", function()
      local source = [[
        while t.rank == 2 do os.execute("sleep 0.1") end
        os.execute("(sleep 0.3; kill -INT $PPID) &")
        t:allgather("")
      ]]
      assert_failed(run(mpi, 2, source), "interrupted!")
    end)

    it("uses the MPI of a host that has started it, and leaves the end to that host", function()
      files.with_folder(function(folder)
        local build = "cc spec/support/group/mpi_host.c $(pkg-config --cflags --libs %s) -l:%s %s -o %s/host"
        local flags = (mpi == "openmpi" and "-DOPEN_MPI " or "")
          .. (os.getenv("ASAN_OPTIONS") and "-fsanitize=address" or "")
        child.output(child.shell(build:format(host.name, LIBRARIES[mpi], flags, files.quote(folder))))
        local source = OPEN .. 'print(#t:allgather("")) if t.rank == 1 then print(pcall(t.allgather, t, "")) end'
        local outputs = assert_clean(ranks.command(mpi, 2, { folder .. "/host", source }, { timeout = 60 }))
        assert.matches("^2\nfalse\t.*rank 2 has ended.*\nfinalized by the host\n$", outputs[1])
        assert.equal("2\nfinalized by the host\n", outputs[2])
      end)
    end)
  end)
end

describe("MPI #mpi #posix", function()
  local ALONE = { UCX_TLS = "self,sm" }

  it("is a world of one without a launcher", function()
    local result = child.run(OPEN .. 'print(t.rank, t.size, t.local_size, t:allgather("a")[1])', { env = ALONE })
    assert.same({ status = 0, stdout = "1\t1\t1\ta\n", stderr = "" }, result)
  end)

  it("refuses a library that is not the launcher's", function()
    local result = run("openmpi", 2, "print('ran')", { env = { LUA_GPU_MPI = LIBRARIES.mpich, UCX_TLS = "self,sm" } })
    assert_failed(result, "(OMPI_COMM_WORLD_SIZE is 2), but libmpich.so.12 sees only one")
    assert.equal("", result.stdout)
  end)

  it("names a library that is missing, or is none of MPI", function()
    assert_failed(child.run(OPEN, { env = { LUA_GPU_MPI = "/no/libmpi.so" } }), "LUA_GPU_MPI names: /no/libmpi.so")
    assert_failed(child.run(OPEN, { env = { LUA_GPU_MPI = "libm.so.6" } }), "libm.so.6 is not a library of MPI")
  end)

  it("shares out the GPUs of a machine #toolkit", function()
    local function devices(count, emulated)
      local command = { "tools/with-emulator", host.name, "-e", OPEN .. "io.write(t.device.id)" }
      return assert_clean(ranks.command("mpich", count, command, { env = { EMULATED_DEVICES = emulated } }))
    end
    assert.same({ "cuda:1", "cuda:2", "cuda:1" }, devices(3, "90 90"))
    assert.same({ "cuda:1", "cuda:1" }, devices(2, "90"))
  end)
end)
