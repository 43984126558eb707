#include "layers/combination.h"

#include "layers/copy.h"
#include "layers/walk.h"

// A row of a block is one run. Short rows would spend their time on the calls, so several are joined into one run, by
// spelling out the operands that broadcast.
namespace sennet::runtime {
namespace {

constexpr int kMostCombinedInputs = 3;
/// From this many columns on, a call for each row costs less than copying it.
constexpr int64_t kLeastColumnsOfRun = 128;
/// Of each operand that is spelled out. Together they take 6 KB of the stack.
constexpr int64_t kSpelledBytes = 2048;
/// The work of one call of the kernel, whatever its length.
constexpr int64_t kRunWork = 32 * kScalarWork;

static_assert(element_of(DataType::int64) == kernels::Element::int64 &&
              element_of(DataType::uint64) == kernels::Element::uint64 &&
              element_of(DataType::bfloat16) == kernels::Element::bfloat16);

struct CombinedBlocks {
  Walk walk;
  kernels::Combination op;
  kernels::Element type;
  CombineRun compute;
  /// Also the output's place among the walk's tensors.
  int inputs;
  /// Of an element of each tensor, in bytes.
  int64_t sizes[kMostCombinedInputs + 1];

  void run_block(const Tile& tile, const Walk::Block& block) const {
    const bool joins = block.rows > 1 && block.columns < kLeastColumnsOfRun && walk.row_stride(inputs) == block.columns;
    const int64_t rows_at_once = joins ? kSpelledBytes / (block.columns * sizes[inputs - 1]) : 1;
    alignas(kAlignment) std::byte spelled[kMostCombinedInputs][kSpelledBytes];
    for (int64_t row = 0; row < block.rows; row += rows_at_once) {
      const int64_t rows = std::min(rows_at_once, block.rows - row);
      const auto offset = [&](int tensor) {
        return (block.offsets[tensor] + row * walk.row_stride(tensor)) * sizes[tensor];
      };
      kernels::CombineElements run = {
          .op = op, .type = type, .count = rows * block.columns, .out = tile.out<std::byte>() + offset(inputs)};
      for (int i = 0; i < inputs; ++i) {
        const Steps steps = {walk.row_stride(i), walk.column_stride(i)};
        const std::byte* first = tile.in<std::byte>(i) + offset(i);
        run.in[i] = {.data = first, .splat = steps.column == 0};
        if (!joins || steps.row == steps.column * block.columns) continue;
        // An operand whose rows are all the same is still there from the first time.
        if (row == 0 || steps.row != 0) {
          copy_block(tile, sizes[i], rows, block.columns, first, steps, spelled[i], {block.columns, 1});
        }
        run.in[i] = {.data = spelled[i]};
      }
      if (compute) {
        compute(tile, run);
      } else {
        tile.kernels->combine(run);
      }
    }
  }

  void operator()(const Tile& tile, int64_t index) const {
    walk.for_each_block(index, [&](const Walk::Block& block) { run_block(tile, block); });
  }
};

}  // namespace

void add_combination_phase(Prepare& prepare, kernels::Combination op, int64_t element_work, CombineRun compute) {
  const int inputs = static_cast<int>(prepare.layer.inputs.size());
  SENNET_ASSERT(in_range(inputs, 2, kMostCombinedInputs));
  // A row costs a call, or else the copies that join it to others.
  const int64_t last_size = prepare.out().rank() > 0 ? prepare.out()[prepare.out().rank() - 1] : 1;
  const int64_t row_work = std::min(kRunWork, last_size * kScalarWork);
  CombinedBlocks body = {.walk = broadcast_walk(prepare, element_work, row_work),
                         .op = op,
                         .type = element_of(prepare.input(inputs - 1).type),
                         .compute = compute,
                         .inputs = inputs};
  for (int i = 0; i < inputs; ++i) body.sizes[i] = element_size(prepare.input(i).type);
  body.sizes[inputs] = element_size(prepare.output().type);
  prepare.phase(body.walk.tiles(), body.walk.work(), body);
}

}  // namespace sennet::runtime
