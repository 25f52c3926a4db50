local gm = require("gpu.math")
local host = require("spec.support.host")
local near = require("spec.support.objects").assert_near

local vec2, vec3, vec4 = gm.vec2, gm.vec3, gm.vec4

describe("a vector #nodevice", function()
  it("is a record of its components, however it is made", function()
    assert.same({ x = 1, y = 2 }, vec2(1, 2))
    assert.same({ x = 1, y = 2, z = 3 }, vec3({ 1, 2, 3 }))
    assert.same({ x = 7, y = 7, z = 7, w = 7 }, vec4(7))
    assert.same({ x = 1, y = 2, z = 3, w = 4 }, vec4(vec3(vec2(1, 2), 3), 4))
    assert.same({ x = 1, y = 2 }, vec2(vec4(1, 2, 3, 4)))
    local v = vec3(1, 2, 3)
    assert.is_false(rawequal(v, vec3(v)))
    assert.equal(v, vec3(v))
  end)

  for size = 2, 4 do
    local vec = gm["vec" .. size]
    local function of(...)
      return vec(host.unpack({ ... }, 1, size))
    end

    it(("of %d is read and written by index"):format(size), function()
      local v = vec(0)
      for i = 1, size do
        v[i] = 10 * i
        assert.equal(10 * i, v[i])
      end
      assert.same(of(10, 20, 30, 40), v)
      assert.same({}, { v[0], v[1.5], v[size + 1], v.other })
    end)

    it(("of %d computes on each component"):format(size), function()
      local a, b = of(8, 4, 2, 16), of(1, 2, 4, -8)
      near(of(9, 6, 6, 8), a + b, 0)
      near(of(7, 2, -2, 24), a - b, 0)
      near(of(8, 8, 8, -128), a * b, 0)
      near(of(8, 2, 0.5, -2), a / b, 0)
      near(of(-1, -2, -4, 8), -b, 0)
      near(of(9, 5, 3, 17), a + 1, 0)
      near(of(9, 5, 3, 17), 1 + a, 0)
      near(of(7, 3, 1, 15), a - 1, 0)
      near(of(-7, -3, -1, -15), 1 - a, 0)
      near(of(16, 8, 4, 32), a * 2, 0)
      near(of(16, 8, 4, 32), 2 * a, 0)
      near(of(4, 2, 1, 8), a / 2, 0)
      near(of(2, 4, 8, 1), 16 / a, 0)
      near(of(1, 2, 2, -8), a:min(b), 0)
      near(of(8, 4, 4, 16), a:max(b), 0)
      near(of(3, 3, 2, 3), gm.min(3, a), 0)
      near(of(5, 4, 4, 5), a:clamp(b, 5), 0)
      near(of(1, 2, 4, 8), (-b):abs(), 0)
      near(of(-1, -1, -2, 4), (b / -2):floor(), 0)
      near(of(2.75, 2.5, 3.5, -2), b:lerp(a, 0.25), 0)
      assert.equal(({ 16, 24, -104 })[size - 1], a:dot(b))
      assert.same(of(8, 4, 2, 16), a)
    end)

    it(("of %d equals only one with the same class and components"):format(size), function()
      assert.is_true(of(1, 2, 3, 4) == of(1.0, 2.0, 3.0, 4.0))
      for i = 1, size do
        local other = of(1, 2, 3, 4)
        other[i] = 0
        assert.is_false(of(1, 2, 3, 4) == other)
      end
      assert.is_false(of(1, 2, 3, 4) == gm.quat(1, 2, 3, 4))
    end)
  end

  it("has the usual geometry", function()
    assert.equal(13, vec3(3, 4, 12):length())
    assert.equal(5, gm.distance(vec2(1, 1), vec2(4, 5)))
    near(vec2(0.6, 0.8), vec2(3, 4):normalize(), 0)
    near(vec3(0), vec3(0):normalize(), 0)
    near(vec3(-3, 6, -3), vec3(1, 2, 3):cross(vec3(4, 5, 6)), 0)
    assert.equal(-2, gm.cross(vec2(1, 2), vec2(3, 4)))
    near(vec3(1, 2, 3), vec3(1, -2, 3):reflect(vec3(0, 1, 0)), 0)
    near(gm.mat2(3, 4, 6, 8), vec2(1, 2):outer(vec2(3, 4)), 0)
  end)

  it("shares its functions of components with numbers", function()
    assert.same({ 1, 2, 3, 0, -2, 1.5, 2.5 }, {
      gm.min(1, 2),
      gm.max(1, 2),
      gm.clamp(5, 0, 3),
      gm.clamp(-5, 0, 3),
      gm.floor(-1.5),
      gm.abs(-1.5),
      gm.lerp(2, 4, 0.25),
    })
  end)

  it("prints alike on both hosts", function()
    assert.equal("vec4(1, 0, 2.5, 1e+20)", tostring(vec4(1.0, -vec2(0.0).x, 2.5, 1e20)))
  end)
end)
