#include "quantize/judge.h"

#include <cmath>

namespace sennet::importer {
namespace {

/// From here on a value stands for an infinity, as in a mask, and says nothing of an output's size.
constexpr double kMaskMagnitude = 1e30;

double share_of(double part, double whole) {
  if (part == 0) return 0;
  return whole > 0 ? part / whole : HUGE_VAL;
}

/// Adds up how far one output lies from float.
class ErrorSum {
 public:
  void add(const TensorView& got, const TensorView& expected) {
    if (got.shape != expected.shape) {
      has_other_shape_ = true;
      return;
    }
    is_float_ = is_float(expected.type);
    // In pieces, since a copy in double may not fit. An even count keeps 4-bit elements in whole bytes.
    constexpr int64_t kPiece = 512;
    double got_piece[kPiece];
    double expected_piece[kPiece];
    for (int64_t first = 0; first < expected.shape.count(); first += kPiece) {
      const int64_t count = std::min(kPiece, expected.shape.count() - first);
      widen(got, first, count, got_piece);
      widen(expected, first, count, expected_piece);
      for (int64_t i = 0; i < count; ++i) add(got_piece[i], expected_piece[i]);
    }
  }

  OutputError result(std::string_view name) const {
    const double least = has_other_shape_ ? 1 : 0;
    const double differing = share_of(differing_, count_);
    const double largest = is_float_ ? share_of(largest_error_, largest_value_) : differing;
    const double rms = is_float_ ? std::sqrt(share_of(squared_errors_, squared_values_)) : differing;
    return {.name = name, .largest = std::max(largest, least), .rms = std::max(rms, least)};
  }

 private:
  static void widen(const TensorView& tensor, int64_t first, int64_t count, double* piece) {
    const std::byte* elements = static_cast<const std::byte*>(tensor.data) + byte_size(tensor.type, first);
    convert(elements, tensor.type, piece, DataType::float64, count);
  }

  void add(double got, double expected) {
    ++count_;
    if (std::fabs(expected) < kMaskMagnitude) {
      largest_value_ = std::max(largest_value_, std::fabs(expected));
      squared_values_ += expected * expected;
    }
    if (got == expected || (std::isnan(got) && std::isnan(expected))) return;
    ++differing_;
    const double distance = std::isnan(got - expected) ? HUGE_VAL : std::fabs(got - expected);
    largest_error_ = std::max(largest_error_, distance);
    squared_errors_ += distance * distance;
  }

  bool is_float_ = true;
  bool has_other_shape_ = false;
  double count_ = 0;
  double differing_ = 0;
  double largest_error_ = 0;
  double largest_value_ = 0;
  double squared_errors_ = 0;
  double squared_values_ = 0;
};

}  // namespace

Judge::Judge(Trials& trials, float progress) : trials_(trials) {
  ImportOptions options = trials.options();
  options.weights = WeightFormat::float32;
  const Model model = trials.import(options, [](Graph&, Interface&) {});
  has_state_ = model.state_count() > 0;
  asset_bytes_ = model.bytes().size();
  for (int index = 0; index < model.output_count(); ++index) {
    const std::string_view name = model.output(index).name;
    if (!model.find_constant(name)) outputs_.push_back({.index = index, .name = std::string(name)});
  }

  trials.run(model, options.custom_layers, trials.all_samples, progress, [&](const Worker& worker, size_t) {
    int64_t flops = 0;
    for (int layer = 0; layer < model.layer_count(); ++layer) flops += worker.layer_stats(layer).flops;
    flops_ = std::max(flops_, flops);

    for (Output& output : outputs_) {
      const TensorView result = worker.output(output.index);
      const std::shared_ptr<std::byte> copy = trials.session.allocate(result.bytes());
      if (!copy) return;
      std::copy_n(static_cast<const std::byte*>(result.data), result.bytes(), copy.get());
      output.expected.emplace_back(copy.get(), result.type, result.shape);
      memory_.push_back(copy);
    }
  });
}

std::vector<OutputError> Judge::errors(const Model& model, std::span<const size_t> chosen, float progress) const {
  std::vector<ErrorSum> sums(outputs_.size());
  trials_.run(model, trials_.options().custom_layers, chosen, progress, [&](const Worker& worker, size_t sample) {
    for (size_t i = 0; i < sums.size(); ++i) {
      sums[i].add(worker.output(outputs_[i].index), outputs_[i].expected[sample]);
    }
  });
  std::vector<OutputError> found;
  for (size_t i = 0; i < sums.size(); ++i) found.push_back(sums[i].result(outputs_[i].name));
  return found;
}

std::vector<size_t> Judge::some_samples(size_t count) const {
  const size_t all = trials_.all_samples.size();
  std::vector<size_t> chosen(std::min(count, all));
  for (size_t i = 0; i < chosen.size(); ++i) chosen[i] = has_state_ ? i : i * all / chosen.size();
  return chosen;
}

}  // namespace sennet::importer
