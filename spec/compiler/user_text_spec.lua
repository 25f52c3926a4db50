-- Names and messages may hold anything. They must never become code, in generated source or in a spreadsheet.
-- profile_spec.lua holds traces to the same.
local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local host = require("spec.support.host")

local TEXTS = {
  '"; BREACH "',
  "'; BREACH '",
  "a\n#error BREACH\n",
  "a\r#error BREACH",
  "ends in \\",
  '??/" BREACH ??/',
  "*/ BREACH /*",
  "// BREACH",
  "%s%n%999999d%",
  "a\0 BREACH",
  "\255\254\195 \226\128\174",
  "__kernel",
  "9",
  "",
  ("long"):rep(200),
}
local ALL = table.concat(TEXTS, "", 1, #TEXTS - 1)

-- The text is the chunk's name, a field's name, a message and a value.
local function kernel_with(text)
  local source = [[
    local t = ...
    return function(v)
      assert(v ~= 1, TEXT)
      if v == 2 then error(TEXT) end
      return v + t[TEXT][v - 2] + t.inner[TEXT] + (t.text == TEXT and 1 or 0)
    end]]
  local escaped = text:gsub(".", function(byte)
    return ("\\%03d"):format(byte:byte())
  end)
  source = source:gsub("TEXT", '"' .. escaped .. '"')
  return host.evaluate(source, text, { [text] = { 10 }, inner = { [text] = 100 }, text = text })
end

-- What is left of source without its file names, and with one word for all the names that we number.
local function structure_of(source)
  assert.is_nil(source:find("[^\n -~]"))
  assert.is_nil(source:find("??", 1, true))
  return (source:gsub('(#line %d+) "[^"\\\n]*"\n', "%1\n"):gsub("%f[%w_][a-z][a-z0-9_]*_line%d+", "name_1")):gsub(
    "%f[%w_][a-z][a-z0-9_]*_%d+%f[^%w_]",
    "name"
  )
end

describe("a user's text", function()
  for _, target in ipairs({ "opencl", "cuda" }) do
    it("changes nothing but names in source for " .. target .. " #nodevice", function()
      local function translate(text, name)
        return (structure_of(gpu.translate(kernel_with(text), { target = target, args = { "int32" }, name = name })))
      end
      local plain = translate("plain")
      for _, text in ipairs(TEXTS) do
        assert.equal(plain, translate(text), text)
        assert.equal(plain, translate("plain", (text:gsub("%z", ""))), text)
      end
    end)
  end

  it("may be the name of a variable or a function that C reserves", function()
    local kernel = host.evaluate([[
      local NULL, __global__, M_PI = 1, 2, {3}
      local function float(int) local kernel, _ = int * NULL, int + __global__ return kernel * _ + kernel + _ end
      return function(failure)
        local launch, inputs = float(failure), M_PI[failure]
        return launch * launch + inputs
      end]])
    assert.same({ 52 }, gpu.run_on_gpu({ 1 }, kernel))
  end)

  it("builds, and comes back whole in an error", function()
    local kernel, options = kernel_with(ALL), { name = ALL:gsub("%z", "") }
    local shown = ALL:gsub("%z", "\\000")
    assert.same({ 114 }, gpu.run_on_gpu({ 3 }, kernel, options))
    fails(":3: " .. shown .. " at element [1]", gpu.run_on_gpu, { 1 }, kernel, options)
    fails(":4: " .. shown .. " at element [1]", gpu.run_on_gpu, { 2 }, kernel, options)
    fails("the option 'name' cannot hold a zero byte", gpu.run_on_gpu, { 3 }, kernel, { name = ALL })
  end)

  it("is no format in a refusal", function()
    local kernel =
      host.evaluate("local t = ... return function(v) return t['%s%n'](v) end", "%n%s", { ["%s%n"] = os.time })
    fails("%n%s:1: a kernel cannot call the C function 't.%s%n'", gpu.run_on_gpu, { 1 }, kernel)
  end)

  it("is printed byte for byte", function()
    local source = ("require('gpu').each(1, function(i) print(%q, i) end)"):format(ALL)
    assert.equal(ALL .. "\t1\n", child.output(child.run(source)))
  end)
end)

describe("a name in a CSV header", function()
  -- Gives the file's first line, after checking that the names load as they were.
  local function round_trip(header)
    return files.with_folder(function(folder)
      local path = folder .. "/table.csv"
      gpu.save(path, gpu.array({ { 1.5, 2.5 } }), { header = header })
      local loaded, names = gpu.load(path)
      assert.same({ header, { { 1.5, 2.5 } } }, { names, loaded:totable() })
      assert.same({ 1.5 }, gpu.load(path, { columns = header[1] }):totable())
      return files.read(path):match("^[^\n]*")
    end)
  end

  it("is no formula to a spreadsheet", function()
    assert.equal("'=1+1,'@SUM(A1)", round_trip({ "=1+1", "@SUM(A1)" }))
    assert.equal("'+A1,'-log10(p)", round_trip({ "+A1", "-log10(p)" }))
    assert.equal('"\'\t=A1","\'-1+cmd|x"', round_trip({ "\t=A1", "-1+cmd|x" }))
    assert.equal('"a,=A1","b""=A1"', round_trip({ "a,=A1", 'b"=A1' }))
  end)

  it("keeps its own apostrophes, and gains none as a number", function()
    assert.equal("''=A1,'tis", round_trip({ "'=A1", "'tis" }))
    assert.equal('"-1.5","\'\'-1"', round_trip({ "-1.5", "'-1" }))
  end)

  it("holds any bytes but zeros", function()
    for _, text in ipairs(TEXTS) do
      if text:find("%z") then
        fails("must be a string without zero bytes", round_trip, { "x", text })
      else
        round_trip({ "x", text })
      end
    end
  end)
end)
