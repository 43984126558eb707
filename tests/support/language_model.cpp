#include "support/language_model.h"

#include <cmath>
#include <numeric>

namespace sennet::test {
namespace {

using Style = LanguageModel::Style;
using Angles = LanguageModel::Angles;
using Row = std::vector<double>;

constexpr int64_t kDepth = LanguageModel::kDepth;
constexpr int64_t kHalf = kDepth / 2;
constexpr int64_t kWidth = LanguageModel::kHeads * kDepth;
constexpr int64_t kPositions = LanguageModel::kPositions;
constexpr double kEpsilon = 1e-5;

enum Matrix : uint8_t { kQuery, kKey, kValue, kOut, kMatrices };

Tensor embeddings() { return random_tensor({LanguageModel::kWords, kWidth}, 1); }
Tensor head_weights() { return random_tensor({kWidth, LanguageModel::kWords}, 2); }

Tensor block_weights(const LanguageModel& model, int64_t block, Matrix matrix) {
  const int64_t columns = matrix == kKey || matrix == kValue ? model.shared_heads() * kDepth : kWidth;
  return random_tensor({kWidth, columns}, 3 + block * kMatrices + matrix, -0.4f, 0.4f);
}

/// Powers of 2, so that an angle is exact.
float frequency(int64_t pair) { return std::ldexp(1.0f, static_cast<int>(-2 * (pair % kHalf))); }

template <class Function>
Tensor table_of(int64_t columns, Function function) {
  std::vector<float> values;
  for (int64_t i = 0; i < kPositions * columns; ++i) values.push_back(function(i / columns, i % columns));
  return floats({kPositions, columns}, values);
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

// The model as text. `@` stands for the number of a block, `$` for the heads of keys and `%` for their group.

constexpr const char* kSizes = R"(
    batch = Slice(Shape(input_ids), [0], [1])
    count = Slice(Shape(input_ids), [1], [2])
    past = Slice(Shape(past_key_values.1.value), [2], [3])
    total = Add(past, count)
    places = Range(Squeeze(past), Squeeze(total), 1)
    keys = Range(0, Squeeze(total), 1)
    lowest = -3.4028234e38
    x0 = Gather(embeddings, input_ids)
)";

const char* angle_nodes(Angles angles) {
  switch (angles) {
    case Angles::computed:
      return R"(angles = Unsqueeze(Mul(Unsqueeze(Cast<to=1>(position_ids), [2]), frequencies), [1])
                cos = Cos(angles) sin = Sin(angles))";
    case Angles::gathered: return "cos = Gather(cosines, places) sin = Gather(Slice(sines, [0], total), places)";
    case Angles::sliced: return "cos = Slice(cosines, past, total) sin = Slice(sines, past, total)";
    case Angles::summed: break;
  }
  return R"(sums = Unsqueeze(Slice(Sub(CumSum(attention_mask, 1), 1), past, [9223372036854775807], [1]), [1])
            cos = Gather(cosines, sums) sin = Gather(sines, sums))";
}

std::string mask_nodes(const LanguageModel& model) {
  const std::string window = std::to_string(model.window > 0 ? model.window : kPositions);
  switch (model.style) {
    case Style::compared:
      return R"(
          rows = Unsqueeze(places, [0,1,3])
          starts = Mul(Unsqueeze(Range(0, Squeeze(batch), 1), [1,2,3]), Gather(Shape(attention_mask), 1))
          at = Add(Unsqueeze(keys, [0,1,2]), starts)
          is_real = Reshape(Reshape(Gather(Flatten<axis=2>(Cast<to=9>(attention_mask)), at), [-1]), Shape(at))
          is_near = Greater(keys, Sub(rows, )" +
             window + R"())
          seen = Expand(And(And(LessOrEqual(keys, rows), is_near), is_real), Concat<axis=0>(batch, [1], count, total))
          mask = Where(seen, 0.0, lowest))";
    case Style::assigned:
      return R"(
          full = Trilu(Expand(lowest, Concat<axis=0>(count, total)), 1)
          causal = Mul(full, Cast<to=1>(Greater(keys, Reshape(places, [-1,1]))))
          box = Concat<axis=0>(batch, [1], count, total)
          wide = Expand(Unsqueeze(causal, [0,1]), box)
          part = Slice(wide, [0], Slice(Shape(attention_mask), [1], [2]), [3])
          patch = Where(Equal(Add(part, Cast<to=1>(Unsqueeze(attention_mask, [1,2]))), 0.0), lowest, part)
          cells = Concat<axis=-1>(Unsqueeze(Expand(Reshape(Range(0, Squeeze(batch), 1), [-1,1,1,1]), box), [-1]),
                                  Unsqueeze(Expand([0], box), [-1]),
                                  Unsqueeze(Expand(Reshape(Range(0, Squeeze(count), 1), [-1,1]), box), [-1]),
                                  Unsqueeze(Expand(Sub(keys, total), box), [-1]))
          mask = ScatterND(Mul(wide, 0.0), cells, patch))";
    case Style::joined:
      return R"(
          new = Range(0, Squeeze(count), 1)
          triangle = Where(Less(new, Reshape(Add(new, 1), [-1,1])), 0.0, lowest)
          causal = Concat<axis=-1>(ConstantOfShape(Concat<axis=0>(count, past)), triangle)
          box = Concat<axis=0>(batch, [1], count, total)
          padded = Sub(1.0, Cast<to=1>(Expand(Unsqueeze(attention_mask, [1,2]), box)))
          mask = Add(Where(Cast<to=9>(padded), lowest, padded), causal))";
    case Style::table:
      return "mask = Where(Slice(Slice(Cast<to=9>(lower), Sub(total, count), total), [0], total, [1]), 0.0, lowest)";
    case Style::group_query:
      return R"(last = Cast<to=6>(Sub(ReduceSum(attention_mask, [1]), 1))
                length = Cast<to=6>(Gather(Shape(attention_mask), 1)))";
    case Style::multi_head: return "padding = Cast<to=6>(attention_mask)";
    case Style::onnx: break;
  }
  return "";
}

