#include "random_graph.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>
#include <utility>
#include <vector>

namespace sennet::test {
namespace {

using Sizes = std::vector<int64_t>;

std::string text(int64_t number) { return std::to_string(number); }

std::string text(const Sizes& sizes) {
  std::string list;
  for (const int64_t size : sizes) list += (list.empty() ? "" : ",") + text(size);
  return "[" + list + "]";
}

/// A constant that runs along axis 0 of that many axes.
std::string text(const std::vector<float>& numbers, int64_t rank) {
  Sizes sizes(rank, 1);
  sizes[0] = static_cast<int64_t>(numbers.size());
  std::string list;
  for (const float number : numbers) {
    char digits[32];
    std::snprintf(digits, sizeof digits, "%.8e", number);
    list += (list.empty() ? "" : ",") + std::string(digits);
  }
  return "float" + text(sizes) + "{" + list + "}";
}

int64_t count_of(const Sizes& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

class Generator {
 public:
  explicit Generator(uint64_t seed) : random_(seed) {}

  RandomGraph generate() {
    const int64_t rank = pick({3, 4, 4, 4, 5});
    const int64_t largest = rank == 5 ? 5 : pick({7, 7, 20});
    Sizes input = {between(1, 3), pick({1, 3, 4, 8, 12, 16, 24})};
    while (static_cast<int64_t>(input.size()) < rank) input.push_back(between(1, largest));
    std::string declared;
    for (size_t axis = 0; axis < input.size(); ++axis)
      declared += (axis ? "," : "") + (axis != 1 && chance(3) ? "D" + std::to_string(axis) : text(input[axis]));
    values_ = {{"x", input}};
    return finish(declared, {.input = Shape(input)});
  }

  RandomGraph generate_harsh() {
    is_harsh_ = true;
    const Sizes input = {between(1, 2), pick({3, 8, 16, 16, 24}), between(8, 24), between(8, 24)};
    RandomGraph graph = {.input = Shape(input), .deviations = magnitudes(input[1], -3, 2)};
    const float deviations_to_mean = pick({0.0f, 2.0f, 30.0f, 200.0f, 10000.0f});
    for (const float deviation : graph.deviations)
      graph.means.push_back(deviation * deviations_to_mean * static_cast<float>(between(-100, 100)) / 97);
    // Never an output, so that passes may fold it.
    const std::string centered = "Sub(x, " + text(graph.means, 3) + ")";
    const std::string deviations = text(graph.deviations, 3);
    if (chance(2)) {
      values_ = {{"v0", input}};
      body_ = "v0 = Div(" + centered + ", " + deviations + ")\n";
      if (chance(2)) approach_an_edge(values_[0]);
    } else {
      convolve_unscaling(centered, input, deviations);
    }
    const std::string sizes = text(input);
    return finish(sizes.substr(1, sizes.size() - 2), graph);
  }

 private:
  RandomGraph finish(const std::string& declared, RandomGraph graph) {
    using Step = void (Generator::*)(const Value&);
    constexpr Step kSteps[] = {&Generator::convolve, &Generator::convolve, &Generator::convolve,  &Generator::pool,
                               &Generator::activate, &Generator::scale,    &Generator::scale,     &Generator::combine,
                               &Generator::combine,  &Generator::reshape,  &Generator::transpose, &Generator::slice,
                               &Generator::pad,      &Generator::concat,   &Generator::reduce,    &Generator::normalize,
                               &Generator::multiply, &Generator::resize,   &Generator::shuffle};
    for (int64_t left = between(3, 18); left > 0; --left) {
      const Value from = chance(4) ? any_value() : values_.back();
      if (is_harsh_ && chance(5)) {
        scale_badly(from);
      } else {
        (this->*kSteps[between(0, std::size(kSteps) - 1)])(from);
      }
    }
    std::string outputs = values_.back().name;
    for (size_t i = 1; i + 1 < values_.size(); ++i) outputs += chance(8) ? ", " + values_[i].name : "";
    if (!at_an_edge_.empty() && outputs.find(at_an_edge_) == std::string::npos) outputs += ", " + at_an_edge_;
    graph.text = "(float[" + declared + "] x) => (" + outputs + ") {\n" + body_ + "}";
    return graph;
  }

  struct Value {
    std::string name;
    Sizes sizes;
    int64_t rank() const { return static_cast<int64_t>(sizes.size()); }
  };

  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % static_cast<uint64_t>(high - low + 1));
  }
  bool chance(int one_in) { return between(1, one_in) == 1; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, static_cast<int64_t>(choices.size()) - 1)];
  }
  Value any_value() { return values_[between(0, static_cast<int64_t>(values_.size()) - 1)]; }
  int64_t divisor_of(int64_t number) {
    int64_t divisor = between(1, number);
    while (number % divisor != 0) --divisor;
    return divisor;
  }
  /// Scaled so that sums stay near 1.
  static std::string weights(const Sizes& sizes, int64_t terms) {
    std::string bound = terms > 10 ? "0.2" : "0.7";
    if (terms > 100) bound = "0.05";
    return "random" + text(sizes) + "{-" + bound + "," + bound + "}";
  }

  void add(const std::string& expression, const Sizes& sizes) {
    if (count_of(sizes) > 40000 || sizes.empty() || sizes.size() > 6) return;
    values_.push_back({"v" + std::to_string(values_.size()), sizes});
    body_ += values_.back().name + " = " + expression + "\n";
  }

  /// Returns the attributes, and sets the spatial sizes of `out`.
  std::string window(Sizes& out, Sizes& kernel, bool transposed) {
    Sizes strides;
    Sizes before;
    Sizes after;
    const int64_t usual = pick({1, 3, 3, 2, 5});
    const bool is_plain = chance(2);
    for (size_t axis = 2; axis < out.size(); ++axis) {
      const int64_t taps = is_plain ? usual : between(1, 4);
      const int64_t stride = is_plain ? 1 : between(1, 2);
      const int64_t low = transposed ? 0 : between(0, taps / 2);
      const int64_t high = transposed ? 0 : std::max(between(0, taps / 2), taps - low - out[axis]);
      out[axis] = transposed ? (out[axis] - 1) * stride + taps : (out[axis] + low + high - taps) / stride + 1;
      kernel.push_back(taps);
      strides.push_back(stride);
      before.push_back(low);
      after.push_back(high);
    }
    before.insert(before.end(), after.begin(), after.end());
    return "kernel_shape=" + text(kernel) + ", strides=" + text(strides) + ", pads=" + text(before);
  }

  void convolve(const Value& x) {
    if (x.rank() < 3 || x.rank() > 5 || x.sizes[1] > 64) return;
    const bool transposed = chance(5);
    int64_t groups = 1;
    if (chance(3)) {
      groups = divisor_of(x.sizes[1]);
    } else if (chance(4)) {
      groups = x.sizes[1];
    }
    const int64_t each = groups > 4 ? between(1, 2) : pick({1, 3, 8, 16, 20});
    Sizes out = x.sizes;
    Sizes kernel;
    const std::string attributes = window(out, kernel, transposed);
    out[1] = groups * each;
    const int64_t terms = count_of(kernel) * x.sizes[1] / groups;
    kernel.insert(kernel.begin(), {transposed ? x.sizes[1] : out[1], transposed ? each : x.sizes[1] / groups});
    const std::string bias = chance(2) ? ", random" + text(Sizes{out[1]}) : "";
    add((transposed ? "ConvTranspose<" : "Conv<") + attributes + ", group=" + text(groups) + ">(" + x.name + ", " +
            weights(kernel, terms) + bias + ")",
        out);
  }

  void pool(const Value& x) {
    if (x.rank() < 3 || x.rank() > 5) return;
    Sizes out = x.sizes;
    Sizes kernel;
    const std::string attributes = window(out, kernel, false);
    add(pick({"MaxPool<", "AveragePool<"}) + attributes + ">(" + x.name + ")", out);
  }

  void activate(const Value& x) {
    const std::string& n = x.name;
    add(pick<std::string>({"Relu(" + n + ")", "Tanh(" + n + ")", "Clip(" + n + ", -0.5, 0.5)",
                           "Mul(" + n + ", Sigmoid(" + n + "))", "LeakyRelu(" + n + ")", "Neg(" + n + ")"}),
        x.sizes);
  }

  void scale(const Value& x) {
    if (x.rank() >= 2 && chance(3)) {
      const std::string vector = ", random" + text(Sizes{x.sizes[1]});
      return add("BatchNormalization(" + x.name + vector + vector + vector + vector + "{0.5,2})", x.sizes);
    }
    Sizes sizes(x.sizes.begin() + between(0, x.rank() - 1), x.sizes.end());
    for (int64_t& size : sizes) size = chance(3) ? size : 1;
    const std::string constant = "random" + text(sizes) + "{0.5,1.5}";
    const std::string op = pick({"Add(", "Sub(", "Mul(", "Div(", "PRelu("});
    add(op + (op.size() == 4 && op != "Div(" && chance(3) ? constant + ", " + x.name : x.name + ", " + constant) + ")",
        x.sizes);
  }

  void combine(const Value& x) {
    for (int attempt = 0; attempt < 8; ++attempt) {
      const Value other = any_value();
      const auto fits = [](int64_t own, int64_t size) { return own == size || own == 1; };
      if (other.rank() > x.rank() || !std::equal(other.sizes.rbegin(), other.sizes.rend(), x.sizes.rbegin(), fits))
        continue;
      const std::string operands = chance(2) ? x.name + ", " + other.name : other.name + ", " + x.name;
      return add(pick({"Add(", "Add(", "Sub(", "Mul(", "Max("}) + operands + ")", x.sizes);
    }
  }

  void reshape(const Value& x) {
    Sizes out = x.sizes;
    if (const Value other = any_value(); count_of(other.sizes) == count_of(out) && other.sizes != out) {
      return add("Reshape(" + x.name + ", Shape(" + other.name + "))", other.sizes);
    }
    for (int64_t left = between(1, 3); left > 0; --left) {
      const int64_t axis = between(0, static_cast<int64_t>(out.size()) - 1);
      if (axis > 0 && chance(2)) {
        out[axis - 1] *= out[axis];
        out.erase(out.begin() + axis);
      } else {
        const int64_t part = divisor_of(out[axis]);
        out[axis] /= part;
        out.insert(out.begin() + axis, part);
      }
    }
    Sizes target = out;
    for (size_t i = 0; i < std::min(out.size(), x.sizes.size()) && out[i] == x.sizes[i]; ++i) target[i] = 0;
    if (chance(2)) target[between(0, static_cast<int64_t>(out.size()) - 1)] = -1;
    add("Reshape(" + x.name + ", " + text(target) + ")", out);
  }

  void transpose(const Value& x) {
    Sizes order(x.sizes.size());
    Sizes out;
    std::iota(order.begin(), order.end(), 0);
    for (int64_t i = x.rank() - 1, first = between(0, 1); i > first; --i) std::swap(order[i], order[between(first, i)]);
    for (const int64_t axis : order) out.push_back(x.sizes[axis]);
    add("Transpose<perm=" + text(order) + ">(" + x.name + ")", out);
  }

  void shuffle(const Value& x) {
    if (x.rank() != 4) return;
    const Sizes& s = x.sizes;
    const int64_t groups = divisor_of(s[1]);
    const bool of_pixels = s[1] % 4 == 0 && chance(2);
    const Sizes cut = of_pixels ? Sizes{-1, s[1] / 4, 2, 2, s[2], s[3]} : Sizes{-1, groups, s[1] / groups, s[2], s[3]};
    const Sizes out = of_pixels ? Sizes{s[0], s[1] / 4, s[2] * 2, s[3] * 2} : s;
    add(std::string("Reshape(Transpose<perm=") + (of_pixels ? "[0,1,4,2,5,3]" : "[0,2,1,3,4]") + ">(Reshape(" + x.name +
            ", " + text(cut) + ")), " + text(out) + ")",
        out);
  }

  void slice(const Value& x) {
    const int64_t axis = between(0, x.rank() - 1);
    const int64_t size = x.sizes[axis];
    const int64_t first = between(0, size - 1);
    const int64_t end = between(first + 1, size);
    const int64_t step = pick({1, 1, 2, -1});
    Sizes out = x.sizes;
    out[axis] = step < 0 ? first + 1 : (end - first + step - 1) / step;
    if (x.rank() > 1 && chance(5)) {
      out.erase(out.begin() + axis);
      return add("Gather<axis=" + text(axis) + ">(" + x.name + ", " + text(first) + ")", out);
    }
    const int64_t start = chance(2) ? first : first - size;
    int64_t stop = end == size ? INT64_MAX : end;
    if (step < 0) stop = INT64_MIN + 1;
    add("Slice(" + x.name + ", " + text(Sizes{start}) + ", " + text(Sizes{stop}) + ", " + text(Sizes{axis}) + ", " +
            text(Sizes{step}) + ")",
        out);
  }

  void pad(const Value& x) {
    Sizes out = x.sizes;
    Sizes pads(2 * out.size());
    for (int64_t i = 0; i < 2 * x.rank(); ++i) {
      const int64_t axis = i % x.rank();
      if (x.sizes[axis] > 2 && (axis >= 2 || chance(6))) out[axis] += pads[i] = chance(8) ? -1 : between(0, 1);
    }
    add(std::string("Pad<mode=\"") + pick({"constant", "constant", "reflect", "edge"}) + "\">(" + x.name + ", " +
            text(pads) + ")",
        out);
  }

  void concat(const Value& x) {
    const int64_t axis = chance(2) ? std::min<int64_t>(1, x.rank() - 1) : between(0, x.rank() - 1);
    Sizes out = x.sizes;
    std::string parts = x.name;
    for (int attempt = 0; attempt < 4; ++attempt) {
      Value other = any_value();
      if (other.rank() != x.rank()) continue;
      const int64_t size = std::exchange(other.sizes[axis], x.sizes[axis]);
      if (other.sizes != x.sizes) continue;
      out[axis] += size;
      parts += ", " + other.name;
    }
    add("Concat<axis=" + text(axis) + ">(" + parts + ")", out);
  }

  void reduce(const Value& x) {
    const bool keeps = chance(2);
    Sizes axes;
    Sizes out;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const bool reduced = chance(3);
      if (reduced) axes.push_back(axis);
      if (!reduced || keeps) out.push_back(reduced ? 1 : x.sizes[axis]);
    }
    if (!axes.empty())
      add(pick({"ReduceMean", "ReduceMax"}) + ("<axes=" + text(axes)) + ", keepdims=" + text(keeps) + ">(" + x.name +
              ")",
          out);
  }

  void normalize(const Value& x) {
    const std::string axis = text(between(0, x.rank() - 1));
    const std::string channels = ", random" + text(Sizes{x.sizes[std::min<int64_t>(1, x.rank() - 1)]});
    if (x.rank() >= 3 && chance(3))
      return add("InstanceNormalization<epsilon=0.1>(" + x.name + channels + channels + ")", x.sizes);
    add(chance(2) ? "Softmax<axis=" + axis + ">(" + x.name + ")"
                  : "LayerNormalization<epsilon=0.1, axis=" + axis + ">(" + x.name + ", random" +
                        text(Sizes{x.sizes.back()}) + ")",
        x.sizes);
  }

  void multiply(const Value& x) {
    const int64_t axis = between(0, x.rank() - 1);
    const int64_t depth = count_of(Sizes(x.sizes.begin() + axis, x.sizes.end()));
    const int64_t width = pick({1, 5, 16, 24});
    if (depth > 2000) return;
    Sizes out = x.sizes;
    if (x.rank() >= 2 && chance(3)) {
      Sizes order(out.size());
      std::iota(order.begin(), order.end(), 0);
      std::swap(order[x.rank() - 1], order[x.rank() - 2]);
      const std::string scores = "Div(MatMul(" + x.name + ", Transpose<perm=" + text(order) + ">(" + x.name + ")), " +
                                 text(out.back()) + ".0)";
      if (out[x.rank() - 2] <= 64) add("MatMul(Softmax(Tanh(" + scores + ")), " + x.name + ")", out);
    } else if (axis == x.rank() - 1) {
      out.back() = width;
      add("MatMul(" + x.name + ", " + weights({depth, width}, depth) + ")", out);
    } else {
      add("Gemm<transB=1>(Flatten<axis=" + text(axis) + ">(" + x.name + "), " + weights({width, depth}, depth) + ")",
          {count_of(out) / depth, width});
    }
  }

  void resize(const Value& x) {
    Sizes out = x.sizes;
    std::string scales;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      const bool grows = axis >= 2 && !chance(3);
      out[axis] *= grows ? 2 : 1;
      scales += std::string(axis ? "," : "") + (grows ? "2.0" : "1.0");
    }
    add(std::string("Resize<mode=\"") + pick({"nearest", "linear"}) + "\">(" + x.name + ", _, [" + scales + "])", out);
  }

  /// From 10^low to 10^high.
  std::vector<float> magnitudes(int64_t count, int64_t low, int64_t high) {
    std::vector<float> numbers;
    for (int64_t i = 0; i < count; ++i) {
      const int64_t exponent = between(low * 10 / 3, high * 10 / 3);
      numbers.push_back(std::ldexp(static_cast<float>(between(100, 199)) / 150, static_cast<int>(exponent)));
    }
    return numbers;
  }

  /// A convolution whose weights undo the scales that the channels of `image` have.
  void convolve_unscaling(const std::string& image, Sizes sizes, const std::string& scales) {
    const int64_t taps = std::min(sizes[2], sizes[3]) >= 3 ? pick({1, 3}) : 1;
    const Sizes kernel = {pick({4, 16}), sizes[1], taps, taps};
    sizes = {sizes[0], kernel[0], sizes[2] - taps + 1, sizes[3] - taps + 1};
    add("Conv(" + image + ", Div(" + weights(kernel, count_of(kernel) / kernel[0]) + ", " + scales + "))", sizes);
  }

  void scale_badly(const Value& x) {
    if (x.rank() != 4 || x.sizes[1] > 64) return;
    const std::string scales = text(magnitudes(x.sizes[1], -4, 4), 3);
    convolve_unscaling("Mul(" + x.name + ", " + scales + ")", x.sizes, scales);
  }

  /// Sums of terms that are not negative, and then a function that has its edge at 0.
  void approach_an_edge(Value x) {
    const auto blurred = [&](const std::string& image) {
      const std::string kernel = text(Sizes{x.sizes[1], x.sizes[1], 3, 3});
      return "Conv<pads=[1,1,1,1]>(" + image + ", random" + kernel + "{0.001,0.02})";
    };
    std::string sums = blurred("Abs(" + x.name + ")");
    if (chance(3)) sums = blurred(sums);
    if (chance(3)) sums = pick({"Tanh(", "LeakyRelu(", "Identity(", "MaxPool<kernel_shape=[1,1]>("}) + sums + ")";
    const std::string weight = "Add(" + blurred("Abs(Sign(" + x.name + "))") + ", 0.00000001)";
    add(pick<std::string>({"Sqrt(" + sums + ")", "Mul(Log(Add(" + sums + ", 0.00000001)), 0.1)",
                           "Div(" + sums + ", " + weight + ")", "Mul(" + sums + ", Reciprocal(" + weight + "))",
                           "Pow(" + sums + ", 0.45)", "Cast<to=1>(Greater(" + sums + ", 0.0))",
                           "LpNormalization<axis=1>(" + sums + ")"}),
        x.sizes);
    at_an_edge_ = values_.back().name;
  }

  bool is_harsh_ = false;
  std::string at_an_edge_;
  std::mt19937_64 random_;
  std::vector<Value> values_;
  std::string body_;
};

}  // namespace

RandomGraph random_graph(uint64_t seed) { return Generator(seed).generate(); }

RandomGraph harsh_random_graph(uint64_t seed) { return Generator(seed).generate_harsh(); }

Tensor RandomGraph::make_input(uint64_t seed) const {
  std::vector<float> elements = random_floats(input.count(), seed);
  if (means.empty()) return floats(input, elements);
  const int64_t height = input[2];
  const int64_t width = input[3];
  for (int64_t index = 0; index < input.count(); ++index) {
    const int64_t channel = index / (height * width) % input[1];
    const bool is_in_patch = index / width % height < height / 2 && index % width < width / 2 + 1;
    elements[index] = means[channel] + (is_in_patch ? elements[index] * deviations[channel] : 0);
  }
  return floats(input, elements);
}

}  // namespace sennet::test
