-- Draws lua-gpu's speed over a rival's, as bars on a logarithmic axis.
local chart = {}

local LEFT, TOP, ROW, DOUBLING = 190, 74, 18, 80
local LEAST, MOST = -3, 3 -- In doublings.
local WINS, LOSES = { "#1f6fb4", "#8dbbe0" }, { "#c8401e", "#eba48f" }

---@param speed number
---@return number x
local function place(speed)
  return LEFT + DOUBLING * (math.min(math.max(math.log(speed, 2), LEAST), MOST) - LEAST)
end

---@param x number
---@param y number
---@param words string
---@param anchor? string
---@return string
local function text(x, y, words, anchor)
  local escaped = words:gsub("`", ""):gsub("&", "&amp;"):gsub("<", "&lt;")
  return ('<text x="%.0f" y="%.0f" text-anchor="%s">%s</text>'):format(x, y, anchor or "start", escaped)
end

---@param captions string[] Two lines.
---@param leads bench.Lead[][] Those of one or two hosts. The rows are drawn in the order of the first's speed.
---@return string svg
function chart.draw(captions, leads)
  table.sort(leads[1], function(a, b)
    return a.speed > b.speed
  end)
  local right, bottom, second = place(2 ^ MOST), TOP + ROW * #leads[1], {}
  for _, lead in ipairs(leads[2] or {}) do
    second[lead.row] = lead
  end
  local parts = {
    ('<svg xmlns="http://www.w3.org/2000/svg" width="%.0f" height="%d"'):format(right + 190, bottom + 12),
    ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>',
    text(12, 20, captions[1]),
    text(12, 38, captions[2]),
  }
  for doubling = LEAST, MOST do
    local x, colour = place(2 ^ doubling), doubling == 0 and "black" or "#ddd"
    parts[#parts + 1] = ('<path d="M%.0f %dV%d" stroke="%s"/>'):format(x, TOP - 4, bottom, colour)
    parts[#parts + 1] = text(x, TOP - 10, ("%g"):format(2 ^ doubling), "middle")
  end
  for index, first in ipairs(leads[1]) do
    local y, figures = TOP + ROW * (index - 1), {}
    for host, lead in ipairs({ first, second[first.row] }) do
      local x, width = place(math.min(1, lead.speed)), math.abs(place(lead.speed) - place(1))
      local bar = '<rect x="%.1f" y="%d" width="%.1f" height="7" fill="%s"/>'
      parts[#parts + 1] = bar:format(x, y - 5 + 7 * host, width, (lead.speed >= 1 and WINS or LOSES)[host])
      figures[host] = ("%.2f"):format(lead.speed)
    end
    parts[#parts + 1] = text(LEFT - 10, y + 13, first.row.label, "end")
    parts[#parts + 1] = text(right + 10, y + 13, ("%s of %s"):format(table.concat(figures, " / "), first.rival))
  end
  return table.concat(parts, "\n") .. "\n</svg>\n"
end

return chart
