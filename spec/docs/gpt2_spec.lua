local child = require("spec.support.child")
local fails = require("spec.support.fails")
local files = require("spec.support.files")
local gpu = require("gpu")
local json = require("dkjson")
local new_tokenizer = require("examples.gpt2.tokenizer")
local random = require("spec.support.random")

-- GPT-2's files write a space as Ġ and a line feed as Ċ. Ã© are the two bytes of é, and âĢĻ the three of ’.
-- stylua: ignore
local TOKENS = {
  "a", "b", "c", "d", "e", "f", "s", "t", "1", "'", "!", "Ġ", "Ċ", "Ã", "©", "â", "Ģ", "Ļ",
  "bc", "ab", "Ġa", "'s", "Ã©", "fÃ©", "ĠĠ", "a1", "e'", "eâ", "<|endoftext|>",
}
local MERGES = "#version: 0.2\r\ne '\ne â\na 1\nb c\r\na b\nĠ a\n' s\nÃ ©\nf Ã©\nĠ Ġ\n"
local VOCABULARY = {}
for index, token in ipairs(TOKENS) do
  VOCABULARY[token] = index - 1
end

describe("the tokenizer of examples/gpt2.lua #nodevice", function()
  local encode, decode = new_tokenizer(VOCABULARY, MERGES)

  it("merges by rank, and never across the end of a word", function()
    local cases = {
      ["abc ab a"] = "a bc Ġ ab Ġa",
      ["e's a1"] = "e 's Ġa 1",
      ["café’s e’"] = "c a fÃ© â Ģ Ļ s Ġ e â Ģ Ļ",
      ["a   a\n\na  "] = "a ĠĠ Ġa Ċ Ċ a ĠĠ",
      ["a<|endoftext|>b"] = "a <|endoftext|> b",
      [""] = "",
    }
    for text, expected in pairs(cases) do
      local tokens, bytes = {}, {}
      for index, id in ipairs(encode(text)) do
        tokens[index], bytes[index] = TOKENS[id + 1], decode(id)
      end
      assert.equal(expected, table.concat(tokens, " "))
      assert.equal(text, table.concat(bytes))
    end
  end)

  it("refuses what it could get wrong", function()
    fails("does not know the class of ა (U+10D0)", encode, "aა")
    for _, text in ipairs({ "caf\233", "\169", "a\169", "\192\128", "\226\128" }) do
      fails("not UTF-8", encode, text)
    end
    fails("vocab.json lacks the token z", encode, "z")
    fails("merges.txt is empty", new_tokenizer, VOCABULARY, "")
    fails("merges.txt does not fit vocab.json", new_tokenizer, VOCABULARY, "version https://git-lfs.github.com/spec/v1")
  end)
end)