std::string normalized(const std::string& x) {
  return "Mul(" + x + ", Div(1.0, Sqrt(Add(ReduceMean(Pow(" + x + ", 2.0), [-1]), 1e-5))))";
}

std::string rotated(const std::string& x) {
  return "Add(Mul(" + x + ", cos), Mul(Concat<axis=-1>(Neg(Slice(" + x + ", [4], [8], [3])), Slice(" + x +
         ", [0], [4], [3])), sin))";
}

std::string heads_of(const std::string& x, const char* heads) {
  return "Transpose<perm=[0,2,1,3]>(Reshape(" + x + ", Concat<axis=0>(batch, count, [" + heads + ",8])))";
}

std::string joined_heads(const std::string& x) { return "Reshape(Transpose<perm=[0,2,1,3]>(" + x + "), [0,0,-1])"; }

std::string repeated(const std::string& x) {
  const std::string length = "Slice(Shape(" + x + "), [2], [3])";
  return "Reshape(Expand(Unsqueeze(" + x + ", [2]), Concat<axis=0>(batch, [$,%], " + length +
         ", [8])), Concat<axis=0>(batch, [4], " + length + ", [8]))";
}

/// From the projections q@, k@ and v@ and the past to y@ and the present.
std::string attention_nodes(Style style) {
  if (style == Style::group_query) {
    return R"(y@, keys@, values@ = com.microsoft.GroupQueryAttention<num_heads=4, kv_num_heads=$, do_rotary=1>(
        q@, k@, v@, old_keys@, old_values@, last, length, Slice(cosines, [0], [4], [1]), Slice(sines, [0], [4], [1])))";
  }
  const std::string text = "qh@ = " + heads_of("q@", "4") + " kh@ = " + heads_of("k@", "$") +
                           " vh@ = " + heads_of("v@", "$") + " qr@ = " + rotated("qh@") + " kr@ = " + rotated("kh@") +
                           "\n";
  if (style == Style::multi_head) {
    return text + "y@, keys@, values@ = com.microsoft.MultiHeadAttention<num_heads=4, unidirectional=1>(" +
           joined_heads("qr@") + ", " + joined_heads("kr@") + ", v@, _, padding, _, old_keys@, old_values@)";
  }
  if (style == Style::onnx) {
    return text + "a@, keys@, values@ = Attention<is_causal=1>(qr@, kr@, vh@, _, old_keys@, old_values@) y@ = " +
           joined_heads("a@");
  }
  return text + "keys@ = Concat<axis=-2>(old_keys@, kr@) values@ = Concat<axis=-2>(old_values@, vh@)\n" +
         "scores@ = Mul(MatMul(qr@, Transpose<perm=[0,1,3,2]>(" + repeated("keys@") + ")), 0.35355339)\n" +
         "weights@ = Softmax(Add(scores@, Slice(mask, [0], Slice(Shape(keys@), [2], [3]), [-1])))\n" +
         "y@ = " + joined_heads("MatMul(weights@, " + repeated("values@") + ")");
}

// The reference.

Row times(const Row& x, const Tensor& matrix) {
  const Row weights = matrix.values<double>();
  Row result(matrix.shape[1]);
  for (size_t i = 0; i < weights.size(); ++i) result[i % result.size()] += x[i / result.size()] * weights[i];
  return result;
}

Row normalized(Row x) {
  const double mean = std::inner_product(x.begin(), x.end(), x.begin(), 0.0) / kWidth;
  for (double& element : x) element /= std::sqrt(mean + kEpsilon);
  return x;
}

Row rotated(const Row& x, int64_t position) {
  Row result;
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const double angle = static_cast<double>(position) * frequency(i);
    const double other = i % kDepth < kHalf ? -x[i + kHalf] : x[i - kHalf];
    result.push_back(x[i] * std::cos(angle) + other * std::sin(angle));
  }
  return result;
}

