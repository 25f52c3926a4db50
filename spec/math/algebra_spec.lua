local Random = require("spec.support.random")
local gm = require("gpu.math")
local objects = require("spec.support.objects")

local complex, quat, vec3, near = gm.complex, gm.quat, gm.vec3, objects.assert_near

for _, name in ipairs({ "quat", "complex" }) do
  describe(("the arithmetic of a %s #nodevice"):format(name), function()
    it("divides, and takes a number as a real part", function()
      local random, two = Random.new(1), gm[name](2)
      for _ = 1, 50 do
        local a, b = objects[name](random), objects[name](random)
        near(a, a / b * b)
        near(two / 2, a * a:inverse())
        near(gm[name](a:dot(a)), a * a:conjugate())
        near(a:length() * b:length(), (a * b):length())
        near(a, a + b - b)
        near(a * -1, -a)
        local expected = { a + two, two + a, a - two, two - a, a * two, two * a, a / two, two / a }
        for index, actual in ipairs({ a + 2, 2 + a, a - 2, 2 - a, a * 2, 2 * a, a / 2, 2 / a }) do
          near(expected[index], actual)
        end
        assert.is_true(a == gm[name](a) and a ~= a:conjugate() and a ~= a + 1)
      end
    end)
  end)
end

describe("a quaternion #nodevice", function()
  it("multiplies as Hamilton's do", function()
    assert.same({ x = 0, y = 0, z = 1, w = 0 }, quat(1, 0, 0, 0) * quat(0, 1, 0, 0))
    assert.equal("quat(12, 30, 24, -60)", tostring(quat(2, 3, 4, 1) * quat(6, 7, 8, 5)))
  end)

  it("turns counterclockwise about an axis of any length", function()
    near(vec3(0, 1, 0), gm.axis_angle(vec3(0, 0, 5), math.pi / 2) * vec3(1, 0, 0))
    near(vec3(3, 1, 2), gm.axis_angle(vec3(1), 2 * math.pi / 3) * vec3(1, 2, 3))
  end)

  it("rotates as its matrix does, and its right factor first", function()
    local random = Random.new(2)
    for _ = 1, 50 do
      local a, b, v = objects.quat(random):normalize(), objects.quat(random):normalize(), objects.vector(random, 3)
      near(gm.mat3(a) * v, a * v)
      near(a * (b * v), a * b * v)
    end
  end)

  it("is interpolated at a steady rate, the shorter way round", function()
    local axis, start = vec3(1, 2, 3), gm.axis_angle(vec3(0, 1, 0), 1)
    for _, angle in ipairs({ 0, 1e-12, 1e-7, 0.01, 1, 3.1 }) do
      for _, t in ipairs({ 0, 0.25, 1, 1.5 }) do
        local stop, expected = gm.axis_angle(axis, angle) * start, gm.axis_angle(axis, angle * t) * start
        near(expected, start:slerp(stop, t), 1e-14)
        near(expected, start:slerp(-stop, t), 1e-14)
      end
    end
  end)
end)

describe("a complex number #nodevice", function()
  it("has known products, powers and polar forms", function()
    assert.same({ re = -5, im = 10 }, complex(1, 2) * complex(3, 4))
    assert.equal("complex(-3, 4)", tostring(complex(1, 2) ^ 2))
    near(complex(-11, -2), complex(1, 2) ^ 3)
    near(complex(0, 2), complex(-4) ^ 0.5)
    near(complex(0), complex(0) ^ 3, 0)
    near(complex(1), complex(0) ^ 0, 0)
    near(complex(0, 2), complex(math.log(2), math.pi / 2):exp())
    assert.equal(5, complex(3, -4):abs())
    near(-3 * math.pi / 4, complex(-1, -1):arg())
  end)

  it("has an angle that the sign of a zero does not change", function()
    assert.same({ math.pi, math.pi, 0 }, { (-complex(1, 0)):arg(), (-complex(1.0)):arg(), (-complex(0.0)):arg() })
  end)
end)
