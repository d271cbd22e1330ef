-- Neural layers and optimisers.
local pn = require "perilune"

---@type table<string, bench.Program>
local programs = {}

function programs.softmax(x)
  local e = (x - x:maximum { dims = 1 }):exp()
  return e / e:sum { dims = 1 }
end

function programs.layer_norm(x, gain, bias)
  local centred = x - x:mean { dims = 1 }
  local variance = (centred * centred):mean { dims = 1 }
  return centred / (variance + 1e-5):sqrt() * gain + bias
end

function programs.convolution_layer(x, w)
  local side = x:size(1) - 2
  return pn.tabulate({ side, side, w:size(4) }, function(i, j, f)
    local total = 0
    for c = 1, x:size(3) do
      for b = 1, 3 do
        for a = 1, 3 do total = total + w(a, b, c, f) * x(i + a - 1, j + b - 1, c) end
      end
    end
    return math.max(total - 18, 0)
  end)
end

function programs.adam(target)
  local x, m, v = pn.zeros(#target), pn.zeros(#target), pn.zeros(#target)
  for t = 1, 50 do
    local gradient = 4 * (x - target) * (x - target) * (x - target) + 0.1 * x
    m = 0.9 * m + 0.1 * gradient
    v = 0.999 * v + 0.001 * gradient * gradient
    x = x - 0.01 * (m / (1 - 0.9 ^ t)) / ((v / (1 - 0.999 ^ t)):sqrt() + 1e-8)
  end
  return x
end

function programs.perceptron(x, first, second, third)
  local hidden = pn.max((first - 0.5):matmul(x) + 0.1, 0)
  hidden = pn.max((second - 0.5):matmul(hidden) / 16 + 0.1, 0)
  return 1 / (1 + pn.exp(-(third - 0.5):matmul(hidden) / 16))
end

function programs.attention(q, k, v)
  local out = pn.zeros(q:shape(), { dtype = "f32" })
  for head = 1, q:size(3) do
    local part = { {}, {}, head }
    local scores = k[part]:transpose():matmul(q[part]) / 8
    local e = (scores - scores:maximum { dims = 1 }):exp()
    out[part] = v[part]:matmul(e / e:sum { dims = 1 })
  end
  return out
end

function programs.norm_and_pool(x)
  local each_channel = { dims = { 1, 2, 4 }, corrected = false }
  local y = (x - x:mean { dims = { 1, 2, 4 } }) / (x:var(each_channel) + 1e-5):sqrt()
  y = 0.5 * y * (1 + (0.7978846 * (y + 0.044715 * y * y * y)):tanh())
  local half = x:size(1) // 2
  return y:reshape { 2, half, 2, half, x:size(3), x:size(4) }:maximum { dims = { 1, 3 } }
end

function programs.logistic_regression(x, noise)
  local labels, w = (x:view(1, {}) + noise):gt(1), pn.zeros(x:size(1))
  for _ = 1, 30 do
    local chance = 1 / (1 + pn.exp(-x:transpose():matmul(w)))
    w = w - 0.3 * x:matmul(chance - labels) / #labels
  end
  return w
end

return programs
