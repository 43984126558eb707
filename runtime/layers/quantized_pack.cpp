#include "layers/prepare.h"
#include "layers/quantized_params.h"

// Lays int8 weights out for the integer products, and sums their columns. Constant weights go through it once, at
// import. A tile takes some words of one panel, and a round resumes the sums of the one before.
namespace sennet::runtime {
namespace {

using kernels::kPanel;
using kernels::kWordBytes;

constexpr int64_t kPackedRowBytes = kPanel * kWordBytes;
/// The work of moving and summing one word of a panel.
constexpr int64_t kPackedRowWork = 8 * kScalarWork;

void infer_quantized_pack(Infer& infer) {
  const Dims weights = infer.in(kOnlyInput, 3, kMaxRank);
  if (infer.failed()) return;
  const int leading = weights.rank() - 3;
  Dims sums = Dims().append(weights, 0, leading);
  Dims panels = sums;
  sums.push_back(weights.back());
  panels.push_back(divide_up(weights.back(), kPanel));
  panels.push_back(weights[leading]);
  panels.push_back(divide_up(weights[leading + 1], kWordBytes));
  panels.push_back(kPackedRowBytes);
  infer.set(QuantizedPackOutput::kPanels, panels);
  infer.set(QuantizedPackOutput::kColumnSums, sums);
}

struct PackPanels {
  int64_t taps;
  int64_t depth;
  int64_t columns;
  /// Of all taps of a panel. Its tiles are the rounds.
  Split words;
  /// Of all matrices.
  Split panels;

  void pack_panel(const Tile& tile, int64_t panel) const {
    const int64_t matrix_panels = divide_up(columns, kPanel);
    const int64_t matrix = panel / matrix_panels;
    const int64_t column = panel % matrix_panels * kPanel;
    const int64_t width = std::min<int64_t>(kPanel, columns - column);
    const int64_t tap_words = divide_up(depth, kWordBytes);
    int32_t* sums_out = tile.out<int32_t>(QuantizedPackOutput::kColumnSums) + matrix * columns + column;
    uint32_t sums[kPanel] = {};
    if (tile.round > 0) std::memcpy(sums, sums_out, width * sizeof(int32_t));

    for (int64_t word = words.begin(tile.round); word < words.end(tile.round); ++word) {
      const int64_t first_row = word % tap_words * kWordBytes;
      const int64_t row_count = std::min<int64_t>(kWordBytes, depth - first_row);
      const int8_t* from =
          tile.in<int8_t>(kOnlyInput) + ((matrix * taps + word / tap_words) * depth + first_row) * columns;
      int8_t rows[kWordBytes][kPanel] = {};
      for (int64_t row = 0; row < row_count; ++row) {
        if (width == kPanel) {
          std::memcpy(rows[row], from + row * columns + column, kPanel);
        } else {
          std::memcpy(rows[row], from + row * columns + column, width);
        }
      }
      // Of fixed length, so that compilers make vector code of it.
      int8_t packed[kPackedRowBytes];
      for (int i = 0; i < kPanel; ++i) {
        packed[i * kWordBytes] = rows[0][i];
        packed[i * kWordBytes + 1] = rows[1][i];
        packed[i * kWordBytes + 2] = rows[2][i];
        packed[i * kWordBytes + 3] = rows[3][i];
        sums[i] += static_cast<uint32_t>(rows[0][i] + rows[1][i] + rows[2][i] + rows[3][i]);
      }
      std::memcpy(tile.out<int8_t>() + (panel * words.count + word) * kPackedRowBytes, packed, sizeof packed);
    }
    std::memcpy(sums_out, sums, width * sizeof(int32_t));
  }

  void operator()(const Tile& tile, int64_t index) const {
    for (int64_t panel = panels.begin(index); panel < panels.end(index); ++panel) pack_panel(tile, panel);
  }
};

void prepare_quantized_pack(Prepare& prepare) {
  const Shape& weights = prepare.in(kOnlyInput);
  const int leading = weights.rank() - 3;
  PackPanels body = {.taps = weights[leading], .depth = weights[leading + 1], .columns = weights[leading + 2]};
  const int64_t words = body.taps * divide_up(body.depth, kWordBytes);
  // Without a depth, one round still writes the sums.
  body.words =
      words == 0 ? Split{.count = 0, .size = 0, .tiles = 1} : Split::at_most(words, TileWork::kMost / kPackedRowWork);
  const int64_t panel_work = (body.words.size + 1) * kPackedRowWork;
  body.panels = Split::by_work(product(prepare.out(), 0, leading + 1), panel_work);
  prepare.phase(body.panels.tiles, body.panels.size * panel_work, body, body.words.tiles);
}

}  // namespace

const LayerDef kQuantizedPackLayer = {
    .inputs = {kInt8},
    .outputs = {kInt8, kInt32},
    .infer = infer_quantized_pack,
    .prepare = prepare_quantized_pack,
};

}  // namespace sennet::runtime
