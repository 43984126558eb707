#include "layers/program.h"

namespace sennet::runtime {
namespace {

/// Of all slots together: 12 KB of stack.
constexpr int kSlotFloats = 3072;

bool reads(const Instruction& step, int source) {
  return std::find(step.sources, step.sources + arity(step.op), source) != step.sources + arity(step.op);
}

bool read_after(std::span<const Instruction> program, int source, int step) {
  return std::any_of(program.begin() + step + 1, program.end(),
                     [&](const Instruction& later) { return reads(later, source); });
}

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
    case Op::fmod: return 32 * kScalarWork;
    case Op::erf:
    case Op::gelu:
    case Op::softplus:
    case Op::pow_fraction: return 48;
    case Op::exp:
    case Op::log:
    case Op::sin:
    case Op::cos:
    case Op::tanh:
    case Op::sigmoid:
    case Op::gelu_tanh:
    case Op::mish:
    case Op::elu:
    case Op::swish: return 24;
    default: return 4;
  }
}

}  // namespace

Program::Program(std::span<const Instruction> instructions, int done)
    : instructions_(instructions.data()), first_(done), count_(instructions.size() - done) {
  int slot_count = 1;
  uint32_t busy = 0;
  for (int i = done; i + 1 < first_ + count_; ++i) {
    for (int j = done; j < i; ++j) {
      const int result = kMaxOperands + j;
      if (reads(instructions[i], result) && !read_after(instructions, result, i)) busy &= ~(1u << slots_[j]);
    }
    while (busy >> slots_[i] & 1) ++slots_[i];
    busy |= 1u << slots_[i];
    slot_count = std::max(slot_count, slots_[i] + 1);
  }
  slot_floats_ = std::min(kSlotFloats / slot_count / 16 * 16, 1024);
}

int64_t Program::work() const {
  int64_t total = 0;
  for (int i = first_; i < first_ + count_; ++i) total += work_of(instructions_[i].op);
  return total;
}

void Program::run(const kernels::Kernels& kernels, std::span<const kernels::Source> operands, int64_t rows,
                  int64_t columns, float* out, int64_t out_stride) const {
  const auto is_flat = [&](const kernels::Source& s) { return s.row_stride == (s.splat ? 0 : columns); };
  if (rows > 1 && out_stride == columns && std::all_of(operands.begin(), operands.end(), is_flat)) {
    columns *= rows;
    rows = 1;
  }
  if (count_ > 1) return run_in_blocks(kernels, operands, rows, columns, out, out_stride);
  const Instruction& step = instructions_[first_];
  const auto operand = [&](int i) { return operands[step.sources[i] < kMaxOperands ? step.sources[i] : 0]; };
  kernels.map({step.op, rows, columns, {operand(0), operand(1), operand(2)}, out, out_stride, step.alpha, step.beta});
}

void Program::run_in_blocks(const kernels::Kernels& kernels, std::span<const kernels::Source> operands, int64_t rows,
                            int64_t columns, float* out, int64_t out_stride) const {
  alignas(kAlignment) float slots[kSlotFloats];
  const bool whole = rows * columns <= slot_floats_;
  const int64_t block_columns = whole ? columns : std::min<int64_t>(columns, slot_floats_);
  const int64_t block_rows = whole ? rows : slot_floats_ / block_columns;
  const int last = first_ + count_ - 1;
  for (int64_t row = 0; row < rows; row += block_rows) {
    for (int64_t column = 0; column < columns; column += block_columns) {
      kernels::Map map;
      map.rows = std::min(block_rows, rows - row);
      map.columns = std::min(block_columns, columns - column);
      for (int i = first_; i <= last; ++i) {
        const Instruction& step = instructions_[i];
        for (int s = 0; s < arity(step.op); ++s) {
          const int source = step.sources[s];
          if (source >= kMaxOperands + first_) {
            map.in[s] = {slots + slots_[source - kMaxOperands] * slot_floats_, block_columns, false};
          } else {
            map.in[s] = operands[source < kMaxOperands ? source : 0];
            map.in[s].data += row * map.in[s].row_stride + (map.in[s].splat ? 0 : column);
          }
        }
        map.op = step.op;
        map.alpha = step.alpha;
        map.beta = step.beta;
        map.out = i == last ? out + row * out_stride + column : slots + slots_[i] * slot_floats_;
        map.out_stride = i == last ? out_stride : block_columns;
        kernels.map(map);
      }
    }
  }
}

Epilogue::Epilogue(const Prepare& c, Offer offer)
    : rest_({}),
      first_input_(definition(c.layer.type).first_operand() - 1),
      operands_(static_cast<int>(c.layer.inputs.size()) - first_input_) {
  strides_[0] = row_stride(c.output());
  for (int i = 1; i < operands_; ++i) {
    const Operand& operand = c.input(first_input_ + i);
    const int64_t count = operand.shape.count();
    splats_ |= count == 1 ? 1u << i : 0;
    strides_[i] = count == 1 || count == operand.shape[operand.shape.rank() - 1] ? 0 : row_stride(operand);
  }

  const std::span<const Instruction> program = c.layer.program;
  int done = 0, current = 0;
  // An instruction can go to the kernel if nothing later wants the value from before it.
  const auto next_is = [&](Op op) {
    return done < static_cast<int>(program.size()) && program[done].op == op && reads(program[done], current) &&
           !read_after(program, current, done);
  };
  if (offer == kResidualAndClamp && next_is(Op::add)) {
    const int other = program[0].sources[0] + program[0].sources[1];
    if (other != 0 && !(splats_ >> other & 1)) {
      residual_ = other;
      finish_.residual_stride = strides_[other];
      current = kMaxOperands + done++;
    }
  }
  if (offer != kNothing && next_is(Op::clamp)) {
    finish_.clamps = true;
    finish_.low = program[done].alpha;
    finish_.high = program[done++].beta;
  }
  rest_ = Program(program, done);
}

void Epilogue::apply_rest(const Tile& t, int64_t row, int64_t column, int64_t rows, int64_t columns,
                          int64_t row_step) const {
  kernels::Source operands[kMaxOperands];
  for (int i = 0; i < operands_; ++i) {
    const bool splat = splats_ >> i & 1;
    const float* start = i == 0 ? t.out() : t.in(first_input_ + i);
    operands[i] = {start + row * strides_[i] + (splat ? 0 : column), strides_[i] * row_step, splat};
  }
  rest_.run(*t.kernels, {operands, static_cast<size_t>(operands_)}, rows, columns, out(t, row, column),
            out_stride() * row_step);
}

}  // namespace sennet::runtime
