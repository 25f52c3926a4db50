-- Describes the types of LuaJIT's FFI, which its C API cannot. src/bind/values/cdata.c asks once for each type.
-- ffi.typeinfo gives an entry of LuaJIT's table of types, whose bits lj_ctype.h explains.
local floor, format, pcall, rawget, tonumber, tostring = math.floor, string.format, pcall, rawget, tonumber, tostring
local loaded = package.loaded
local debug = debug --[[@as table]]

local NUMBER, STRUCT, POINTER, ARRAY, ENUM, FUNCTION, ATTRIBUTE, FIELD, BIT_FIELD, CONSTANT =
  0, 1, 2, 3, 5, 6, 8, 9, 10, 11
local QUALIFIERS, ANONYMOUS_MEMBER = 1, 3
-- A flag's meaning depends on the kind of entry.
local BOOL, FLOAT, CONST, UNSIGNED, VARIABLE = 2 ^ 27, 2 ^ 26, 2 ^ 25, 2 ^ 23, 2 ^ 20
local VECTOR, COMPLEX, UNION, REFERENCE = BOOL, FLOAT, UNSIGNED, UNSIGNED

---The functions of the FFI that are needed here, once it has been met.
---@type table<string, function>
local ffi = {}

---@class gpu.TypeEntry
---@field info integer
---@field size? integer also a field's offset, or the flags of qualifiers
---@field sib? integer the next member
---@field name? string
---@field kind integer
---@field child integer
---@field attribute integer

---@class gpu.CMember
---@field name string
---@field offset? integer
---@field id? integer of its type
---@field problem? string in place of those two

---@class gpu.CType
---@field name? string
---@field raw_id? integer
---@field size? integer
---@field is_const? boolean
---@field has_const_parts? boolean
---@field is_variable? boolean
---@field problem? string It has this or one of the next four.
---@field dtype? gpu.DType
---@field members? gpu.CMember[]
---@field element? integer
---@field refers_to? integer

---@param bits integer
---@param flag number
---@return boolean
local function has(bits, flag)
  return floor(bits / flag) % 2 == 1
end

---@param id integer
---@return gpu.TypeEntry
local function entry_of(id)
  local entry = ffi.typeinfo(id)
  entry.kind, entry.child = floor(entry.info / 2 ^ 28) % 16, entry.info % 2 ^ 16
  entry.attribute = floor(entry.info / 2 ^ 16) % 256
  return entry
end

---@param id integer
---@return gpu.TypeEntry entry without attributes
---@return integer id
---@return boolean is_const whether an attribute said so
local function raw_entry_of(id)
  local entry, is_const = entry_of(id), false
  while entry.kind == ATTRIBUTE do
    is_const = is_const or entry.attribute == QUALIFIERS and has(entry.size, CONST)
    id = entry.child
    entry = entry_of(id)
  end
  return entry, id, is_const
end

