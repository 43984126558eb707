#include "layers/program.h"

#include "core/tuning.h"

// A program runs one instruction at a time over a small block, so each costs one call to a kernel and needs no code of
// its own. Results wait in slots on the stack. Only the last instruction writes the output, which may therefore be one
// of the operands.
namespace sennet::runtime {
namespace {

/// Slots are whole cache lines, which also makes them whole vectors.
constexpr int kSlotStepFloats = kAlignment / sizeof(float);

// The work of an operation on one element, by how the kernels compute it.
constexpr int64_t kPlainOpWork = 4;                 // A few vector instructions.
constexpr int64_t kPolynomialOpWork = 24;           // About one polynomial.
constexpr int64_t kLongOpWork = 48;                 // About two.
constexpr int64_t kDoubleOpWork = 6 * kScalarWork;  // Series in double, and rarely one element at a time.

int64_t work_of(Op op) {
  switch (op) {
    case Op::tan:
    case Op::asin:
    case Op::acos:
    case Op::atan:
    case Op::sinh:
    case Op::cosh:
    case Op::asinh:
    case Op::acosh:
    case Op::atanh:
    case Op::pow:
    case Op::fmod: return kDoubleOpWork;
    case Op::sin:  // These two take longer for a large angle.
    case Op::cos:
    case Op::erf:
    case Op::gelu:
    case Op::softplus:
    case Op::pow_fraction: return kLongOpWork;
    case Op::exp:
    case Op::log:
    case Op::tanh:
    case Op::sigmoid:
    case Op::gelu_tanh:
    case Op::mish:
    case Op::elu:
    case Op::scaled_tanh:
    case Op::exp_difference:
    case Op::swish: return kPolynomialOpWork;
    default: return kPlainOpWork;
  }
}

bool reads(const Instruction& step, int source) {
  const uint8_t* end = step.sources + arity(step.op);
  return std::find(step.sources, end, source) != end;
}

/// Whether instruction `step` reads that source, and no later one does.
bool is_last_reader(std::span<const Instruction> program, int step, int source) {
  const auto reads_source = [source](const Instruction& later) { return reads(later, source); };
  return reads(program[step], source) && std::none_of(program.begin() + step + 1, program.end(), reads_source);
}

/// The operand behind a source that has no slot. The result of instructions that were left out is operand 0.
int operand_of(int source) { return source < kMaxOperands ? source : 0; }

/// The same operand, from that row and column on.
kernels::Source moved_to(kernels::Source operand, int64_t row, int64_t column) {
  operand.data += row * operand.row_stride + (operand.splat ? 0 : column);
  return operand;
}

}  // namespace

Program::Program(std::span<const Instruction> instructions, int done)
    : instructions_(instructions.data()), first_(done), count_(instructions.size() - done) {
  SENNET_ASSERT(done >= 0 && done <= std::ssize(instructions) && instructions.size() <= kMaxInstructions);
  // Each result but the last takes the lowest free slot. That may be one that the same instruction reads.
  int slot_count = 1;
  uint32_t busy_slots = 0;
  for (int step = done; step + 1 < first_ + count_; ++step) {
    for (int earlier = done; earlier < step; ++earlier) {
      if (is_last_reader(instructions, step, kMaxOperands + earlier)) busy_slots &= ~(1u << slots_[earlier]);
    }
    while (busy_slots >> slots_[step] & 1) ++slots_[step];
    busy_slots |= 1u << slots_[step];
    slot_count = std::max(slot_count, slots_[step] + 1);
  }
  const int share = tuning::kProgramFloats / slot_count / kSlotStepFloats * kSlotStepFloats;
  slot_floats_ = std::min(share, tuning::kMostProgramSlotFloats);
}

int64_t Program::work() const {
  int64_t total = 0;
  for (int step = first_; step < first_ + count_; ++step) total += work_of(instructions_[step].op);
  return total;
}

void Program::run(const kernels::Kernels& kernels, std::span<const kernels::Source> operands, int64_t rows,
                  int64_t columns, float* out, int64_t out_stride) const {
  SENNET_ASSERT(!empty());
  // Rows without gaps are one long row, which wastes no lanes at their ends.
  const auto is_flat = [&](const kernels::Source& operand) {
    return operand.row_stride == (operand.splat ? 0 : columns);
  };
  if (rows > 1 && out_stride == columns && std::all_of(operands.begin(), operands.end(), is_flat)) {
    columns *= rows;
    rows = 1;
  }
  if (count_ > 1) {
    run_in_blocks(kernels, operands, rows, columns, out, out_stride);
    return;
  }
  // A single instruction needs no slot, and so no blocks.
  const Instruction& step = instructions_[first_];
  const auto operand = [&](int i) { return operands[operand_of(step.sources[i])]; };
  kernels.map({
      .op = step.op,
      .rows = rows,
      .columns = columns,
      .in = {operand(0), operand(1), operand(2)},
      .out = out,
      .out_stride = out_stride,
      .alpha = step.alpha,
      .beta = step.beta,
  });
}

void Program::run_in_blocks(const kernels::Kernels& kernels, std::span<const kernels::Source> operands, int64_t rows,
                            int64_t columns, float* out, int64_t out_stride) const {
  alignas(kAlignment) float slots[tuning::kProgramFloats];
  const auto slot_of = [&](int step) { return slots + slots_[step] * slot_floats_; };
  // A block is what fits in a slot: some whole rows, or a part of one.
  const bool all_fits = rows * columns <= slot_floats_;
  const int64_t block_columns = all_fits ? columns : std::min<int64_t>(columns, slot_floats_);
  const int64_t block_rows = all_fits ? rows : slot_floats_ / block_columns;
  const int last = first_ + count_ - 1;
  for (int64_t row = 0; row < rows; row += block_rows) {
    for (int64_t column = 0; column < columns; column += block_columns) {
      kernels::Map map;
      map.rows = std::min(block_rows, rows - row);
      map.columns = std::min(block_columns, columns - column);
      for (int index = first_; index <= last; ++index) {
        const Instruction& step = instructions_[index];
        for (int i = 0; i < arity(step.op); ++i) {
          const int source = step.sources[i];
          if (source >= kMaxOperands + first_) {
            map.in[i] = {slot_of(source - kMaxOperands), block_columns, false};
          } else {
            map.in[i] = moved_to(operands[operand_of(source)], row, column);
          }
        }
        map.op = step.op;
        map.alpha = step.alpha;
        map.beta = step.beta;
        map.out = index == last ? out + row * out_stride + column : slot_of(index);
        map.out_stride = index == last ? out_stride : block_columns;
        kernels.map(map);
      }
    }
  }
}

Epilogue::Epilogue(const Prepare& prepare, Offer offer)
    : rest_({}),
      first_input_(definition(prepare.layer.type).first_operand() - 1),
      operands_(static_cast<int>(prepare.layer.inputs.size()) - first_input_) {
  SENNET_ASSERT(definition(prepare.layer.type).takes_program() && in_range(operands_, 1, kMaxOperands));
  // Infer::set_with_program has made sure that each operand is one number, one row, or of the output's shape.
  strides_[0] = row_stride(prepare.output());
  for (int i = 1; i < operands_; ++i) {
    const Operand& operand = prepare.input(first_input_ + i);
    const int64_t count = operand.shape.count();
    if (count == 1) splats_ |= 1u << i;
    const bool serves_all_rows = count == 1 || count == operand.shape[operand.shape.rank() - 1];
    strides_[i] = serves_all_rows ? 0 : row_stride(operand);
  }
  const int done = hand_to_kernel(prepare.layer.program, offer);
  rest_ = Program(prepare.layer.program, done);
}

int Epilogue::hand_to_kernel(std::span<const Instruction> program, Offer offer) {
  int done = 0;
  int stored = 0;  // The source that the kernel would store so far.
  // An instruction can go to the kernel if nothing later wants the value from before it.
  const auto next_is = [&](Op op) {
    return done < std::ssize(program) && program[done].op == op && is_last_reader(program, done, stored);
  };
  if (offer == kResidualAndClamp && next_is(Op::add)) {
    // One of the two sources is 0, so their sum is the other.
    const int other = program[done].sources[0] + program[done].sources[1];
    if (other != 0 && !is_splat(other)) {
      residual_ = other;
      finish_.residual_stride = strides_[other];
      stored = kMaxOperands + done;
      ++done;
    }
  }
  if (offer != kNothing && next_is(Op::clamp)) {
    finish_.clamps = true;
    finish_.low = program[done].alpha;
    finish_.high = program[done].beta;
    ++done;
  }
  return done;
}

void Epilogue::apply_rest(const Tile& tile, int64_t row, int64_t column, int64_t rows, int64_t columns) const {
  kernels::Source operands[kMaxOperands];
  for (int i = 0; i < operands_; ++i) {
    const float* start = i == 0 ? tile.out() : tile.in(first_input_ + i);
    operands[i] = moved_to({start, strides_[i], is_splat(i)}, row, column);
  }
  rest_.run(*tile.kernels, {operands, static_cast<size_t>(operands_)}, rows, columns, out(tile, row, column),
            out_stride());
}

}  // namespace sennet::runtime
