local Random = require("spec.support.random")
local gm = require("gpu.math")
local objects = require("spec.support.objects")

local mat2, mat3, mat4, vec2, vec3, near = gm.mat2, gm.mat3, gm.mat4, gm.vec2, gm.vec3, objects.assert_near

describe("a matrix #nodevice", function()
  it("is a list of its rows, however it is made", function()
    local rows = { { x = 1, y = 2 }, { x = 3, y = 4 } }
    assert.same(rows, mat2(1, 2, 3, 4))
    assert.same(rows, mat2(vec2(1, 2), { 3, 4 }))
    assert.same(rows, mat2({ { 1, 2 }, { 3, 4 } }))
    assert.same(rows, mat2(mat2(1, 2, 3, 4)))
    near(mat3(1, 0, 0, 0, 2, 0, 0, 0, 3), mat3(vec3(1, 2, 3)), 0)
    near(mat2(5, 0, 0, 5), mat2(5), 0)
    assert.equal("mat2(vec2(1, 0), vec2(0, 1))", tostring(gm.identity(2)))
  end)

  it("shares no row with what it is made from", function()
    local row = vec2(1, 2)
    local m = mat2(row, row)
    local copy = mat2(m)
    m[1][2], m[2].x = 7, 8
    assert.same({ vec2(1, 2), mat2(1, 7, 8, 2), mat2(1, 2, 1, 2) }, { row, m, copy })
  end)

  it("has known determinants, traces and inverses", function()
    local m4 = mat4(1, 0, 2, -1, 3, 0, 0, 5, 2, 1, 4, -3, 1, 0, 5, 0)
    assert.same({ -2, -306, 30 }, { mat2(1, 2, 3, 4):det(), mat3(6, 1, 1, 4, -2, 5, 2, 8, 7):det(), m4:det() })
    assert.same({ 5, 6, 5 }, { mat2(1, 2, 3, 4):trace(), mat3(2):trace(), m4:trace() })
    near(mat3(-24, 18, 5, 20, -15, -4, -5, 4, 1), mat3(1, 2, 3, 0, 1, 4, 5, 6, 0):inverse(), 0)
  end)

  for size = 2, 4 do
    it(("of %d computes what loops over its elements do"):format(size), function()
      local random = Random.new(size)
      local a, b, v = objects.matrix(random, size), objects.matrix(random, size), objects.vector(random, size)
      local squares = 0
      for i = 1, size do
        local applied = 0
        for j = 1, size do
          local x, y, product = a[i][j], b[i][j], 0
          for k = 1, size do
            product = product + a[i][k] * b[k][j]
          end
          applied, squares = applied + x * v[j], squares + x * x
          near(product, (a * b)[i][j])
          local expected = { x + y, x - y, -x, 2 * x, x * 2, x / 2, x + 1, 1 - x, a[j][i], v[i] * b[1][j] }
          local results = { a + b, a - b, -a, 2 * a, a * 2, a / 2, a + 1, 1 - a, a:transpose(), v:outer(b[1]) }
          for index, m in ipairs(results) do
            assert.equal(expected[index], m[i][j])
          end
          local other = a * 1
          assert.is_true(a == other)
          other[i][j] = 9
          assert.is_false(a == other)
        end
        near(applied, (a * v)[i])
      end
      near(math.sqrt(squares), a:length())
    end)

    it(("of %d times its inverse is the identity"):format(size), function()
      local random = Random.new(size)
      for _ = 1, 300 do
        local a, b = objects.matrix(random, size), objects.matrix(random, size)
        near(gm.identity(size), a * a:inverse(), 1e-12 / math.abs(a:det()))
        near(a:det() * b:det(), (a * b):det(), 1e-10)
      end
    end)
  end
end)

describe("svd #nodevice", function()
  local function check(m, scale)
    local size, u, s, v = #m, m:svd()
    near(m, u * gm["mat" .. size](s) * v:transpose(), 1e-14 * (scale or m:length()))
    for _, rotation in ipairs({ u, v }) do
      near(gm.identity(size), rotation * rotation:transpose(), 1e-14)
      near(1, rotation:det(), 1e-14)
    end
    for i = 2, size do
      assert(s[i - 1] >= math.abs(s[i]), "the values are out of order")
    end
    return s
  end

  local function rotation(random, size)
    local z = objects.complex(random):normalize()
    return size == 2 and mat2(z.re, -z.im, z.im, z.re) or mat3(objects.quat(random):normalize())
  end

  it("gives known values, with a reflection in the last", function()
    near(vec2(math.sqrt(45), math.sqrt(5)), check(mat2(3, 0, 4, 5)))
    near(vec2(1, -1), check(mat2(0, 1, 1, 0)))
    near(vec3(3, 2, -1), check(mat3(vec3(1, -3, 2))))
    near(vec3(1, 1, -1), check(mat3(-1)))
    near(vec3(3, 0, 0), check(mat3(0) + 1))
  end)

  for size = 2, 3 do
    local mat = gm["mat" .. size]

    it(("factors random matrices of %d, at any scale"):format(size), function()
      local random = Random.new(size)
      for _ = 1, 1000 do
        local scale = random:pick({ 1, 1e-300, 1e300, 1e-20 })
        check(objects.matrix(random, size) * scale, 4 * scale)
      end
    end)

    it(("finds zero, tiny, repeated and negative values in matrices of %d"):format(size), function()
      local random, values = Random.new(size), { 2, 1 + 1e-8, 1 + 1e-15, 1, 1e-4, 1e-9, 1e-17, 1e-40, 0 }
      for _ = 1, 2000 do
        local s, index = gm["vec" .. size](0), 1
        for i = 1, size do
          index = random:integer(index, math.min(index + 4, #values))
          s[i] = values[index]
        end
        s[size] = s[size] * random:pick({ 1, -1 })
        near(s, check(rotation(random, size) * mat(s) * rotation(random, size)), 1e-14)
      end
    end)

    it(("factors every matrix of %d with elements of -1, 0 and 1"):format(size), function()
      for code = 0, 3 ^ (size * size) - 1 do
        local m = mat(0)
        for cell = 0, size * size - 1 do
          m[math.floor(cell / size) + 1][cell % size + 1] = math.floor(code / 3 ^ cell) % 3 - 1
        end
        check(m)
      end
    end)
  end

  it("gives NaN for a matrix with one", function()
    for _, m in ipairs({
      mat2(1, 0, 0 / 0, 1),
      mat2(0, 0, 0 / 0, 0),
      mat3(1, 0, 0, 0, 0 / 0, 0, 0, 0, 1),
      mat3(vec3(0, 0 / 0, 0)),
    }) do
      local _, s = m:svd()
      assert.is_true(s.x ~= s.x)
    end
  end)
end)
