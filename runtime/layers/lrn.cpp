#include "layers/program.h"

// Local response normalization divides each channel by a power of the sum of its neighbours' squares. The sums grow in
// the output, one shift of the channels at a time, so it needs no scratch and every step is element-wise.
namespace sennet::runtime {
namespace {

/// The work on an element beside its neighbours' squares, mostly the power, counted in passes over it.
constexpr int64_t kLrnOtherPasses = 8;

bool check_lrn(const Layer& layer) { return layer.as<LrnParams>().size >= 1; }

void infer_lrn(Infer& infer) { infer.set(0, infer.in(kOnlyInput, 1, kMaxRank)); }

struct ResponseNormalization {
  LrnParams params;
  int64_t channels;
  /// The neighbours on each side.
  int64_t below;
  int64_t above;
  Split pixels;
  /// More than one only where a single pixel is too much work for a tile.
  Split parts;

  void operator()(const Tile& tile, int64_t index) const {
    const int64_t rows = pixels.length(index / parts.tiles);
    const int64_t start = pixels.begin(index / parts.tiles) * channels;
    const int64_t begin = parts.begin(index % parts.tiles);
    const int64_t end = parts.end(index % parts.tiles);
    const float* x = tile.in(kOnlyInput) + start;
    const Mapper::Rows out = {tile.out() + start + begin, channels};
    SENNET_ASSERT(rows == 1 || end - begin == channels);
    std::fill_n(out.data, rows * (end - begin), 0.0f);
    for (int64_t shift = -below; shift <= above; ++shift) {
      // Only the channels that have a neighbour at this distance.
      const int64_t first = std::max(-shift, begin);
      const int64_t count = std::min(channels - shift, end) - first;
      if (count <= 0) continue;
      const Mapper::Rows sums = {out.data + (first - begin), channels};
      const kernels::Source neighbours = {x + first + shift, channels};
      Mapper{*tile.kernels, rows, count}(sums, Op::mul_add, neighbours, neighbours, sums);
    }
    const Mapper map = {*tile.kernels, rows, end - begin};
    const auto scale = static_cast<float>(params.alpha / static_cast<double>(params.size));
    map.unary(out, Op::affine, out, scale, static_cast<float>(params.bias));
    map.unary(out, Op::pow_fraction, out, static_cast<float>(-params.beta));
    map(out, Op::mul, out, {x + begin, channels});
  }
};

void prepare_lrn(Prepare& prepare) {
  const auto params = prepare.layer.as<LrnParams>();
  const int64_t channels = prepare.out()[prepare.out().rank() - 1];
  ResponseNormalization body = {
      .params = params,
      .channels = channels,
      .below = std::min((params.size - 1) / 2, channels - 1),
      .above = std::min(params.size / 2, channels - 1),
  };
  const int64_t channel_work = (body.below + body.above + kLrnOtherPasses) * kElementWork;
  body.parts = Split::at_most(channels, TileWork::kMost / channel_work, kCountedVectorFloats);
  const int64_t part_work = capped_product({body.parts.size, channel_work});
  const int64_t pixels = prepare.out().count() / channels;
  body.pixels = body.parts.tiles > 1 ? Split::at_most(pixels, 1) : Split::by_work(pixels, part_work);
  prepare.phase(body.pixels.tiles * body.parts.tiles, body.pixels.size * part_work, body);
}

void needs_of_lrn(Needs& needs) { needs.add({Op::mul_add, Op::affine, Op::pow_fraction, Op::mul}); }

}  // namespace

const LayerDef kLrnLayer = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .check = check_lrn,
    .infer = infer_lrn,
    .prepare = prepare_lrn,
    .needs = needs_of_lrn,
};

}  // namespace sennet::runtime
