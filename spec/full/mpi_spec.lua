-- MPI counts in ints, so these sizes need several of its messages. The two ranks take about 13 GB together.
local ranks = require("spec.support.group.ranks")

describe("a message of over 2 GiB #mpi #posix", function()
  -- LuaJIT has no string of that size, so there it is only longer than one piece.
  local source = [[
    local t = require("gpu.group.mpi").open()
    local block = ("0123456"):rep(149797)
    local count = jit and 1025 or 2049
    local function check(text)
      assert(#text == count * #block)
      for index = 0, count - 1 do
        assert(text:sub(index * #block + 1, (index + 1) * #block) == block)
      end
    end
    local own = t.rank == 1 and block:rep(1024) .. block:rep(count - 1024) or ""
    local got = t:finish(t.rank == 1 and t:start({ { 2, own } }, {}) or t:start({}, { { 1, count * #block } }))
    check(got[1] or own)
    got = nil
    collectgarbage()
    check(t:allgather(own)[1])
    io.write("whole")
  ]]
  for _, mpi in ipairs(ranks.MPIS) do
    it("arrives whole under " .. mpi, function()
      local result = ranks.run(mpi, 2, source)
      assert.same({ 0, "wholewhole", "" }, { result.status, result.stdout, result.stderr })
    end)
  end
end)
