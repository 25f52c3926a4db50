-- Rounds a number to the nearest float32, by arithmetic that both hosts have. It takes the exponent as unlimited.
return function(number)
  if number == 0 or number - number ~= 0 then
    return number * 1.0
  end
  local size, unit = math.abs(number * 1.0), 1.0
  while size / unit >= 2 ^ 24 do
    unit = unit * 2
  end
  while size / unit < 2 ^ 23 do
    unit = unit / 2
  end
  -- A double near 2^52 has no fraction, so the sum rounds to even.
  return (size / unit + 2 ^ 52 - 2 ^ 52) * (number < 0 and -unit or unit)
end
