local halves = require("spec.support.algorithms.halves")
local products = require("spec.support.algorithms.products")

for dtype, shape in pairs({ float16 = { 300, 260 }, bfloat16 = { 7, 9 } }) do
  describe(dtype .. " #schedules", function()
    for name in pairs(halves.OPERATIONS) do
      it("gives what float32 does in " .. name, function()
        halves.check_operation(name, dtype, shape)
      end)
    end

    it("is multiplied in every layout", function()
      products.check(dtype, 19, 45, 37, products.LAYOUTS)
      products.check(dtype, 70, 300, 1, products.LAYOUTS)
      products.check(dtype, 1, 300, 70, products.BOTH_WAYS)
      products.check_stacks(dtype, { 3, 1, 40 }, { 3, 40, 33 })
    end)
  end)
end
