-- Draws a matrix in the terminal.
local SHADES = " .:-=+*#%@"
local COLUMNS = 78

---@param matrix number[][]
---@param brightness fun(value: number): number From 0 to 1.
return function(matrix, brightness)
  local height, width = #matrix, #matrix[1]
  local rows = math.ceil(COLUMNS * height / width / 2) -- A character is twice as tall as it is wide.
  for row = 1, rows do
    local line = {}
    for column = 1, COLUMNS do
      local value = matrix[math.ceil((row - 0.5) * height / rows)][math.ceil((column - 0.5) * width / COLUMNS)]
      local shade = 1 + math.floor(brightness(value) * (#SHADES - 1) + 0.5)
      line[column] = SHADES:sub(shade, shade)
    end
    print((table.concat(line):gsub(" +$", "")))
  end
end
