#include "tool/accuracy/random_inputs.h"

namespace sennet::tool {
namespace {

/// The standard's distributions differ between libraries.
double draw_unit(std::mt19937& random) { return static_cast<double>(random()) / 0x1p32; }

/// Close to normal, with a deviation of 1: each of the three terms has a variance of a third.
double draw_centered(std::mt19937& random) {
  double sum = 0;
  for (int i = 0; i < 3; ++i) sum += 2 * draw_unit(random) - 1;
  return sum;
}

double draw_float(Spread spread, bool is_picture, const ElementStatistics& element, std::mt19937& random) {
  switch (spread) {
    case Spread::unit: return draw_unit(random);
    case Spread::pixels: return draw_unit(random) * (is_picture ? 255 : 1);
    case Spread::normalizer: return element.mean + element.deviation * draw_centered(random);
    case Spread::balanced: return element.mean + element.balanced_deviation * draw_centered(random);
    case Spread::centered: break;
  }
  return draw_centered(random);
}

/// Where an element of the imported input lies in the file's axis order.
size_t place_in_file(size_t place, const Shape& shape, Layout layout) {
  if (layout != Layout::channels_last) return place;
  const auto channels = static_cast<size_t>(shape[3]);
  const auto pixels = static_cast<size_t>(shape[1] * shape[2]);
  const size_t pixel = place / channels;
  const size_t channel = place % channels;
  const size_t image = pixel / pixels;
  return (image * channels + channel) * pixels + pixel % pixels;
}

}  // namespace

Tensor draw_tensor(const Tensor& like, Layout layout, Spread spread, const InputStatistics& statistics,
                   std::mt19937& random) {
  std::vector<double> values = to_doubles(like.view());
  const bool knows_elements = statistics.elements.size() == values.size();
  for (size_t i = 0; i < values.size(); ++i) {
    if (statistics.table_rows > 0) {
      values[i] = static_cast<double>(random() % static_cast<uint64_t>(statistics.table_rows));
    } else if (like.type == DataType::uint8) {
      values[i] = static_cast<double>(random() % 256);
    } else if (is_float(like.type)) {
      const ElementStatistics element =
          knows_elements ? statistics.elements[place_in_file(i, like.shape, layout)] : ElementStatistics();
      values[i] = draw_float(spread, like.shape.rank() == kPictureRank, element, random);
    }
  }
  return cast(TensorView(values.data(), like.shape), like.type);
}

bool is_drawn(const Model& model, int input) { return !model.input(input).is_state && !model.input_default(input); }

bool has_floats(const Model& model, int least_rank) {
  for (int index = 0; index < model.input_count(); ++index) {
    const TensorInfo input = model.input(index);
    if (is_drawn(model, index) && is_float(input.type) && input.shape.rank() >= least_rank) return true;
  }
  return false;
}

bool adds_anything(Spread spread, const Model& model, const StatisticsByInput& statistics) {
  if (spread == Spread::unit) return true;
  if (spread == Spread::centered) return has_floats(model);
  if (spread == Spread::pixels) return has_floats(model, kPictureRank);
  for (const auto& input : statistics) {
    for (const ElementStatistics& element : input.second.elements) {
      if (spread == Spread::normalizer && (element.mean != 0 || element.deviation != 1)) return true;
      if (spread == Spread::balanced && element.balanced_deviation != element.deviation) return true;
    }
  }
  return false;
}

}  // namespace sennet::tool
