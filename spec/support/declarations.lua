-- Holds the lists in one of our src/*/*_api.h against the vendor's headers, by having the C compiler assert.
local child = require("spec.support.child")
local files = require("spec.support.files")

local declarations = {}

-- The oldest CUDA that we support. A function's later versions may be missing from its driver.
local OLDEST_CUDA = 11020

local function compile(source, flags)
  return files.with_folder(function(folder)
    files.write(folder .. "/check.c", source)
    return child.shell(('cc -std=c11 -w -Isrc -I"$(tools/find-toolkit)/include" %s %s/check.c'):format(flags, folder))
  end)
end

local function trim(text)
  return (text:gsub("%s+", " "):match("^ ?(.-) ?$"))
end

-- Of "(int a, void (*b)(int, int))". A pointer to a function counts as any pointer.
local function split_parameters(list)
  local parameters = {}
  for parameter in list:sub(2, -2):gsub("[%w_%s*]+%b()%s*%b()", "void *callback"):gmatch("[^,]+") do
    parameters[#parameters + 1] = trim(parameter) ~= "void" and trim(parameter) or nil
  end
  return parameters
end

-- zip.h gives its parameters no names.
local function type_of(parameter)
  return parameter:match("^(.*[%s*])[%w_]+$") or parameter
end

-- Expands every list that the header defines, so that a new one is checked too.
local function read_ours(header)
  local source = { header, "#define CONSTANT(name, value) @constant #name value;" }
  source[3] = "#define FUNCTION(result, name, parameters) @function #name result @ parameters;"
  for list in header:gmatch("#define ([%u_]+)%(X%)") do
    source[#source + 1] = list .. (list:find("FUNCTIONS$") and "(FUNCTION)" or "(CONSTANT)")
  end
  for name in header:gmatch("#define (C[LU]_[%u%d_]+) ") do
    source[#source + 1] = ('@constant "%s" %s;'):format(name, name)
  end
  local text = child.output(compile(table.concat(source, "\n") .. "\n", "-E -P"))
  local constants, functions = {}, {}
  for name, value in text:gmatch('@constant "(.-)"(.-);') do
    constants[#constants + 1] = { name = name, value = trim(value) }
  end
  for name, result, list in text:gmatch('@function "(.-)"(.-)@%s*(%b())') do
    functions[#functions + 1] = { name = name, result = trim(result), parameters = split_parameters(list) }
  end
  return constants, functions
end

local Checker = {}
Checker.__index = Checker

function Checker:add(line, ...)
  self.lines[#self.lines + 1] = line:format(...)
end

function Checker:require(condition, message)
  self:add('_Static_assert(%s, "<<%s>>");', condition, message)
end

-- Compares the two expressions, and what they point to, as far down as our type says what that is.
function Checker:compare(type, ours, theirs, what)
  local _, depth = type:gsub("%*", "")
  for level = 0, type:find("void") and depth - 1 or depth do
    local a, b = ("*"):rep(level) .. ours, ("*"):rep(level) .. theirs
    self:require(("sizeof(%s) == sizeof(%s)"):format(a, b), what .. " has the wrong size")
    self:require(("KIND(%s) == KIND(%s)"):format(a, b), what .. " is of the wrong kind")
  end
end

-- `callee` is an expression for the vendor's function, and `list` its parameters.
function Checker:compare_function(ours, callee, list)
  local parameters, arguments = split_parameters(list), {}
  if #parameters ~= #ours.parameters then
    return self:require("0", ours.name .. " has the wrong number of parameters")
  end
  self:add("{")
  for index, parameter in ipairs(parameters) do
    arguments[index] = "theirs" .. index
    self:add(
      "%s; %s ours%d;",
      type_of(parameter) .. " " .. arguments[index],
      ours.parameters[index]:gsub("callback$", ""),
      index
    )
    self:compare(
      ours.parameters[index],
      "ours" .. index,
      arguments[index],
      ("%s: parameter %d"):format(ours.name, index)
    )
  end
  local call = ("%s(%s)"):format(callee, table.concat(arguments, ", "))
  if ours.result == "void" then
    self:require(("__builtin_types_compatible_p(void, __typeof__(%s))"):format(call), ours.name .. " has a result")
  else
    self:add("%s result;", ours.result)
    self:compare(ours.result, "result", call, ours.name .. ": the result")
  end
  self:add("}")
end

-- A plain name is a function's first version, "_v2" its second, and so on. Its typedefs are named after the
-- release of CUDA that brought each.
function Checker:compare_version(ours)
  local stem, number = ours.name:match("^(.*)_v(%d)$")
  stem, number = stem or ours.name, tonumber(number) or 1
  local versions, wanted = {}, 0
  for release, list in self.vendor:gmatch("PFN_" .. stem .. "_v(%d+)%)%s*(%b())") do
    versions[#versions + 1] = { release = release, list = list }
    wanted = wanted + (tonumber(release) <= OLDEST_CUDA and 1 or 0)
  end
  table.sort(versions, function(a, b)
    return tonumber(a.release) < tonumber(b.release)
  end)
  self:require(number == wanted and "1" or "0", ("%s should be version %d"):format(ours.name, wanted))
  if versions[number] then
    self:compare_function(ours, ("((PFN_%s_v%s)0)"):format(stem, versions[number].release), versions[number].list)
  end
end

-- Without the first line, cuda.h would rename plain names and hide the functions that they really are.
local INCLUDES = {
  cuda = "#define __CUDA_API_VERSION_INTERNAL\n#include <cuda.h>\n#include <cudaTypedefs.h>\n",
  nvrtc = "#include <nvrtc.h>\n",
  opencl = "#define CL_TARGET_OPENCL_VERSION 120\n#include <CL/cl.h>\n",
  cublas = "#include <cublas_v2.h>\n",
  cusolver = "#include <cusolverDn.h>\n",
  lapack = "#include <lapack.h>\n",
  cufft = "#include <cufft.h>\n",
  clblast = "#define CL_TARGET_OPENCL_VERSION 120\n#include <clblast_c.h>\n",
  cblas = "#include <cblas.h>\n",
  png = "#include <png.h>\n",
  jpeg = "#include <turbojpeg.h>\n",
  zip = "#include <zip.h>\n",
}

-- Gives a sorted list of what is wrong in `header`, the text of `api`'s file; and how many constants and
-- functions were checked.
function declarations.check(api, header)
  local constants, functions = read_ours(header)
  local checker = setmetatable({ lines = {}, vendor = child.output(compile(INCLUDES[api], "-E -P")) }, Checker)
  checker:add("%s#include <stddef.h>\n#include <stdint.h>", INCLUDES[api])
  -- Classes below 5 are integers, characters, enumerations and booleans.
  checker:add("#define KIND(x) (__builtin_classify_type(x) < 5 ? 1 : __builtin_classify_type(x))")
  checker:add("void check(void) {")
  for _, constant in ipairs(constants) do
    checker:require(
      ("(long long)(%s) == (long long)(%s)"):format(constant.name, constant.value),
      constant.name .. " has the wrong value"
    )
  end
  for _, ours in ipairs(functions) do
    local list = checker.vendor:match("%f[%w_]" .. ours.name .. "%)?%s*(%b())[^;{]*;") -- png.h has "(name)(...)".
    checker:require(list and "1" or "0", ours.name .. " is not declared")
    if list then
      checker:compare_function(ours, ours.name, list)
    end
    if api == "cuda" then
      checker:compare_version(ours)
    end
  end
  checker:add("}\n")

  local result, problems, seen = compile(table.concat(checker.lines, "\n"), "-fsyntax-only"), {}, {}
  for problem in result.stderr:gmatch('"<<(.-)>>"') do
    problems[#problems + 1] = not seen[problem] and problem or nil
    seen[problem] = true
  end
  problems[1] = problems[1] or result.status ~= 0 and result.stderr or nil
  table.sort(problems)
  return problems, #constants + #functions
end

return declarations
