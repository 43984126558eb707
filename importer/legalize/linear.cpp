#include "legalize/operators.h"
#include "legalize/shared.h"

// Matrix products.
namespace sennet::importer {
namespace {

Expr scaled(Expr x, double factor) { return factor == 1 ? x : x * factor; }

Expr general_product(Call& call) {
  if (call.opset < 7) call.attribute("broadcast");
  const double alpha = call.real("alpha", 1), beta = call.real("beta", 1);
  return gemm(call, call.in(0), call.in(1), call.optional(2), alpha, beta);
}

void fused_gemm(Call& call) { call.out(gemm_activation(call, general_product(call))); }

void fused_matmul(Call& call) {
  const auto operand = [&](int input, const char* transposed, const char* batch_transposed) {
    Expr x = call.in(input);
    if (call.is_nonzero(batch_transposed)) x = transpose(x, moving_axis(call.rank(x), 0, call.rank(x) - 2));
    return call.is_nonzero(transposed) ? transpose(x, moving_axis(call.rank(x), call.rank(x) - 1, call.rank(x) - 2))
                                       : x;
  };
  const Expr a = operand(0, "transA", "transBatchA"), b = operand(1, "transB", "transBatchB");
  call.out(scaled(matmul(a, b), call.real("alpha", 1)));
}

void fully_connected(Call& call) {
  const Expr x = flatten(call.in(0), call.integer("axis", 1));
  call.out(dense(x, flatten(call.in(1), call.integer("axis_w", 1)), false, call.optional(2)));
}

constexpr OperatorDef kOperators[] = {
    {"Det", 11,
     [](Call& c) {
       c.out(c.graph.add({LayerType::Det, {c.in(0)}}));
     }},
    {"FC", 0, fully_connected},
    {"Gemm", 1, [](Call& c) { c.out(general_product(c)); }},
    {"MatMul", 1, [](Call& c) { c.out(matmul(c.in(0), c.in(1))); },
     "On integers it takes memory for all products at once."},
    {"FusedGemm", 0, fused_gemm, {}, kMicrosoft},
    {"FusedMatMul", 0, fused_matmul, {}, kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> linear_operators() { return kOperators; }

Expr gemm(Call& call, Expr a, Expr b, Expr c, double alpha, double beta) {
  // The oldest exports leave it to Gemm to flatten an image, and PyTorch gives it a vector where it squeezed a batch
  // of 1.
  if (call.opset < 7 && a.rank() > 2) a = flatten(a, 1);
  if (a.rank() < 2) a = flatten(a, -1);
  a = call.is_nonzero("transA") ? transpose(a, {1, 0}) : with_rank(a, 2);
  b = with_rank(b, 2);
  const bool transposes_b = call.is_nonzero("transB");
  if (beta == 0 || c.count() == 0) c = call.graph.absent();
  if (c) c = scaled(c, beta);
  Expr y = call.graph.absent();
  if (b.is_constant() && b.type() == DataType::float32) {
    const Dim outputs = b.size(transposes_b ? 0 : 1);
    const bool is_bias = alpha == 1 && c.has_rank() && c.rank() <= 2 && c.count() == outputs && c.size(-1) == outputs;
    y = dense(a, b, !transposes_b, is_bias ? try_reshape(c, {outputs}) : call.graph.absent());
    if (is_bias) return y;
  } else {
    y = matmul(a, transposes_b ? transpose(b, {1, 0}) : b);
  }
  y = scaled(y, alpha);
  return c ? y + c : y;
}

}  // namespace sennet::importer
