#include <bit>
#include <cmath>

#include "legalize/formulas/classic.h"
#include "legalize/formulas/float64.h"
#include "legalize/formulas/guard.h"
#include "legalize/operators.h"

// The operators of ai.onnx.ml that prepare features and pass on labels.
namespace sennet::importer {
namespace {

/// An attribute with one number, or with one for each feature of x.
Expr per_feature(Call& call, Expr x, Expr numbers) {
  const Dim count = numbers.count();
  call.require(count == 1 || count == x.size(-1) || !x.size(-1).known(), "found {} numbers for {} features",
               count.factor, x.size(-1).factor);
  return count == 1 ? squeeze(numbers, {0}) : numbers;
}

void scaler(Call& call) {
  Expr x = exact_numbers(call);
  const std::vector<double> offsets = read_numbers(call, "offset");
  const std::vector<double> scales = read_numbers(call, "scale");
  if (!offsets.empty()) x = x - per_feature(call, x, table_of(call, offsets, x.type()));
  if (!scales.empty()) x = x * per_feature(call, x, table_of(call, scales, x.type()));
  call.out_as(x, DataType::float32);
}

void normalizer(Call& call) {
  constexpr ReduceParams::Kind kKinds[] = {ReduceParams::maximum, ReduceParams::sum_abs, ReduceParams::sum_squares};
  const ReduceParams::Kind kind = kKinds[call.choice("norm", {"MAX", "L1", "L2"})];
  const Expr x = to_float(call.in(kFirstInput));
  Expr norm = reduce(kind, x, Axes{x.rank() > 2 ? 1 : -1}, true);
  if (kind == ReduceParams::sum_squares) norm = apply(Op::sqrt, norm);
  // 1 in place of 0. Unlike a Where, this fuses into one program.
  call.out_as(x / (norm + (1 - apply(Op::abs, apply(Op::sign, norm)))), DataType::float32);
}

void imputer(Call& call) {
  const Expr x = exact_input(call, kFirstInput);
  const std::vector<double> floats = read_numbers(call, "imputed_value_floats");
  const std::vector<int64_t> integers = call.ints("imputed_value_int64s");
  const double missing_float = call.real("replaced_value_float", 0);
  const int64_t missing_integer = call.integer("replaced_value_int64", 0);
  const bool takes_floats = is_float(x.type());
  call.require(floats.empty() != takes_floats && integers.empty() == takes_floats,
               "expected one list of imputed values, of the input's kind");
  const Expr imputed = takes_floats ? table_of(call, floats, x.type()) : cast(call.graph.ints(integers), x.type());
  const Expr fill = per_feature(call, x, imputed);
  if (takes_floats && std::isnan(missing_float)) {
    out_exact(call, where(equal(x, x), x, fill));
  } else {
    const Expr missing = takes_floats ? like(x, missing_float) : call.graph.scalar_int(missing_integer, x.type());
    out_exact(call, where(equal(x, missing), fill, x));
  }
}

void binarizer(Call& call) {
  const Expr x = exact_numbers(call);
  call.out_as(less(like(x, call.real("threshold", 0)), x), call.declared(kFirstInput));
}

void one_hot_encoder(Call& call) {
  const OnnxAttribute* texts = call.attribute("cats_strings");
  if (texts && !texts->strings.empty()) call.refuse("categories that are strings are not supported; number them");
  const std::vector<int64_t> categories = call.ints("cats_int64s");
  call.require(!categories.empty(), "it has no categories");
  const Expr x = exact_input(call, kFirstInput);
  Expr is_hot = equal(unsqueeze(to_int64(x), {-1}), call.graph.ints(categories));
  // A cast makes 0 of NaN.
  if (is_float(x.type())) is_hot = is_hot & unsqueeze(equal(x, x), {-1});
  Expr hot = to_float(is_hot);
  if (call.integer("zeros", 1) == 0) {
    const Expr is_known = reduce(ReduceParams::maximum, hot, Axes{-1}, false);
    const Expr fewest = reduce(ReduceParams::minimum, is_known, call.graph.absent(), false);
    hot = guarded(hot, less(like(hot, 0), fewest), "found a category that the encoder does not know");
  }
  call.out_as(hot, DataType::float32);
}

/// The list that a LabelEncoder gives as NAME_int64s, NAME_floats, NAME_strings or NAME_tensor, in its own type.
/// Empty if it gives none.
Binding read_typed(Call& call, const std::string& name, std::initializer_list<const char*> suffixes) {
  Graph& graph = call.graph;
  Binding list = {graph.absent()};
  for (const char* suffix : suffixes) {
    const OnnxAttribute* found = call.attribute(name + suffix);
    if (!found) continue;
    const OnnxTensor* tensor = found->tensor.get();
    const std::vector<std::string>& texts = tensor ? tensor->strings : found->strings;
    if (!texts.empty()) {
      list = text_labels(graph, texts);
    } else if (tensor) {
      if (!tensor->data) graph.fail(error(tensor->problem_code, "attribute '{}': {}", found->name, tensor->problem));
      list = {graph.constant(tensor->type, {tensor->shape.count()}, tensor->data)};
    } else if (!found->ints.empty()) {
      list = {graph.ints(found->ints)};
    } else if (!found->floats.empty()) {
      list = {graph.constant({found->floats.data(), {std::ssize(found->floats)}}, DataType::float32)};
    }
  }
  return list;
}

/// For each element of x, the place of the last of the keys that equals it, or the count of keys if none does. NaN
/// equals NaN. It is a binary search, with a few layers for each step.
Expr find_among(Expr x, Expr keys) {
  Graph& graph = x.graph();
  const auto comparable = [](Expr y) { return to_ordered(is_float(y.type()) ? cast(y, DataType::float64) : y); };
  const std::vector<int64_t> listed = comparable(keys).ints().value_or(std::vector<int64_t>());
  std::map<int64_t, int64_t> places;
  for (size_t i = 0; i < listed.size(); ++i) places[listed[i]] = static_cast<int64_t>(i);
  if (places.empty()) return graph.absent();
  std::vector<int64_t> sorted;
  std::vector<int64_t> sorted_places;
  for (const auto& [key, place] : places) {
    sorted.push_back(key);
    sorted_places.push_back(place);
  }
  sorted.resize(std::bit_ceil(sorted.size()), sorted.back());
  sorted_places.resize(sorted.size(), sorted_places.back());

  const Expr wanted = comparable(x);
  const Expr table = graph.ints(sorted);
  Expr at = graph.scalar_int(0);
  for (int64_t step = std::ssize(sorted) / 2; step > 0; step /= 2) {
    const Expr further = at + graph.scalar_int(step);
    at = where(less_equal(gather(table, further, 0), wanted), further, at);
  }
  return where(equal(gather(table, at, 0), wanted), gather(graph.ints(sorted_places), at, 0),
               graph.scalar_int(std::ssize(listed)));
}

void label_encoder(Call& call) {
  Graph& graph = call.graph;
  const auto lists = {"_int64s", "_floats", "_strings", "_tensor"};
  Binding keys = read_typed(call, "keys", lists);
  Binding values = read_typed(call, "values", lists);
  // The first opset maps between strings and their indices.
  if (const Binding classes = read_typed(call, "classes", {"_strings"})) {
    keys = {classes.value};
    values = classes;
  }
  if (keys.is_text) call.refuse("keys that are strings are not supported; number them");
  const Expr x = exact_input(call, kFirstInput);
  call.require(keys && keys.value.count() == values.value.count(), "expected as many values as keys");
  call.require(is_float(keys.value.type()) == is_float(x.type()), "the keys are not of the input's type");

  const DataType type = values.value.type();
  const int64_t default_integer = call.integer("default_int64", -1);
  const double default_float = call.real("default_float", -0.0);
  call.attribute("default_string");
  Expr fallback = is_float(type) ? graph.scalar(default_float, type) : graph.scalar_int(default_integer, type);
  const Binding default_tensor = read_typed(call, "default", {"_tensor"});
  if (default_tensor) fallback = cast(default_tensor.value, type);
  if (values.is_text) fallback = graph.scalar_int(-1);

  const Expr table = concat({values.value, reshape(fallback, {1})}, 0);
  Binding result = Binding::of(gather(table, find_among(x, keys.value), 0));
  result.labels = values.labels;
  result.is_text = values.is_text;
  call.bind(result);
}

void array_feature_extractor(Call& call) {
  enum : uint8_t { kValues, kIndices };
  const Expr x = exact_input(call, kValues);
  const Expr picked = gather(x, reshape(call.in(kIndices), {-1}), -1);
  out_exact(call, call.rank(x) == 1 ? unsqueeze(picked, {0}) : picked);
}

/// An input that is wider than its entry of `inputdimensions` is cut, and a narrower one filled with zeros.
void feature_vectorizer(Call& call) {
  Graph& graph = call.graph;
  const std::vector<int64_t> widths = call.ints("inputdimensions");
  if (!call.require(!widths.empty() && std::ssize(widths) == call.input_count(), "expected a width for each input")) {
    return;
  }
  std::vector<Expr> parts;
  for (int i = 0; i < call.input_count(); ++i) {
    call.require(in_range(widths[i], 0, kMaxSize), "an input cannot be {} wide", widths[i]);
    const Expr x = to_float(call.in(i));
    const Expr rows = flatten(x, x.rank() == 1 ? 0 : 1);
    const Expr missing = list(graph, {graph.scalar_int(widths[i]) - size_of(rows, 1)});
    parts.push_back(pad(rows, graph.ints({0}), missing, graph.ints({1}), PadMode::constant, graph.absent()));
  }
  call.out_as(concat(parts, 1), DataType::float32);
}

void zip_map(Call& call) {
  const Binding labels = read_labels(call, "classlabels_int64s");
  const Expr scores = as_rows(call.in(kFirstInput));
  const Dim count = labels.value.count();
  call.require(!scores.size(1).known() || scores.size(1) == count, "found {} scores for {} labels",
               scores.size(1).factor, count.factor);
  call.bind({.value = scores, .declared = call.declared(kFirstInput), .labels = labels.labels});
}

constexpr OperatorDef kOperators[] = {
    {"ArrayFeatureExtractor", 0, array_feature_extractor, "", kClassic},
    {"Binarizer", 0, binarizer, "", kClassic},
    {"FeatureVectorizer", 0, feature_vectorizer, "", kClassic},
    {"Imputer", 0, imputer, "", kClassic},
    {"LabelEncoder", 0, label_encoder, "Keys are numbers. Strings become their indices, and the default -1.", kClassic},
    {"Normalizer", 0, normalizer, "", kClassic},
    {"OneHotEncoder", 0, one_hot_encoder, "Categories are numbers.", kClassic},
    {"Scaler", 0, scaler, "", kClassic},
    {"ZipMap", 0, zip_map, "Gives the [N, classes] tensor, and puts the labels in the metadata.", kClassic},
};

}  // namespace

std::span<const OperatorDef> classic_features_operators() { return kOperators; }

}  // namespace sennet::importer
