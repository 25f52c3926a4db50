local gpu = require("gpu")
local host = require("spec.support.host")
local list = require("spec.support.list")

describe("a minimum or maximum along a row of float32 #schedules #hosts", function()
  for _, update in ipairs({ "top = math.max(top, row[j])", "if row[j] > top then top = row[j] end" }) do
    it("is the zero that Lua picks, with " .. update, function()
      local rows = list(24, function(i)
        local row = list(200, function(j)
          return -j
        end)
        row[3 * i + 5], row[150 - 2 * i] =
          tonumber(i % 2 == 0 and "0.0" or "-0.0"), tonumber(i % 3 == 0 and "0.0" or "-0.0")
        return row
      end)
      local make = host.evaluate(([[
        return function(scores, out, signs)
          return function(i)
            local row, result, top = scores[i], out[i], -math.huge
            for j = 1, #row do %s end
            for j = 1, #row do result[j] = math.exp(row[j] - top) end
            signs[i] = 1 / top
          end
        end
      ]]):format(update))
      local expected, signs = {}, gpu.zeros(#rows, "float32")
      for i = 1, #rows do
        make(rows, { [i] = {} }, expected)(i)
      end
      gpu.each(#rows, make(gpu.array(rows, "float32"), gpu.zeros({ #rows, 200 }, "float32"), signs))
      assert.same(expected, signs:totable())
    end)
  end
end)
