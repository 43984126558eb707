#include "layers/copy.h"
#include "layers/program.h"
#include "layers/rows.h"
#include "layers/walk.h"

// Elementwise and ScaleBias are nothing but a program, whose operands broadcast freely. A Walk cuts the output into
// blocks, and the program runs on each. The two types run alike.
namespace sennet::runtime {
namespace {

/// Rows with fewer floats than this, such as a pixel's colours, leave most of a vector idle.
constexpr int64_t kShortRowColumns = 8;
/// With fewer rows than this, joining them saves less than the copies cost.
constexpr int64_t kLeastRowsToJoin = 32;
/// The operands that can be spelled out, and the floats of each. Together they take 4 KB of the stack.
constexpr int64_t kMostSpelledOperands = 4;
constexpr int64_t kSpelledFloats = 256;

/// Runs many short rows as one long row, by spelling out the operands that broadcast. False if too many do.
bool run_joined_rows(const Tile& tile, const Program& program, std::span<const kernels::Source> operands, int64_t rows,
                     int64_t columns, float* out) {
  // One number for the whole block needs no spelling out, and neither do rows that follow each other.
  const auto needs_spelling = [&](const kernels::Source& operand) {
    return operand.row_stride != (operand.splat ? 0 : columns);
  };
  if (std::count_if(operands.begin(), operands.end(), needs_spelling) > kMostSpelledOperands) return false;

  float spelled[kMostSpelledOperands][kSpelledFloats];
  const int64_t rows_at_once = kSpelledFloats / columns;
  for (int64_t row = 0; row < rows; row += rows_at_once) {
    const int64_t count = std::min(rows_at_once, rows - row);
    kernels::Source joined[kMaxOperands];
    int next_buffer = 0;
    for (size_t i = 0; i < operands.size(); ++i) {
      const kernels::Source& operand = operands[i];
      joined[i] = {.data = operand.data + row * operand.row_stride, .splat = operand.splat};
      if (!needs_spelling(operand)) continue;
      float* buffer = spelled[next_buffer++];
      // An operand whose rows are all the same is still there from the first time.
      if (row == 0 || operand.row_stride != 0) {
        copy_floats(tile, count, columns, joined[i].data, {operand.row_stride, operand.splat ? 0 : 1}, buffer, columns);
      }
      joined[i] = {.data = buffer};
    }
    program.run(*tile.kernels, {joined, operands.size()}, 1, count * columns, out + row * columns, 0);
  }
  return true;
}

struct ProgramBlocks {
  Program program;
  Walk walk;
  /// Also the output's place among the walk's tensors.
  int inputs;

  void run_block(const Tile& tile, const Walk::Block& block) const {
    kernels::Source operands[kMaxOperands];
    for (int i = 0; i < inputs; ++i) {
      operands[i] = {
          .data = tile.in(i) + block.offsets[i], .row_stride = walk.row_stride(i), .splat = walk.column_stride(i) == 0};
    }
    const std::span<const kernels::Source> sources(operands, inputs);
    float* out = tile.out() + block.offsets[inputs];
    const int64_t out_stride = walk.row_stride(inputs);

    const bool joins =
        block.columns < kShortRowColumns && block.rows >= kLeastRowsToJoin && out_stride == block.columns;
    if (joins && run_joined_rows(tile, program, sources, block.rows, block.columns, out)) return;
    program.run(*tile.kernels, sources, block.rows, block.columns, out, out_stride);
  }

  void operator()(const Tile& tile, int64_t index) const {
    walk.for_each_block(index, [&](const Walk::Block& block) { run_block(tile, block); });
  }
};

bool check_elementwise(const Layer& layer) { return !layer.program.empty(); }

void prepare_elementwise(Prepare& prepare) {
  const int inputs = static_cast<int>(prepare.layer.inputs.size());
  SENNET_ASSERT(inputs <= kMaxOperands);
  const Program program(prepare.layer.program);
  // Each instruction starts each row anew.
  const int64_t row_work = kScalarWork * std::ssize(prepare.layer.program);
  const Walk walk = broadcast_walk(prepare, kElementWork + program.work(), row_work);
  prepare.phase(walk.tiles(), walk.work(), ProgramBlocks{.program = program, .walk = walk, .inputs = inputs});
}

constexpr LayerDef kProgramOnly = {
    .inputs = {kFloat},
    .outputs = {kFloat},
    .traits = kHasProgram | kInPlace | kReadsPitched | kWritesPitched,
    .check = check_elementwise,
    .infer = infer_broadcast,
    .prepare = prepare_elementwise,
    .rows = rows_of_broadcast,
};

}  // namespace

const LayerDef kElementwiseLayer = kProgramOnly;
const LayerDef kScaleBiasLayer = kProgramOnly;

}  // namespace sennet::runtime
