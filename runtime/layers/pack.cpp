#include "layers/copy.h"
#include "layers/program.h"

namespace sennet::runtime {
namespace {

using kernels::kPanel;

bool check_pack(const Layer& layer) {
  const auto p = layer.as<PackParams>();
  return up_to(p.layout, WeightLayout::winograd2_of_5x5) &&
         in_range(p.groups, 1, winograd_shape(p.layout).m ? 1 : kMaxSize);
}

void infer_pack(Infer& c) {
  const auto p = c.layer.as<PackParams>();
  const Dims w = c.in(0, 2, 5);
  const Dim grouped = w[0] / p.groups, outputs = p.inputs_first ? w[1] : grouped,
            inputs = p.inputs_first ? grouped : w[1];
  c.same(w[0], grouped * p.groups, "the weights' first size, a multiple of the groups");
  if (c.layer.has_input(1)) c.same(c.in(1), {outputs * p.groups}, "the weights' scale");
  Dims shape;
  if (p.layout == WeightLayout::depthwise) {
    c.same(inputs * outputs, 1, "channels in a depthwise group");
    shape.append(w, 2).push_back(p.groups);
    return c.set(0, shape);
  }
  shape = {p.groups, divide_up(outputs, kPanel)};
  if (const auto [m, taps, side] = winograd_shape(p.layout); m != 0) {
    c.same(Dims().append(w, 2), {taps, taps}, "Winograd's taps");
    shape.append({side, side});
  } else {
    shape.append(w, 2);
  }
  c.set(0, shape.append({inputs, kPanel}));
}

// Multiplying, even by 1, also turns denormal weights into zeros.
constexpr float kOne = 1;

void prepare_depthwise(Prepare& c, bool scales) {
  const int64_t channels = c.in(0)[0], taps = product(c.in(0), 2);
  c.ranges(channels, taps * kScalarWork, [=](const Tile& t, int64_t begin, int64_t end) {
    const Mapper::Rows out = {t.out() + begin, channels};
    copy_floats(t, taps, end - begin, t.in(0) + begin * taps, {1, taps}, out.data, channels);
    Mapper{*t.kernels, taps, end - begin}(out, Op::mul, out, {scales ? t.in(1) + begin : &kOne, 0, !scales});
  });
}

void prepare_pack(Prepare& c) {
  const auto p = c.layer.as<PackParams>();
  const bool scales = c.layer.has_input(1);
  if (p.layout == WeightLayout::depthwise) return prepare_depthwise(c, scales);
  const Shape& w = c.in(0);
  const int64_t outputs = p.inputs_first ? w[1] : w[0] / p.groups, inputs = p.inputs_first ? w[0] / p.groups : w[1];
  const int64_t taps = product(w, 2), panels = c.out()[1], panel_size = product(c.out(), 2);
  const Split chunks = Split::at_most(inputs, 256 / taps);
  const size_t staging = c.local(chunks.size * taps * kPanel);
  const WinogradShape winograd = winograd_shape(p.layout);

  c.phase(p.groups * panels * chunks.tiles, chunks.size * taps * kPanel * kElementWork * 4,
          [=](const Tile& t, int64_t tile) {
            const int64_t panel = tile / chunks.tiles, group = panel / panels, output = panel % panels * kPanel;
            const int64_t input = chunks.begin(tile % chunks.tiles), count = chunks.length(tile % chunks.tiles);
            const int64_t width = std::min<int64_t>(kPanel, outputs - output);
            float* block = t.local(staging);  // [input][tap][kPanel]
            if (width < kPanel) std::fill_n(block, count * taps * kPanel, 0.0f);
            const float* source = t.in(0) + group * outputs * inputs * taps;
            if (!p.inputs_first) {
              copy_floats(t, count * taps, width, source + (output * inputs + input) * taps, {1, inputs * taps}, block,
                          kPanel);
            } else if (taps == 1) {
              copy_floats(t, count, width, source + input * outputs + output, {outputs, 1}, block, kPanel);
            } else {
              for (int64_t i = 0; i < count; ++i) {
                copy_floats(t, taps, width, source + ((input + i) * outputs + output) * taps, {1, taps},
                            block + i * taps * kPanel, kPanel);
              }
            }

            float scale[kPanel];
            std::fill_n(scale, kPanel, kOne);
            if (scales) std::memcpy(scale, t.in(1) + group * outputs + output, width * sizeof(float));
            float* out = t.out() + panel * panel_size + input * kPanel;
            if (winograd.m != 0) {
              Mapper{*t.kernels, count * taps, kPanel}({block, kPanel}, Op::mul, {block, kPanel}, {scale, 0});
              return t.kernels->winograd_weights(winograd.m, winograd.side, block, count, out, inputs * kPanel);
            }
            for (int64_t tap = 0; tap < taps; ++tap) {
              Mapper{*t.kernels, count, kPanel}({out + tap * inputs * kPanel, kPanel}, Op::mul,
                                                {block + tap * kPanel, taps * kPanel}, {scale, 0});
            }
          });
}

}  // namespace

const LayerDef kPackLayer = {
    .inputs = {kFloat, if_given(kFloat)},
    .outputs = {kFloat},
    .check = check_pack,
    .infer = infer_pack,
    .prepare = prepare_pack,
};

}  // namespace sennet::runtime
