-- A vector class as any game has one. It knows nothing of lua-gpu.

---@class flock.Vec
---@field x number
---@field y number
---@operator add(flock.Vec): flock.Vec
---@operator sub(flock.Vec): flock.Vec
---@operator mul(number): flock.Vec
local Vec = {}
Vec.__index = Vec

---@param x number
---@param y number
---@return flock.Vec
local function vec(x, y)
  return setmetatable({ x = x, y = y }, Vec)
end

---@param a flock.Vec
---@param b flock.Vec
---@return flock.Vec
function Vec.__add(a, b)
  return vec(a.x + b.x, a.y + b.y)
end

---@param a flock.Vec
---@param b flock.Vec
---@return flock.Vec
function Vec.__sub(a, b)
  return vec(a.x - b.x, a.y - b.y)
end

---@param a flock.Vec
---@param factor number
---@return flock.Vec
function Vec.__mul(a, factor)
  return vec(a.x * factor, a.y * factor)
end

---@return number
function Vec:length_squared()
  return self.x * self.x + self.y * self.y
end

---@return number
function Vec:length()
  return math.sqrt(self:length_squared())
end

return vec
