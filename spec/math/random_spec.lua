local Random = require("spec.support.random")
local gm = require("gpu.math")
local host = require("spec.support.host")
local objects = require("spec.support.objects")

describe("noise #nodevice", function()
  it("has the same values on both hosts", function()
    local values = { gm.noise(0.3), gm.noise(-7.25, 1e9 + 0.5), gm.noise(12.1, -0.7, 4090.6) }
    assert.same({ -0.26113432800000003, -0.21851806640625002, -0.18632776354611505 }, values)
    assert.same({ values[2], values[3] }, { gm.vec2(-7.25, 1e9 + 0.5):noise(), gm.noise(gm.vec3(12.1, -0.7, 4090.6)) })
  end)

  for rank = 1, 3 do
    local function at(point)
      return gm.noise(host.unpack({ point.x, point.y, point.z }, 1, rank))
    end

    it(("in %d dimensions is centred, fills -1 to 1, and is unlike the next cell's"):format(rank), function()
      local random, count, sum, largest, products = Random.new(rank), 10000, 0, 0, gm.vec4(0)
      for _ = 1, count do
        local point = objects.vector(random, 3) * 1000
        local value = at(point)
        sum, largest = sum + value, math.max(largest, math.abs(value))
        local far = gm.identity(3) * 2
        products = products + value * gm.vec4(at(point + far[1]), at(point + far[rank]), at(point + 2), value)
      end
      objects.assert_near(0, sum / count, 0.02)
      assert.is_true(largest > 0.75 and largest <= 1)
      objects.assert_near(gm.vec4(0, 0, 0, 1), products / products.w, 0.06)
    end)

    it(("in %d dimensions is 0 on the lattice, and smooth across cells and periods"):format(rank), function()
      local random = Random.new(rank)
      for _, whole in ipairs({ -4091, -1, 0, 1, 2854, 4090, 4091 }) do
        assert.equal(0, at(gm.vec3(whole)))
        for axis = 1, rank do
          local point, step = objects.vector(random, 3), gm.identity(3)[axis]
          point[axis] = whole
          objects.assert_near(at(point), (at(point - step * 1e-4) + at(point + step * 1e-4)) / 2, 1e-9)
          objects.assert_near(at(point + 0.3), at(point + 0.3 + step * 4091), 1e-10)
        end
      end
    end)
  end
end)

describe("a normal draw #nodevice", function()
  it("has the mean, deviation and tails that it should", function()
    math.randomseed(1)
    local count, sum, squares, beyond = 40000, 0, 0, 0
    for _ = 1, count do
      local x = (gm.normal(10, 3) - 10) / 3
      sum, squares, beyond = sum + x, squares + x * x, beyond + (math.abs(x) > 2 and 1 or 0)
    end
    objects.assert_near(gm.vec2(0, 1), gm.vec2(sum, squares) / count, 0.03)
    objects.assert_near(0.0455, beyond / count, 0.005)
  end)

  it("is standard by default, and follows math.randomseed", function()
    math.randomseed(2)
    local first = gm.normal()
    math.randomseed(2)
    assert.equal(first, gm.normal(0, 1))
  end)
end)
