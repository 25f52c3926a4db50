local counts = require("spec.support.counts")
local gpu = require("gpu")

describe("a lazy array that a function captures", function()
  it("is computed once, when a kernel that reads it is launched", function()
    local doubled = gpu.array({ 1, 2, 3 }) * 2
    local function read(i)
      return doubled[i] + 1
    end
    assert.equal(2, counts.launches(gpu.generate, 3, read))
    assert.equal(1, counts.launches(gpu.generate, 3, read))
    assert.same({ 3, 5, 7 }, gpu.generate(3, read):totable())
  end)

  it("is not computed by translating, and gives the source that it gives afterwards", function()
    local doubled, options = gpu.array({ 1, 2, 3 }) * 2, { args = { "int32" } }
    local function read(i)
      return doubled[i]
    end
    assert.equal(0, counts.launches(gpu.translate, read, options))
    local source = gpu.translate(read, options)
    assert.equal(1, counts.launches(doubled.eval, doubled))
    assert.equal(source, (gpu.translate(read, options)))
  end)

  it("may be written by the kernel, and leaves its operand as it was", function()
    local operand = gpu.array({ 1, 2, 3 })
    local doubled = operand * 2
    gpu.each(3, function(i)
      doubled[i] = doubled[i] + i
    end)
    assert.same({ 3, 6, 9 }, doubled:totable())
    assert.same({ 1, 2, 3 }, operand:totable())
  end)
end)
