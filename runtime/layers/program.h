#pragma once

#include "layers/prepare.h"

// Element-wise float arithmetic, in three forms: a Program runs a list of instructions, an Epilogue runs a layer's
// program on each block of its result while that is in the cache, and a Mapper runs a single operation.
namespace sennet::runtime {

/// Runs element-wise instructions over a block, a few kilobytes at a time, so that what passes between them stays in
/// the first-level cache.
class Program {
 public:
  /// Leaves out the first `done` instructions, whose result then stands in for operand 0. It points into
  /// `instructions`, which must outlive it.
  explicit Program(std::span<const Instruction> instructions, int done = 0);

  bool empty() const { return count_ == 0; }
  /// For one element.
  int64_t work() const;
  /// Not for an empty program. `out` may be an operand.
  void run(const kernels::Kernels& kernels, std::span<const kernels::Source> operands, int64_t rows, int64_t columns,
           float* out, int64_t out_stride) const;

 private:
  void run_in_blocks(const kernels::Kernels& kernels, std::span<const kernels::Source> operands, int64_t rows,
                     int64_t columns, float* out, int64_t out_stride) const;

  const Instruction* instructions_;
  uint8_t first_;
  uint8_t count_;
  /// For each instruction, the slot in which its result waits for its readers.
  uint8_t slots_[kMaxInstructions] = {};
  int32_t slot_floats_ = 0;
};

/// The program of a layer that computes its output, seen as rows of its last axis, a block at a time. A leading
/// addition and clamp go to the kernel where it offers that.
class Epilogue {
 public:
  /// What the layer's kernel can do with a kernels::Finish.
  enum Offer : uint8_t { kNothing, kClamp, kResidualAndClamp };

  Epilogue(const Prepare& prepare, Offer offer);

  /// The kernel's share, for the block whose first element is at that row and column.
  kernels::Finish finish(const Tile& tile, int64_t row, int64_t column) const {
    kernels::Finish result = finish_;
    if (residual_ != 0) result.residual = tile.in(first_input_ + residual_) + row * finish_.residual_stride + column;
    return result;
  }
  /// Runs what `finish` leaves, in place.
  void apply(const Tile& tile, int64_t row, int64_t column, int64_t rows, int64_t columns) const {
    if (!rest_.empty()) apply_rest(tile, row, column, rows, columns);
  }
  /// Of `apply`, for one element.
  int64_t work() const { return rest_.work(); }

  int64_t out_stride() const { return strides_[0]; }
  /// For a layer whose rows are not those of its output's last axis.
  void set_out_stride(int64_t stride) { strides_[0] = stride; }
  float* out(const Tile& tile, int64_t row, int64_t column) const { return tile.out() + row * out_stride() + column; }

 private:
  bool is_splat(int operand) const { return splats_ >> operand & 1; }
  /// Moves leading instructions into `finish_`, and returns how many.
  int hand_to_kernel(std::span<const Instruction> program, Offer offer);
  void apply_rest(const Tile& tile, int64_t row, int64_t column, int64_t rows, int64_t columns) const;

  Program rest_;
  kernels::Finish finish_ = {};
  /// Operand 0 is the layer's output, and operand i from 1 is input first_input_ + i.
  int first_input_;
  int operands_;
  /// The operand that the kernel adds, or 0 for none.
  int residual_ = 0;
  /// A bit for each operand that is a single number.
  uint32_t splats_ = 0;
  /// Floats from one row of each operand to the next. 0 where one row serves all.
  int64_t strides_[kMaxOperands];
};

/// One operation over a block, for layers that compose their own.
struct Mapper {
  const kernels::Kernels& kernels;
  int64_t rows;
  int64_t columns;

  /// A block that is both read and written.
  struct Rows {
    float* data;
    int64_t stride;
    operator kernels::Source() const { return {data, stride, false}; }
  };

  void operator()(Rows out, Op op, kernels::Source x, kernels::Source y = {}, kernels::Source z = {}) const {
    kernels.map(
        {.op = op, .rows = rows, .columns = columns, .in = {x, y, z}, .out = out.data, .out_stride = out.stride});
  }
  /// For an operation with one operand and constants.
  void unary(Rows out, Op op, kernels::Source x, float alpha, float beta = 0) const {
    kernels.map({.op = op,
                 .rows = rows,
                 .columns = columns,
                 .in = {x},
                 .out = out.data,
                 .out_stride = out.stride,
                 .alpha = alpha,
                 .beta = beta});
  }
};

}  // namespace sennet::runtime
