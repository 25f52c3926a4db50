-- GPT-2 in float32, from a folder as Hugging Face's transformers library saves one.
local gpu = require("gpu")
local new_tokenizer = require("examples.gpt2.tokenizer")
local has_json, json = pcall(require, "dkjson")
assert(has_json, "this example reads JSON with dkjson: luarocks install dkjson, or on Debian apt install lua-dkjson")

---@param path string
---@return string
local function read(path)
  local file = assert(io.open(path, "rb"))
  local text = assert(file:read("*a"))
  file:close()
  return text
end

---@param path string
---@return table
local function read_json(path)
  local value, _, problem = json.decode(read(path))
  return type(value) == "table" and value or error(("%s: %s"):format(path, problem or "it holds no table"), 0)
end

---@param path string
---@return table<string, gpu.Array>
local function load_weights(path)
  local weights = {}
  for name, loaded in pairs(gpu.load(path, { dtype = "float32" })) do
    -- On a CPU, a vector times a matrix is fastest if each of the matrix's columns lies together in memory.
    local is_linear = name:find("%.c_%a+%.weight$")
    weights[name:gsub("^transformer%.", "")] = is_linear and loaded:transpose():clone():transpose() or loaded
  end
  return setmetatable(weights, {
    __index = function(_, name)
      error(("%s lacks the weights %s"):format(path, name), 0)
    end,
  })
end

---This is GPT-2's approximation by tanh, with the tanh written out.
---@param v number
---@return number
local function gelu(v)
  return v / (1 + math.exp(-2 * math.sqrt(2 / math.pi) * (v + 0.044715 * v * v * v)))
end

---@param folder string
return function(folder)
  local config = read_json(folder .. "/config.json")
  assert(config.model_type == "gpt2" and config.activation_function == "gelu_new", "the model must be a GPT-2")
  assert(config.scale_attn_weights ~= false and not config.scale_attn_by_inverse_layer_idx, "attention must be GPT-2's")
  local encode, decode = new_tokenizer(read_json(folder .. "/vocab.json"), read(folder .. "/merges.txt"))
  local weights = load_weights(folder .. "/model.safetensors")
  local width, heads, epsilon = config.n_embd, config.n_head, config.layer_norm_epsilon
  local depth = width / heads

  local function linear(x, name)
    return x:matmul(weights[name .. ".weight"]) + weights[name .. ".bias"]
  end

  local function layer_norm(x, name)
    local weight, bias, normal = weights[name .. ".weight"], weights[name .. ".bias"], gpu.empty(x.shape, "float32")
    gpu.each(#x, function(i)
      local sum, squares = 0.0, 0.0
      for j = 1, width do
        sum = sum + x[i][j]
      end
      local mean = sum / width
      for j = 1, width do
        squares = squares + (x[i][j] - mean) ^ 2
      end
      local spread = math.sqrt(squares / width + epsilon)
      for j = 1, width do
        normal[i][j] = (x[i][j] - mean) / spread * weight[j] + bias[j]
      end
    end)
    return normal
  end

  -- `x` has a row for each position from `first` to `last`. The cache is {keys or values, heads, positions, depth}.
  local function attend(x, name, cache, first, last)
    local projected = linear(x, name .. ".c_attn"):reshape({ #x, 3, heads, -1 }):permute({ 2, 3, 1, 4 })
    cache[{ {}, {}, { first, last } }] = projected[{ { 2, 3 } }]
    local past = cache[{ {}, {}, { 1, last } }]
    local scores = projected[1]:matmul(past[1]:transpose(-1, -2)) / math.sqrt(depth)
    if first < last then
      scores = gpu.where(gpu.range(first, last):unsqueeze(2):ge(gpu.range(1, last)), scores, -math.huge)
    end
    local mixed = scores:softmax({ dim = -1 }):matmul(past[2])
    return linear(mixed:permute({ 2, 1, 3 }):reshape({ #x, -1 }), name .. ".c_proj")
  end

  -- Gives the score of each token as the next, after `ids` at the positions from `first` on.
  local function predict(ids, caches, first)
    local last = first + #ids - 1
    local x = weights["wte.weight"]:gather(gpu.array(ids, "int32") + 1) + weights["wpe.weight"][{ { first, last } }]
    for layer, cache in ipairs(caches) do
      local block = "h." .. layer - 1
      x = x + attend(layer_norm(x, block .. ".ln_1"), block .. ".attn", cache, first, last)
      x = x + linear(linear(layer_norm(x, block .. ".ln_2"), block .. ".mlp.c_fc"):map(gelu), block .. ".mlp.c_proj")
    end
    return (rawget(weights, "lm_head.weight") or weights["wte.weight"]):matmul(layer_norm(x, "ln_f")[#x])
  end

  ---Calls `emit` with the likeliest next token, `count` times or until the model ends the text.
  ---@param ids integer[]
  ---@param count integer
  ---@param emit fun(id: integer)
  local function generate(ids, count, emit)
    ids = #ids > 0 and ids or { config.bos_token_id }
    local length, caches, first = #ids + count, {}, 1
    assert(length <= config.n_positions, ("the model takes %d tokens, not %d"):format(config.n_positions, length))
    for layer = 1, config.n_layer do
      caches[layer] = gpu.empty({ 2, heads, length, depth }, "float32")
    end
    for _ = 1, count do
      local id = predict(ids, caches, first):argmax() - 1
      if id == config.eos_token_id then
        break
      end
      emit(id)
      ids, first = { id }, first + #ids
    end
  end

  return { encode = encode, decode = decode, generate = generate }
end
