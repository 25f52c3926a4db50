local child = require("spec.support.child")

describe("a profile of a million launches #heavy", function()
  it("counts them all in bounded memory, and says that its trace is cut", function()
    child.output(child.run([[
      local gpu = require("gpu")
      local a = gpu.zeros(1, "int32")
      local function resident_bytes()
        local status = assert(io.open("/proc/self/status"))
        local kilobytes = status:read("*a"):match("VmRSS:%s*(%d+)")
        status:close()
        return 1024 * kilobytes
      end
      local function count(i) a[i] = a[i] + 1 end
      local early, late
      local report = gpu.profile(function()
        for launch = 1, 1e6 do
          gpu.each(1, count)
          early = launch == 2e5 and resident_bytes() or early
        end
        late = resident_bytes()
      end)
      assert(late - early < 8e6, late - early)
      assert(a[1] == 1e6 and #report.kernels == 1)
      local row = report.kernels[1]
      assert(row.calls == 1e6 and row.bytes == 8e6 and row.time == report.kernel)
      local left_out = tostring(report):match("The trace is cut: it leaves out (9000%d%d) events")
      report:save(arg[0] .. ".json")
      assert(assert(io.open(arg[0] .. ".json")):read("*a"):find('"events_left_out":' .. left_out, 1, true))
    ]]))
  end)
end)
