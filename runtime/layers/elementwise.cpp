#include "layers/copy.h"
#include "layers/program.h"
#include "layers/walk.h"

namespace sennet::runtime {
namespace {

/// Rows shorter than a vector, such as a pixel's colours: spells out the operands that broadcast, to run many rows as
/// one. False if too many do.
bool run_short_rows(const Tile& t, const Program& program, std::span<const kernels::Source> operands, int64_t rows,
                    int64_t columns, float* out) {
  constexpr int64_t kFloats = 256, kMostSpelled = 4;
  const auto broadcasts = [&](const kernels::Source& s) { return s.row_stride != (s.splat ? 0 : columns); };
  if (std::count_if(operands.begin(), operands.end(), broadcasts) > kMostSpelled) return false;
  float spelled[kMostSpelled][kFloats];
  for (int64_t row = 0, step = kFloats / columns; row < rows; row += step) {
    const int64_t count = std::min(step, rows - row);
    kernels::Source flat[kMaxOperands];
    for (size_t i = 0, next = 0; i < operands.size(); ++i) {
      const kernels::Source& s = operands[i];
      flat[i] = {s.data + row * s.row_stride, 0, s.splat};
      if (!broadcasts(s)) continue;
      if (row == 0 || s.row_stride != 0)
        copy_floats(t, count, columns, flat[i].data, {s.row_stride, !s.splat}, spelled[next], columns);
      flat[i] = {spelled[next++], 0, false};
    }
    program.run(*t.kernels, {flat, operands.size()}, 1, count * columns, out + row * columns, 0);
  }
  return true;
}

void prepare_elementwise(Prepare& c) {
  const Program program(c.layer.program);
  const int inputs = static_cast<int>(c.layer.inputs.size());
  const Walk walk = broadcast_walk(c, kElementWork + program.work());
  c.phase(walk.tiles(), walk.work(), [=](const Tile& t, int64_t tile) {
    walk.for_each_block(tile, [&](const Walk::Block& b) {
      kernels::Source operands[kMaxOperands];
      for (int i = 0; i < inputs; ++i)
        operands[i] = {t.in(i) + b.offsets[i], walk.row_stride(i), walk.column_stride(i) == 0};
      const std::span<const kernels::Source> sources(operands, inputs);
      float* out = t.out() + b.offsets[inputs];
      const bool is_short = b.columns < 8 && b.rows >= 32 && walk.row_stride(inputs) == b.columns;
      if (is_short && run_short_rows(t, program, sources, b.rows, b.columns, out)) return;
      program.run(*t.kernels, sources, b.rows, b.columns, out, walk.row_stride(inputs));
    });
  });
}

void prepare_where(Prepare& c) {
  const Walk walk = broadcast_walk(c, kScalarWork);
  c.phase(walk.tiles(), walk.work(), [walk, size = element_size(c.output().type)](const Tile& t, int64_t tile) {
    walk.for_each_block(tile, [&](const Walk::Block& b) {
      with_element_size(size, [&]<class T>(T) {
        const int64_t steps[] = {walk.column_stride(0), walk.column_stride(1), walk.column_stride(2)};
        for (int64_t row = 0; row < b.rows; ++row) {
          const auto start = [&](int tensor) { return b.offsets[tensor] + row * walk.row_stride(tensor); };
          const uint8_t* condition = t.in<uint8_t>(0) + start(0);
          const T *yes = t.in<T>(1) + start(1), *no = t.in<T>(2) + start(2);
          T* out = t.out<T>() + start(3);
          for (int64_t i = 0; i < b.columns; ++i) {
            const T if_true = yes[i * steps[1]], if_false = no[i * steps[2]];
            out[i] = condition[i * steps[0]] ? if_true : if_false;
          }
        }
      });
    });
  });
}

void infer_where(Infer& c) {
  c.require(c.type(1) == c.type(2), "found alternatives of types {} and {}", c.type(1), c.type(2));
  infer_broadcast(c);
}

void prepare_cast(Prepare& c) {
  // An even step keeps tiles of 4-bit elements on whole bytes.
  c.ranges(
      c.out().count(), kScalarWork,
      [from = c.input(0).type, to = c.output().type](const Tile& t, int64_t begin, int64_t end) {
        convert(t.in<std::byte>(0) + byte_size(from, begin), from, t.out<std::byte>() + byte_size(to, begin), to,
                end - begin);
      },
      128);
}

constexpr LayerDef kProgramOnly = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kInPlace | kReadsPitched | kWritesPitched,
    .check = [](const Layer& layer) { return !layer.program.empty(); },
    .infer = infer_broadcast,
    .prepare = prepare_elementwise,
};

}  // namespace

const LayerDef kElementwiseLayer = kProgramOnly;
const LayerDef kScaleBiasLayer = kProgramOnly;
const LayerDef kWhereLayer = {
    .inputs = {kBool, kWholeBytes, kWholeBytes},
    .outputs = {kLikeSecondInput},
    .infer = infer_where,
    .prepare = prepare_where,
};

const LayerDef kCastLayer = {
    .inputs = {kAnyType},
    .outputs = {kTypeInParameter},
    .infer = infer_same_shape,
    .prepare = prepare_cast,
};

}  // namespace sennet::runtime
