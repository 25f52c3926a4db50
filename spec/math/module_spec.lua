local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gm = require("gpu.math")
local host = require("spec.support.host")
local sorted_keys = require("spec.support.sorted_keys")

describe("gpu.math #nodevice", function()
  it("runs without the C module", function()
    local script = 'package.cpath = "" print(require("gpu.math").vec2(1, 2) * 2, package.loaded.gpu)'
    assert.equal("vec2(2, 4)\tnil\n", child.output(child.run(script)))
  end)

  it("has every name in its page of the manual", function()
    local page = files.read("docs/math.md")
    for _, name in ipairs(sorted_keys(gm)) do
      assert(page:find("`" .. name .. "[`(]"), name .. " is not in the manual")
    end
  end)

  local OPERANDS = "local gm = ... local v2, v3, m2, m4, q, z = gm.vec2(1), gm.vec3(1), gm.mat2(1), gm.mat4(1), "
    .. "gm.quat(1), gm.complex(1)\nlocal _ "

  for _, case in ipairs({
    { "_ = v2 + v3", "cannot compute vec2 + vec3" },
    { "_ = v2 * nil", "cannot compute vec2 * nil" },
    { "_ = {} - v2", "cannot compute table - vec2" },
    { "_ = v2 / '2'", "cannot compute vec2 / string" },
    { "_ = m2 * v3", "cannot compute mat2 * vec3" },
    { "_ = v2 * m2", "cannot compute vec2 * mat2" },
    { "_ = m2 / m2", "cannot compute mat2 / mat2" },
    { "_ = 1 / m2", "cannot compute number / mat2" },
    { "_ = q * v2", "cannot compute quat * vec2" },
    { "_ = q + z", "cannot compute quat + complex" },
    { "_ = z ^ z", "cannot compute complex ^ complex" },
    { "v2[3] = 1", "a vec2 has no component 3" },
    { "m2[1][1] = nil", "a component of a vec2 must be a number" },
    { "gm.vec2(1, nil)", "vec2 needs 2 numbers" },
    { "gm.vec2(1, 2, 3)", "vec2 needs 2 numbers" },
    { "gm.vec3(1, 2)", "vec3 needs 3 numbers" },
    { "gm.vec3(v2)", "vec3 needs 3 numbers" },
    { "gm.vec3({1, 2})", "vec3 needs 3 numbers" },
    { "gm.vec4(v2, 1)", "vec4 needs 4 numbers" },
    { "gm.mat2(1, 2, 3)", "mat2 needs 4 numbers" },
    { "gm.mat2(1, 2, 3, '4')", "mat2 needs 4 numbers" },
    { "gm.mat2(v2, v3)", "mat2 needs 4 numbers" },
    { "gm.mat3(v3, v3, {1, 2})", "mat3 needs 9 numbers" },
    { "gm.mat3(m4)", "mat3 needs 9 numbers" },
    { "gm.mat4(q)", "mat4 needs 16 numbers" },
    { "gm.identity(5)", "identity needs a size of 2, 3 or 4" },
    { "gm.quat(1, 2, 3)", "quat needs 4 numbers" },
    { "gm.complex(1, nil)", "complex needs 2 numbers" },
    { "v2:dot(v3)", "dot needs two objects of one class, not vec2 and vec3" },
    { "v2.length()", "length needs a vector, a matrix, a quat or a complex, not nil" },
    { "v2:distance(1)", "distance needs two objects of one class, not vec2 and number" },
    { "v2:cross(v3)", "cross needs two vec2 or two vec3, not vec2 and vec3" },
    { "v2:outer(v3)", "outer needs two vectors of one size" },
    { "v2:reflect(v3)", "reflect needs two vectors of one size" },
    { "v2:lerp(v2)", "lerp needs a number for its fraction, not nil" },
    { "v2:min(v3)", "min needs two operands" },
    { "gm.max(1, 2, 3)", "max needs two operands" },
    { "v2:clamp(0, v3)", "clamp needs a number or a vector" },
    { "v2:det()", "det needs a matrix, not vec2" },
    { "m4:svd()", "svd needs a mat2 or a mat3, not mat4" },
    { "gm.mat3(1, 2, 3, 4, 5, 6, 7, 8, 9):inverse()", "this mat3 is singular" },
    { "gm.complex(0):inverse()", "this complex is singular" },
    { "gm.axis_angle(gm.vec3(0), 1)", "axis_angle needs an axis that is not zero" },
    { "q:slerp(q)", "slerp needs a number for its fraction" },
    { "gm.noise(1, nil)", "noise needs 1 to 3 numbers" },
    { "gm.normal(0, v2)", "normal needs numbers" },
  }) do
    it("blames the caller for " .. case[1], function()
      fails("user:2: " .. case[2], host.evaluate, OPERANDS .. case[1], "user", gm)
    end)
  end

  it("blames the caller for a string, a foreign object or a plain table in any function", function()
    for _, name in ipairs(sorted_keys(gm)) do
      for _, operand in ipairs({ "'1'", "setmetatable({}, {__metatable = true})", "{x = 1, y = 2}" }) do
        local source = ("local gm, a = ..., %s\ngm.%s(a, a)"):format(operand, name)
        fails(("user:2: %s needs"):format(name), host.evaluate, source, "user", gm)
      end
    end
  end)
end)