---The members of an anonymous struct count as its parent's. Constants take no initializer, so they are kept apart.
---@param struct gpu.TypeEntry
---@param offset integer
---@param problem? string that all of these members have
---@param members gpu.CMember[]
---@param constants gpu.CMember[]
local function add_members(struct, offset, problem, members, constants)
  local entry = struct
  while entry.sib do
    entry = entry_of(entry.sib)
    if entry.kind == ATTRIBUTE and entry.attribute == ANONYMOUS_MEMBER then
      local inner, _, is_const = raw_entry_of(entry.child)
      local own = has(inner.info, UNION) and "part of a union" or is_const and "part of an anonymous const struct"
      add_members(inner, offset + entry.size, problem or own or nil, members, constants)
    elseif entry.kind == CONSTANT then
      constants[#constants + 1] = { name = entry.name, problem = "a static constant" }
    elseif entry.name and (entry.kind == BIT_FIELD or entry.kind == FIELD and problem) then
      members[#members + 1] = { name = entry.name, problem = problem or "a bit field" }
    elseif entry.name and entry.kind == FIELD then
      members[#members + 1] = { name = entry.name, offset = offset + entry.size, id = entry.child }
    end
  end
end

---@param entry gpu.TypeEntry
---@return gpu.CType
local function describe_number(entry)
  local info, size = entry.info, entry.size
  if has(info, BOOL) then
    return size == 1 and { dtype = "bool" } or { problem = "a wide bool" }
  elseif has(info, FLOAT) then
    return size <= 8 and { dtype = format("float%d", size * 8) } or { problem = "a long double" }
  end
  local dtype = format("%sint%d", has(info, UNSIGNED) and "u" or "", size * 8)
  return size <= 4 and { dtype = dtype } or { problem = "a 64-bit integer" }
end

---@param entry gpu.TypeEntry
---@return gpu.CType
local function describe_aggregate(entry)
  local is_variable = has(entry.info, VARIABLE)
  if entry.kind == STRUCT and has(entry.info, UNION) then
    return { problem = "a union" }
  elseif entry.kind == ARRAY and (has(entry.info, VECTOR) or has(entry.info, COMPLEX)) then
    return { problem = "a complex number or a SIMD vector" }
  elseif not is_variable and (entry.size or 0) == 0 then
    return { problem = "an aggregate with no size" }
  elseif entry.kind == ARRAY then
    return { element = entry.child, is_variable = is_variable }
  end
  local members, constants = {}, {}
  add_members(entry, 0, nil, members, constants)
  for i = 1, #constants do
    members[#members + 1] = constants[i]
  end
  return { members = members, is_variable = is_variable }
end

local PROBLEMS = { [POINTER] = "a pointer", [ENUM] = "an enum", [FUNCTION] = "a C function" }

local ctypes = {}

---@param ctype ffi.ctype*
---@return gpu.CType? description nil for a struct that may yet be defined
function ctypes.describe(ctype)
  local entry, raw_id, is_const = raw_entry_of(tonumber(ctype) --[[@as integer]])
  local description
  if entry.kind == STRUCT and not entry.size then
    return nil
  elseif entry.kind == NUMBER then
    description = describe_number(entry)
  elseif entry.kind == STRUCT or entry.kind == ARRAY then
    description = describe_aggregate(entry)
  elseif entry.kind == POINTER and has(entry.info, REFERENCE) then
    description = { refers_to = entry.child }
  else
    description = { problem = PROBLEMS[entry.kind] or "void" }
  end
  description.name, description.raw_id = tostring(ctype):sub(7, -2), raw_id
  description.is_const, description.has_const_parts = is_const or has(entry.info, CONST), is_const
  description.size = not (description.is_variable or description.refers_to) and entry.size or nil
  return description
end

---@param declaration string
---@return integer? id
function ctypes.parse(declaration)
  local is_parsed, ctype = pcall(ffi.typeof, declaration)
  return is_parsed and tonumber(ctype) --[[@as integer]] or nil
end

---@class gpu.FfiSamples
---@field metatypes table<integer, table> by the negative of a type's id
---@field typeof function
---@field is_gc64 boolean
---@field ctype ffi.ctype* of `array`
---@field id integer of that type
---@field array ffi.cdata* of variable length
---@field size integer of that array

---Busted, for one, wraps some of the FFI's functions in its own, which remember their results.
---@param wrapper any
---@return function?
local function unwrapped(wrapper)
  local candidate, index = wrapper, 0
  while type(wrapper) == "function" and index < 255 do
    if type(candidate) == "function" and debug.getinfo(candidate, "S").what == "C" then
      return candidate
    end
    index = index + 1
    candidate = select(2, debug.getupvalue(wrapper, index))
  end
  return nil
end

---None of this is LuaJIT's public interface, so it is tried on a struct first.
---@return gpu.FfiSamples? samples for the C part to check its own assumptions on; nil if ours do not hold
function ctypes.open()
  for _, name in ipairs({ "abi", "metatype", "new", "typeinfo", "typeof" }) do
    ffi[name] = loaded.ffi and debug and debug.getfenv and unwrapped(loaded.ffi[name])
    if not ffi[name] then
      return nil
    end
  end
  local metatable, metatypes = {}, debug.getfenv(ffi.metatype)
  local struct = ffi.metatype("struct { float first; uint16_t second; }", metatable)
  local second = ((ctypes.describe(struct) or {}).members or {})[2]
  local is_understood = second and second.offset == 4 and describe_number(entry_of(second.id)).dtype == "uint16"
  if not is_understood or rawget(metatypes, -tonumber(struct)) ~= metatable then
    return nil
  end
  local ctype, size = ffi.typeof("uint8_t[?]"), 37
  return {
    metatypes = metatypes,
    typeof = ffi.typeof,
    is_gc64 = ffi.abi("gc64"),
    ctype = ctype,
    id = tonumber(ctype),
    array = ctype(size),
    size = size,
  }
end

---@param ctype ffi.ctype*
---@param initializer table
---@return ffi.cdata*
function ctypes.new(ctype, initializer)
  return ffi.new(ctype, initializer)
end

return ctypes