describe("examples/gpt2.lua", function()
  local WIDTH, HEADS, LAYERS, POSITIONS, EPSILON = 12, 3, 2, 20, 1e-5
  local DEPTH = WIDTH / HEADS

  local function list(count, value)
    local values = {}
    for index = 1, count do
      values[index] = value(index)
    end
    return values
  end

  local function make_weights()
    local generator, weights = random.new(5), {}
    local function vector(size, centre)
      return list(size, function()
        return (centre or 0) + generator:integer(-64, 64) / 128
      end)
    end
    local function add(name, rows, columns)
      weights[name .. ".weight"] = rows and list(rows, function()
        return vector(columns)
      end) or vector(columns, 1)
      weights[name .. ".bias"] = not name:find("^w") and vector(columns) or nil
    end
    add("wte", #TOKENS, WIDTH)
    add("wpe", POSITIONS, WIDTH)
    add("ln_f", nil, WIDTH)
    for layer = 0, LAYERS - 1 do
      add("h." .. layer .. ".ln_1", nil, WIDTH)
      add("h." .. layer .. ".attn.c_attn", WIDTH, 3 * WIDTH)
      add("h." .. layer .. ".attn.c_proj", WIDTH, WIDTH)
      add("h." .. layer .. ".ln_2", nil, WIDTH)
      add("h." .. layer .. ".mlp.c_fc", WIDTH, 4 * WIDTH)
      add("h." .. layer .. ".mlp.c_proj", 4 * WIDTH, WIDTH)
    end
    return weights
  end

  local function sum(count, term)
    local total = 0
    for index = 1, count do
      total = total + term(index)
    end
    return total
  end

  -- This goes through the whole text, with no cache, one number at a time.
  -- stylua: ignore
  local function next_token(weights, ids)
    local function linear(x, name)
      local weight, bias = weights[name .. ".weight"], weights[name .. ".bias"]
      return list(#bias, function(j) return bias[j] + sum(#x, function(i) return x[i] * weight[i][j] end) end)
    end
    local function norm(x, name)
      local mean = sum(#x, function(i) return x[i] end) / #x
      local spread = math.sqrt(sum(#x, function(i) return (x[i] - mean) ^ 2 end) / #x + EPSILON)
      local weight, bias = weights[name .. ".weight"], weights[name .. ".bias"]
      return list(#x, function(i) return (x[i] - mean) / spread * weight[i] + bias[i] end)
    end
    local function plus(a, b) return list(#a, function(i) return a[i] + b[i] end) end
    local function gelu(v)
      local power = math.exp(2 * math.sqrt(2 / math.pi) * (v + 0.044715 * v ^ 3))
      return 0.5 * v * (1 + (power - 1) / (power + 1))
    end
    local xs = list(#ids, function(at) return plus(weights["wte.weight"][ids[at] + 1], weights["wpe.weight"][at]) end)
    for layer = 0, LAYERS - 1 do
      local block = "h." .. layer
      local qkv = list(#xs, function(at) return linear(norm(xs[at], block .. ".ln_1"), block .. ".attn.c_attn") end)
      xs = list(#xs, function(at)
        local mixed = list(WIDTH, function(j)
          local head = math.floor((j - 1) / DEPTH) * DEPTH
          local powers = list(at, function(other)
            local score = sum(DEPTH, function(d) return qkv[at][head + d] * qkv[other][WIDTH + head + d] end)
            return math.exp(score / math.sqrt(DEPTH))
          end)
          return sum(at, function(other) return powers[other] * qkv[other][2 * WIDTH + j] end)
            / sum(at, function(other) return powers[other] end)
        end)
        local x = plus(xs[at], linear(mixed, block .. ".attn.c_proj"))
        local hidden = linear(norm(x, block .. ".ln_2"), block .. ".mlp.c_fc")
        return plus(x, linear(list(#hidden, function(i) return gelu(hidden[i]) end), block .. ".mlp.c_proj"))
      end)
    end
    local x = norm(xs[#xs], "ln_f")
    local ranked = list(#TOKENS, function(token)
      return { id = token - 1, score = sum(WIDTH, function(i) return weights["wte.weight"][token][i] * x[i] end) }
    end)
    table.sort(ranked, function(a, b) return a.score > b.score end)
    assert(ranked[1].score - ranked[2].score > 1e-3, "float32 could decide otherwise")
    return ranked[1].id
  end

  local function save_model(folder, weights, last_id)
    local arrays = {}
    for name, values in pairs(weights) do
      arrays["transformer." .. name] = gpu.array(values, "float32")
    end
    gpu.save(folder .. "/model.safetensors", arrays)
    local config = { model_type = "gpt2", activation_function = "gelu_new", layer_norm_epsilon = EPSILON }
    config.n_embd, config.n_head, config.n_layer, config.n_positions = WIDTH, HEADS, LAYERS, POSITIONS
    config.bos_token_id, config.eos_token_id = #TOKENS - 1, last_id
    files.write(folder .. "/config.json", json.encode(config))
    files.write(folder .. "/vocab.json", json.encode(VOCABULARY))
    files.write(folder .. "/merges.txt", MERGES)
  end

  it("continues a text as plain Lua does, and stops at the token that ends one", function()
    local weights, prompt = make_weights(), "a café's"
    local encode, decode = new_tokenizer(VOCABULARY, MERGES)
    local ids, made, first_at, newest = encode(prompt), {}, {}, nil
    for step = 1, 12 do
      local id = next_token(weights, ids)
      ids[#ids + 1], made[step] = id, decode(id)
      if not first_at[id] then
        first_at[id], newest = step, id
      end
    end
    assert.is_true(first_at[newest] > 4)
    files.with_folder(function(folder)
      local function run(count)
        return child.script("examples/gpt2.lua", { arguments = { folder, prompt, count } })
      end
      save_model(folder, weights, -1)
      assert.equal(prompt .. table.concat(made) .. "\n", child.output(run(12)))
      assert.matches("the model takes 20 tokens, not 21", run(21 - #encode(prompt)).stderr)
      save_model(folder, weights, newest)
      assert.equal(prompt .. table.concat(made, "", 1, first_at[newest] - 1) .. "\n", child.output(run(12)))
    end)
  end)

  it("has a benchmark, in which NumPy gives the same tokens #numpy #benchmark", function()
    files.with_folder(function(folder)
      save_model(folder, make_weights(), -1)
      local output = child.output(child.script("bench/gpt2.lua", { arguments = { folder, 12, "a café's" } }))
      assert.matches("The same 12 tokens after a prompt of 6.*times NumPy's speed", output)
    end)
  end)
end)
