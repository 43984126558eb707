#pragma once

#include "layers/prepare.h"

namespace sennet::runtime {

/// Runs element-wise instructions over a block, a few kilobytes at a time, so that what passes between them stays in
/// the first-level cache.
class Program {
 public:
  /// Leaves out the first `done` instructions, whose result then stands in for operand 0.
  explicit Program(std::span<const Instruction> instructions, int done = 0);

  bool empty() const { return count_ == 0; }
  /// For one element.
  int64_t work() const;
  /// `out` may be an operand.
  void run(const kernels::Kernels& kernels, std::span<const kernels::Source> operands, int64_t rows, int64_t columns,
           float* out, int64_t out_stride) const;

 private:
  void run_in_blocks(const kernels::Kernels& kernels, std::span<const kernels::Source> operands, int64_t rows,
                     int64_t columns, float* out, int64_t out_stride) const;

  const Instruction* instructions_;
  uint8_t first_, count_;
  /// Where each result waits for its readers.
  uint8_t slots_[kMaxInstructions] = {};
  int32_t slot_floats_ = 0;
};

/// The program of a layer that computes its output, seen as rows of its last axis, a block at a time. A leading
/// addition and clamp go to the kernel where it offers that.
class Epilogue {
 public:
  enum Offer : uint8_t { kNothing, kClamp, kResidualAndClamp };

  Epilogue(const Prepare& c, Offer offer);

  /// For the block whose first element is at that row and column.
  kernels::Finish finish(const Tile& t, int64_t row, int64_t column) const {
    kernels::Finish result = finish_;
    if (residual_) result.residual = t.in(first_input_ + residual_) + row * finish_.residual_stride + column;
    return result;
  }
  /// Runs what `finish` leaves, in place, over `rows` rows that lie `row_step` apart.
  void apply(const Tile& t, int64_t row, int64_t column, int64_t rows, int64_t columns, int64_t row_step = 1) const {
    if (!rest_.empty()) apply_rest(t, row, column, rows, columns, row_step);
  }
  /// Runs one of the `rounds` parts of a product into the output, and the program after the last.
  void multiply(const Tile& t, kernels::Gemm& gemm, int64_t row, int64_t column, int64_t rounds) const {
    const bool finishes = t.round + 1 == rounds;
    gemm.resumes = t.round > 0;
    if (finishes) gemm.finish = finish(t, row, column);
    gemm.out = out(t, row, column);
    gemm.out_stride = out_stride();
    t.kernels->gemm(gemm);
    if (finishes) apply(t, row, column, gemm.rows, gemm.columns);
  }
  int64_t work() const { return rest_.work(); }
  int64_t out_stride() const { return strides_[0]; }
  void set_out_stride(int64_t stride) { strides_[0] = stride; }
  float* out(const Tile& t, int64_t row, int64_t column) const { return t.out() + row * out_stride() + column; }

 private:
  void apply_rest(const Tile& t, int64_t row, int64_t column, int64_t rows, int64_t columns, int64_t row_step) const;

  Program rest_;
  kernels::Finish finish_ = {};
  /// Operand i is input first_input_ + i.
  int first_input_, operands_;
  int residual_ = 0;
  uint32_t splats_ = 0;
  int64_t strides_[kMaxOperands];
};

/// One operation over a block, for layers that compose their own.
struct Mapper {
  const kernels::Kernels& kernels;
  int64_t rows, columns;

  /// A block that is both read and written.
  struct Rows {
    float* data;
    int64_t stride;
    operator kernels::Source() const { return {data, stride, false}; }
  };

  void operator()(Rows out, Op op, kernels::Source a, kernels::Source b = {}, kernels::Source c = {}) const {
    kernels.map({op, rows, columns, {a, b, c}, out.data, out.stride});
  }
  void unary(Rows out, Op op, kernels::Source a, float alpha, float beta = 0) const {
    kernels.map({op, rows, columns, {a}, out.data, out.stride, alpha, beta});
  }
};

}  // namespace sennet::runtime
