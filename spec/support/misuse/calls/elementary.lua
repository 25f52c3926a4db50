local add = require("spec.support.misuse.calls.add")

for name in ("erf log1p expm1 isnan isinf isfinite sign"):gmatch("%S+") do
  add.func(name, add.given(1.5))
  add.method("array", name)
end
add.func("float16", add.given(1.5))
add.func("bfloat16", add.given(1.5))
for name in ("asin acos atan sinh cosh log2 log10 deg rad trunc modf frexp"):gmatch("%S+") do
  add.method("array", name)
end
for name in ("atan2 pow fmod"):gmatch("%S+") do
  add.method("array", name, function(new)
    return new.vector
  end)
end
add.method("array", "ldexp", function(new)
  return new.indices
end, "indices")
