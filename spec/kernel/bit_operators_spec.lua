-- The bit operators that LuaJIT 2.1 has had since July 2026.
local gpu = require("gpu")
local host = require("spec.support.host")

-- An older LuaJIT cannot parse them, but loads their opcodes, which are put in place of those of arithmetic.
local function patched()
  local UNM, ADDVV, BNOT = 20, 32, 89
  local dump = string.dump(function(a, b)
    return -a, a + b, a + b, a + b, a + b, a + b, a + b
  end, true)
  for index = 0, 6 do
    local instruction = index == 0 and string.char(UNM, 2, 0, 0) or string.char(ADDVV, 2 + index, 1, 0)
    local at = assert(dump:find(instruction, 1, true))
    dump = dump:sub(1, at - 1) .. string.char(BNOT + index) .. dump:sub(at + 1)
  end
  return assert(load(dump))
end

if host.is_jit then
  describe("LuaJIT's bit operators", function()
    it("give what its library does #doubles", function()
      local bit, parsed =
        require("bit"), load("return function(a, b) return ~a, a & b, a | b, a ~ b, a << b, a >> b, a ~>> b end")
      local as, bs = { 0, 5, -7, 2 ^ 31, 2 ^ 40 + 3, -2 ^ 31, 2.5 }, { 1, 33, 2, 31, -1, 0, 3.5 }
      local results = { gpu.map(parsed and parsed() or patched(), as, bs) }
      for index, name in ipairs({ "bnot", "band", "bor", "bxor", "lshift", "rshift", "arshift" }) do
        for i, a in ipairs(as) do
          assert.equal(bit[name](a, bs[i]), results[index][i], name)
        end
      end
    end)
  end)
end
