-- `print` in a kernel writes to standard output, so these run in a child.
local child = require("spec.support.child")

local function sorted_lines(text)
  local lines = {}
  for line in text:gmatch("([^\n]*)\n") do
    lines[#lines + 1] = line
  end
  table.sort(lines)
  return lines
end

describe("print in a kernel #backends", function()
  it("writes what the host would, before the call returns or raises #doubles", function()
    local source = [[
      local gpu = require("gpu")
      local first = 1
      local function report(i)
        print("100% %d", i, i / 2, i * 1e100, i == 1, nil, i > 1 and i or nil, math.floor(i / 2), -i * 4294967296)
        print()
        assert(i >= first, "too early")
      end
      gpu.each(3, report)
      io.write("--")
      for i = 1, 3 do report(i) end
      io.write("--")
      first = 2
      print(pcall(gpu.each, 1, report))
    ]]
    local device, host, failed = child.output(child.run(source)):match("^(.*)%-%-(.*)%-%-(.*)$")
    assert.equal(6, #sorted_lines(host))
    assert.same(sorted_lines(host), sorted_lines(device))
    assert.matches("^100%% %%d\t1\t[^\n]*\n\nfalse\t[^\n]*snippet.lua:6: too early at element %[1%]\n$", failed)
  end)
end)