/// Of the last token.
Row attended(const LanguageModel& model, const Row& query, const std::vector<Row>& keys,
             const std::vector<Row>& values) {
  const int64_t first = model.window > 0 ? std::max<int64_t>(std::ssize(keys) - model.window, 0) : 0;
  Row result(kWidth);
  for (int64_t head = 0; head < LanguageModel::kHeads; ++head) {
    const int64_t own = head * kDepth;
    const int64_t shared = head / (LanguageModel::kHeads / model.shared_heads()) * kDepth;
    double total = 0;
    for (int64_t key = first; key < std::ssize(keys); ++key) {
      const double score = std::inner_product(&query[own], &query[own] + kDepth, &keys[key][shared], 0.0);
      const double weight = std::exp(score / std::sqrt(double{kDepth}));
      total += weight;
      for (int64_t i = 0; i < kDepth; ++i) result[own + i] += weight * values[key][shared + i];
    }
    for (int64_t i = 0; i < kDepth; ++i) result[own + i] /= total;
  }
  return result;
}

}  // namespace

Onnx LanguageModel::onnx() const {
  Onnx model("(int64[B,T] input_ids, int64[B,S] attention_mask, int64[B,T] position_ids) => (logits) {}", 23);
  const auto angle = [](int64_t row, int64_t column) { return static_cast<float>(row) * frequency(column); };
  model.constant("embeddings", embeddings()).constant("head", head_weights());
  model.constant("frequencies", table_of(kDepth, angle).rows(1, 1));
  model.constant("cosines", table_of(kDepth, [&](int64_t row, int64_t i) { return std::cos(angle(row, i)); }));
  model.constant("sines", table_of(kDepth, [&](int64_t row, int64_t i) { return std::sin(angle(row, i)); }));
  model.constant("lower", table_of(kPositions, [](int64_t row, int64_t i) { return i <= row ? 1.0f : 0.0f; }));
  model.nodes(kSizes).nodes(angle_nodes(angles)).nodes(mask_nodes(*this));

  const std::string stored = std::string(past_type) == "float" ? "Identity" : "Cast<to=10>";
  for (int64_t block = 0; block < kBlocks; ++block) {
    const auto filled_in = [&](const std::string& text) {
      const std::string heads = replaced(text, "$", std::to_string(shared_heads()));
      return replaced(replaced(heads, "%", std::to_string(kHeads / shared_heads())), "@", std::to_string(block));
    };
    for (const Matrix matrix : {kQuery, kKey, kValue, kOut}) {
      model.constant(filled_in(std::string("w") + "qkvo"[matrix] + "@"), block_weights(*this, block, matrix));
    }
    for (const std::string kind : {"key", "value"}) {
      model.inputs(filled_in(past_type + ("[B,$,P,8] past_key_values.@." + kind)));
      model.outputs(filled_in("present.@." + kind));
    }
    model.nodes(
        filled_in("n@ = " + normalized("x@") + " q@ = MatMul(n@, wq@) k@ = MatMul(n@, wk@) v@ = MatMul(n@, wv@)\n" +
                  "old_keys@ = Cast<to=1>(past_key_values.@.key) old_values@ = Cast<to=1>(past_key_values.@.value)\n" +
                  attention_nodes(style) + "\npresent.@.key = " + stored + "(keys@) present.@.value = " + stored +
                  "(values@) x" + std::to_string(block + 1) + " = Add(x@, MatMul(y@, wo@))"));
  }
  model.nodes("logits = MatMul(" + normalized("x" + std::to_string(kBlocks)) + ", head)");
  return model;
}

Tensor LanguageModel::logits(const std::vector<int64_t>& tokens, int64_t count) const {
  std::vector<Row> rows;
  const Tensor table = embeddings();
  for (const int64_t token : tokens) rows.push_back(table.rows(token, 1).values<double>());
  for (int64_t block = 0; block < kBlocks; ++block) {
    const Tensors weights = {block_weights(*this, block, kQuery), block_weights(*this, block, kKey),
                             block_weights(*this, block, kValue), block_weights(*this, block, kOut)};
    std::vector<Row> keys;
    std::vector<Row> values;
    for (int64_t position = 0; position < std::ssize(rows); ++position) {
      const Row x = normalized(rows[position]);
      keys.push_back(rotated(times(x, weights[kKey]), position));
      values.push_back(times(x, weights[kValue]));
      const Row y = times(attended(*this, rotated(times(x, weights[kQuery]), position), keys, values), weights[kOut]);
      for (int64_t i = 0; i < kWidth; ++i) rows[position][i] += y[i];
    }
  }
  std::vector<float> result;
  const Tensor head = head_weights();
  for (const Row& row : std::span(rows).last(count)) {
    for (const double logit : times(normalized(row), head)) result.push_back(static_cast<float>(logit));
  }
  return floats({1, count, kWords}, result);
}

std::vector<int64_t> random_tokens(int64_t count, uint64_t seed) {
  return random_tensor({count}, seed, 0, LanguageModel::kWords).values<int64_t>();
}

}  // namespace sennet::test
