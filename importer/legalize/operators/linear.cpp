#include "graph/block_matrix.h"
#include "graph/build_gemm.h"
#include "legalize/operators.h"
#include "legalize/shared.h"

// Matrix products, with the fused forms that ONNX Runtime's optimizer writes. This file reads their attributes, and
// graph/ chooses the layers.
namespace sennet::importer {
namespace {

/// Gemm, MatMul and their relatives. FC has its weights on the right, and its bias as the addend.
struct OnnxProductInput {
  enum : uint8_t { kLeft, kRight, kAddend };
};

Expr gemm_of_inputs(Call& call) {
  // Before opset 7 the addend broadcast only on request. Now it always does.
  if (call.opset < 7) call.attribute("broadcast");
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 1);
  const Expr addend = call.optional(OnnxProductInput::kAddend);
  const Expr right = call.in(OnnxProductInput::kRight);
  const Expr left = call.in(OnnxProductInput::kLeft);
  return gemm(call, left, right, addend, alpha, beta);
}

void legalize_gemm(Call& call) { call.out(gemm_of_inputs(call)); }

void legalize_fused_gemm(Call& call) { call.out(gemm_activation(call, gemm_of_inputs(call))); }

void legalize_matmul(Call& call) {
  const Expr right = call.in(OnnxProductInput::kRight);
  const Expr left = call.in(OnnxProductInput::kLeft);
  call.out(matmul_keeping_blocks(left, right));
}

/// An operand of a FusedMatMul. One flag moves its first axis behind the batch, and the other swaps its last two.
Expr fused_matmul_operand(Call& call, int input, const char* batch_flag, const char* matrix_flag) {
  Expr x = call.in(input);
  if (call.is_nonzero(batch_flag)) {
    const int rank = call.rank(x);
    x = transpose(x, moving_axis(rank, 0, rank - 2));
  }
  if (call.is_nonzero(matrix_flag)) {
    const int rank = call.rank(x);
    x = transpose(x, moving_axis(rank, rank - 1, rank - 2));
  }
  return x;
}

void legalize_fused_matmul(Call& call) {
  const Expr left = fused_matmul_operand(call, OnnxProductInput::kLeft, "transBatchA", "transA");
  const Expr right = fused_matmul_operand(call, OnnxProductInput::kRight, "transBatchB", "transB");
  const double alpha = call.real("alpha", 1);
  call.out(scaled_unless_one(matmul_keeping_blocks(left, right), alpha));
}

/// Caffe2's, which flattens both operands to matrices.
void legalize_fully_connected(Call& call) {
  const int64_t axis = call.integer("axis", 1);
  const Expr x = flatten(call.in(OnnxProductInput::kLeft), axis);
  const Expr bias = call.optional(OnnxProductInput::kAddend);
  const int64_t weight_axis = call.integer("axis_w", 1);
  const Expr weights = flatten(call.in(OnnxProductInput::kRight), weight_axis);
  call.out(dense(x, weights, /*inputs_first=*/false, bias));
}

void legalize_determinant(Call& call) { call.out(call.graph.add({LayerType::Det, {call.in(kOnlyInput)}})); }

constexpr OperatorDef kOperators[] = {
    {"Det", 11, legalize_determinant},
    {"FC", 0, legalize_fully_connected},
    {"Gemm", 1, legalize_gemm},
    {"MatMul", 1, legalize_matmul},
    {"FusedGemm", 0, legalize_fused_gemm, {}, kMicrosoft},
    {"FusedMatMul", 0, legalize_fused_matmul, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> linear_operators() { return kOperators; }

Expr gemm(Call& call, Expr a, Expr b, Expr addend, double alpha, double beta) {
  // The oldest exports leave it to Gemm to flatten an image.
  if (call.opset < 7 && a.rank() > 2) a = flatten(a, 1);
  const GemmSpec spec = {
      .transposes_a = call.is_nonzero("transA"),
      .transposes_b = call.is_nonzero("transB"),
      .alpha = alpha,
      .beta = beta,
  };
  return build_gemm(a, b, addend, spec);
}

}  // namespace sennet::importer
