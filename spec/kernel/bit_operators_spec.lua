-- Lua 5.4's bit operators on words of 32 bits, and those that LuaJIT 2.1 has had since July 2026.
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
    it("give what its library does #doubles #x86", function()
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
else
  local random = require("spec.support.random")

  -- Each @ stands for a smaller expression.
  local FORMS = {
    "(@ + @)",
    "(@ - @)",
    "(@ * @)",
    "(@ ~ @)",
    "(@ | @)",
    "(@ & @)",
    "(~@)",
    "(-@)",
    "(@ << 13)",
    "(@ << 40)",
    "(@ >> 7)",
    "(@ >> 33)",
    "(@ >> (i % 40))",
    "(@ // 8)",
    "(@ % 1000)",
    "(@ & 0xFFFFFFFF)",
    "(@ & 0xFFFFFFFF)",
    "(@ % 0x100000000)",
    "(@ < @ and @ or @)",
    "math.max(@, @)",
  }
  local LEAVES = { "a", "b", "c", "a", "b", "word", "wide", "i", "0x9E3779B9", "0x80000000", "(-5)" }

  local function expression(generator, depth)
    if depth == 0 then
      return LEAVES[generator:integer(1, #LEAVES)]
    end
    return (
      FORMS[generator:integer(1, #FORMS)]:gsub("@", function()
        return expression(generator, generator:integer(0, depth - 1))
      end)
    )
  end

  local HASH = [[
    return function(word, wide, i)
      local a, b, c = word, word >> 3, wide
      for _ = 1, 2 + i % 3 do
        a = @ & 0xFFFFFFFF
        if @ & 4 == 0 then b = a ~ (b >> 5) else c = @ end
        b = b ~ (@ & 0xFFFFFFFF)
      end
      return a, b, c, a ~ b
    end]]

  describe("bits that are picked by a constant, in one branch #schedules #hosts", function()
    it("are the right ones", function()
      local pick = load([[
        return function(a, b, c)
          if c > 0 then return (a & 0x7FFFFFFFFFFFFFFF) | (b & ~0x7FFFFFFFFFFFFFFF) end
          return a
        end]])()
      local as, bs, cs, expected = {}, {}, {}, {}
      for i = 1, 64 do
        as[i], bs[i], cs[i] = i * 0x1E3779B97F4A7C15, i * 0x3F58476D1CE4E5B9, i % 3
        expected[i] = pick(as[i], bs[i], cs[i])
      end
      local picked = gpu.map(pick, gpu.array(as, "int64"), gpu.array(bs, "int64"), cs, { dtype = "int64" })
      assert.same(expected, picked:totable())
    end)
  end)

  describe("integers that are masked to 32 bits #schedules #hosts", function()
    it("may be added to words that are read in another order", function()
      local words = gpu.range(1, 203, 1, "uint32")
      local sum = load("local a = ... return function(i) return (a[i] * 5 & 0xFFFFFFFF) + a[204 - i] end")(words)
      for i, value in ipairs(gpu.generate(203, sum):totable()) do
        assert.equal(4 * i + 204, value)
      end
    end)

    for seed = 1, 6 do
      it("give Lua's results in random program " .. seed, function()
        local generator, words, wides, indices = random.new(seed), {}, {}, {}
        local hash = assert(load((HASH:gsub("@", function()
          return expression(generator, 3)
        end))))()
        local expected = { {}, {}, {}, {} }
        for i = 1, 70 do
          words[i], wides[i], indices[i] = i * 2654435761 % 0x100000000, (i - 35) * 0x123456789AB, i
          for which, result in ipairs({ hash(words[i], wides[i], i) }) do
            expected[which][i] = result
          end
        end
        local operands = { gpu.array(words, "uint32"), gpu.array(wides, "int64"), gpu.array(indices, "int32") }
        local results =
          { gpu.map(hash, operands[1], operands[2], operands[3], { dtype = { "uint32", "int64", "int64", "uint32" } }) }
        for which, result in ipairs(results) do
          assert.same(expected[which], result:totable())
        end
      end)
    end
  end)
end
