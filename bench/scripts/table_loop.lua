-- Prints the seconds that a plain loop takes to read ("sum") or to build ("copy") a table of SIZE x SIZE floats.
--
--   lua5.4 bench/scripts/table_loop.lua sum|copy SIZE
local size = assert(tonumber(arg[2]))

local matrix = {}
for i = 1, size do
  matrix[i] = {}
  for j = 1, size do
    matrix[i][j] = i + j / size
  end
end

local loops = {}

function loops.sum()
  local total = 0.0
  for i = 1, #matrix do
    local row = matrix[i]
    for j = 1, #row do
      total = total + row[j]
    end
  end
  return total
end

function loops.copy()
  local copy = {}
  for i = 1, #matrix do
    local row, new_row = matrix[i], {}
    for j = 1, #row do
      new_row[j] = row[j]
    end
    copy[i] = new_row
  end
  return copy
end

local loop = loops[arg[1]]
loop()
collectgarbage()
local started = os.clock()
loop()
print(os.clock() - started)
