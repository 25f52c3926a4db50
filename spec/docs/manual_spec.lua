-- The manual's lists are held against the module and its sources, so that neither can change without the other.
local files = require("spec.support.files")
local gpu = require("gpu")
local sorted_keys = require("spec.support.sorted_keys")

local read_all = files.read_all

local function all_matches(text, pattern, list)
  list = list or {}
  for found in text:gmatch(pattern) do
    list[#list + 1] = found
  end
  return list
end

-- The items for which `holds` is false. There must be some to try.
local function failing(items, holds)
  assert.is_true(#items > 0)
  local found = {}
  for _, item in ipairs(items) do
    found[#found + 1] = not holds(item) and item or nil
  end
  return found
end

-- The pieces of C source that word a refusal, with adjacent literals joined.
local function refusals_in_source()
  local compiler = read_all("src/compiler", "*.c"):gsub('"%s+"', "")
  local captures = (read_all("src/bind/values/captures", "*.c") .. files.read("src/bind/values/capture.c")):gsub(
    '"%s+"',
    ""
  )
  local pieces = all_matches(compiler, "%f[%w_]refuse%b()")
  all_matches(compiler, "%f[%w_]arena_fail%b()", pieces)
  all_matches(compiler, '%[REFUSAL_[%u_]+%] =%s*%b""', pieces)
  all_matches(compiler, 'translate_refused,%s*%b""', pieces)
  all_matches(read_all("src/compiler/race", "races.c"):gsub('"%s+"', ""), '"%%s: [^\n]+', pieces)
  all_matches(compiler, '"a kernel cannot %%s %%s; [^"]+"', pieces)
  all_matches(captures, "%f[%w_]tour_stop%b()", pieces)
  all_matches(captures, 'sizeof tour%->walk%->problem,%s*%b""', pieces)
  all_matches(captures, '[=?]%s+"[^"\n]+ [^"\n]+"', pieces)
  all_matches(captures, 'return "[^"\n]+"', pieces)
  -- What only passes another's words on, or is no fault of the function's, has no row.
  local worded = {}
  for _, piece in ipairs(pieces) do
    local has_words = piece:find('"[^"]*%a %a') and not piece:find("%%s'[:;] %%s\"")
    if has_words and not piece:find("internal error") and not piece:find("out of memory") then
      worded[#worded + 1] = piece
    end
  end
  return worded
end

local function refusals_in_manual()
  local phrases = {}
  for cell in files.read("docs/refusals.md"):gmatch("\n| (`[^|]*) |") do
    all_matches(cell, "`([^`]+)`", phrases)
  end
  return phrases
end

describe("the list of refusals #nodevice", function()
  local pieces, phrases = refusals_in_source(), refusals_in_manual()

  it("has a row for each of the compiler's", function()
    local function is_listed(piece)
      for _, phrase in ipairs(phrases) do
        if piece:find(phrase, 1, true) then
          return true
        end
      end
    end
    assert.same({}, failing(pieces, is_listed))
  end)

  it("quotes only what the compiler says", function()
    local source = table.concat(pieces, "\n")
    local function is_said(phrase)
      return source:find(phrase, 1, true)
    end
    assert.same({}, failing(phrases, is_said))
  end)
end)

describe("the API reference #nodevice", function()
  local page = files.read("docs/api.md")
  local code = " " .. table.concat(all_matches(page:gsub("```.-```", ""), "`([^`]+)`"), " ") .. " "

  local function is_named(name)
    return code:find("[ .:]" .. name .. "[^%w_]")
  end

  it("has every function of the module and every method of an array", function()
    assert.same({}, failing(sorted_keys(gpu), is_named))
    assert.same({}, failing(sorted_keys(require("gpu.core").array_methods), is_named))
  end)

  it("has every other method that editors are told of", function()
    assert.same({}, failing(all_matches(read_all("lua/gpu/meta"), "\nfunction %u%w*:([%w_]+)"), is_named))
  end)

  it("names no function that the module lacks", function()
    local function is_exported(name)
      return gpu[name]
    end
    assert.same({}, failing(all_matches(code, " gpu%.([%w_]+)"), is_exported))
  end)

  it("has every environment variable", function()
    assert.same({}, failing(all_matches(read_all("src") .. read_all("lua"), '"(LUA_GPU_[%u%d_]+)"'), is_named))
  end)
end)

describe("a link in the manual #nodevice", function()
  local function prose_of(page)
    return (files.read(page):gsub("```.-```", ""))
  end

  -- An anchor is its heading in lower case, without punctuation and with hyphens for spaces.
  local function has_anchor(page, anchor)
    for heading in ("\n" .. prose_of(page)):gmatch("\n#+ ([^\n]+)") do
      if heading:lower():gsub("[^%w_ -]", ""):gsub(" ", "-") == anchor then
        return true
      end
    end
  end

  it("leads to a file and a heading that exist", function()
    local pages, links = files.list("docs", "*.md"), {}
    table.insert(pages, "README.md")
    table.insert(pages, "CHANGELOG.md")
    for _, page in ipairs(pages) do
      for path, anchor in prose_of(page):gsub("`[^`]*`", ""):gmatch("%]%(([^:#)]*)#?([^:)]*)%)") do
        local target = path == "" and page or page:gsub("[^/]*$", "") .. path
        links[#links + 1] = { page = page, target = target, anchor = anchor }
      end
    end
    local function leads_somewhere(link)
      local file = io.open(link.target)
      return file and file:close() and (link.anchor == "" or has_anchor(link.target, link.anchor))
    end
    assert.same({}, failing(links, leads_somewhere))
  end)
end)
