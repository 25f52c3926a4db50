-- gpu.math gives in a kernel what it gives on the host.
local gm = require("gpu.math")
local gpu = require("gpu")
local host = require("spec.support.host")

local INPUT = { 0.25, -1.5, 0.75, 2.0, -0.375, 3.25, 1.0 }

local SETTING = [[
  local gm = ...
  local vec2, vec3, vec4, mat2, mat3, mat4 = gm.vec2, gm.vec3, gm.vec4, gm.mat2, gm.mat3, gm.mat4
  return function(x)
    local v, w, z = vec3(x, 1, -2), vec3(0.5, x * x, 3), gm.complex(x, 2)
    local m, q = mat3(x, 1, 2, 0.5, 3, x, -1, 2, 5), gm.axis_angle(vec3(1, x, 2), x)
    %s
  end]]

local function assert_near(expected, actual, tolerance, path)
  if type(expected) ~= "table" then
    assert.near(expected, actual, tolerance * math.max(1, math.abs(expected)), path)
    return
  end
  assert.equal(getmetatable(expected), getmetatable(actual), path)
  for key, value in pairs(expected) do
    assert_near(value, actual[key], tolerance, path .. "." .. key)
  end
end

describe("gpu.math in a kernel #hosts #doubles", function()
  local cases = {
    vectors = "return {(2 * v - w / 4 + 1):cross(-w):normalize(), v:lerp(w, 2):reflect(vec3(0, 1, 0)), v:distance(w)}",
    components = "v[x > 0 and 1 or 3] = w[2]; return {vec4(v:clamp(-1, 1), 1):floor(), vec2(w):abs(), v:min(w):max(0)}",
    matrices = "return {m:inverse() * m:transpose(), m * v, m:det() + m:trace(), v:outer(w)[2]}",
    mat4 = "return mat4(vec4(v, 1), vec4(w, 0), vec4(1, 2, 3, 7), vec4(0, x, 1, 1)):inverse() * gm.identity(4)",
    quaternions = "return {q * v, gm.slerp(q, gm.quat(1), 0.3), q / gm.quat(1, 2, 3, x), mat3(q)}",
    complex = "return {z ^ 3 / (z + 1), z:exp():conjugate(), z:abs() + z:arg()}",
    svd = "local u, s, r = m:svd(); local _, t = mat2(x, 1, 2, -1):svd(); return {u * mat3(s) * r:transpose(), s, t}",
    noise = "return {gm.noise(x + 0.1), gm.noise(vec2(v) * 0.7), gm.noise(w * 1.3)}",
    ["a loop"] = "local p = vec3(0); while p:length() < 20 do p = m * p * 0.1 + p + w end; return p",
  }
  for name, body in pairs(cases) do
    it("agrees with the host on " .. name, function()
      local fn = host.evaluate(SETTING:format(body), "case", gm)
      local doubles, floats = gpu.run_on_gpu(INPUT, fn), gpu.run_on_gpu(INPUT, fn, { float = "float32" })
      for index, x in ipairs(INPUT) do
        assert_near(fn(x), doubles[index], 1e-11, "result")
        assert_near(fn(x), floats[index], 2e-4, "result")
      end
    end)
  end

  it("draws normal numbers", function()
    gpu.seed(3)
    local draws = gpu.generate(40000, function()
      return gm.normal(5, 2)
    end)
    assert.near(5, draws:mean(), 0.05)
    assert.near(2, draws:std(), 0.05)
  end)

  it("blames the kernel's line for a wrong operand", function()
    local ok, message = pcall(gpu.run_on_gpu, INPUT, host.evaluate(SETTING:format("return v + vec2(x)"), "case", gm))
    assert.is_false(ok)
    assert.matches("^case:6: cannot compute vec3 %+ vec2", message)
  end)
end)
