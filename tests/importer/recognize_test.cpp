#include <doctest/doctest.h>

#include <algorithm>

#include "optimized.h"

namespace sennet::test {
namespace {

using kernels::Op;

Optimized on_rows(const std::string& body) {
  return Optimized("(float[N,4,20] x, float[N,4,20] z) => (y) { " + body + " }");
}

TEST_CASE("activations that exporters spell out become one operation") {
  const std::string cubic = "Tanh(Mul(0.79788456, Add(x, Mul(0.044715, Pow(x, 3.0)))))";
  const std::pair<std::string, Op> spellings[] = {
      {"Mul(x, Sigmoid(x))", Op::swish},
      {"Mul(Sigmoid(Mul(x, 1.702)), x)", Op::swish},
      {"Div(Mul(x, Clip(Add(x, 3.0), 0.0, 6.0)), 6.0)", Op::hard_swish},
      {"Mul(x, Div(Clip(Add(x, 3.0), 0.0, 6.0), 6.0))", Op::hard_swish},
      {"Mul(x, HardSigmoid<alpha=0.16666667>(x))", Op::hard_swish},
      {"Mul(x, Tanh(Softplus(x)))", Op::mish},
      {"Mul(Mul(x, Add(Erf(Div(x, 1.4142135)), 1.0)), 0.5)", Op::gelu},
      {"Mul(Mul(0.5, x), Add(1.0, Erf(Mul(x, 0.70710677))))", Op::gelu},
      {"Mul(Mul(0.5, x), Add(1.0, " + cubic + "))", Op::gelu_tanh},
      {"Min(Relu(x), 6.0)", Op::clamp},
      {"Div(1.0, Sqrt(x))", Op::rsqrt},
      {"Reciprocal(Sqrt(x))", Op::rsqrt},
  };
  for (const auto& [text, op] : spellings) CHECK_MESSAGE(on_rows("y = " + text).operations() == std::vector{op}, text);
}

TEST_CASE("what only resembles them keeps its steps") {
  for (const std::string text :
       {"Mul(z, Sigmoid(x))", "Mul(x, Sigmoid(Add(x, 1.0)))", "Mul(x, Clip(Add(x, 3.0), 1.0, 6.0))",
        "Mul(x, Tanh(Softplus(z)))", "Mul(x, Add(Erf(Div(x, 1.5)), 1.0))", "Mul(x, Add(Erf(Div(x, 1.4142135)), 2.0))",
        "Min(Relu(x), -1.0)", "Mul(x, Add(1.0, Tanh(Mul(0.79788456, Add(x, Mul(0.05, Pow(x, 3.0)))))))"}) {
    const std::vector<Op> ops = on_rows("y = " + text).operations();
    CHECK_MESSAGE(ops.size() > 1, text);
    CHECK_MESSAGE(std::none_of(ops.begin(), ops.end(),
                               [](Op op) {
                                 return op == Op::swish || op == Op::hard_swish || op == Op::mish || op == Op::gelu ||
                                        op == Op::gelu_tanh;
                               }),
                  text);
  }
}

TEST_CASE("norms that exporters spell out become one layer") {
  const std::string centered =
      "m = ReduceMean<axes=[-1]>(x) d = Sub(x, m) v = Add(ReduceMean<axes=[-1]>(Mul(d, d)), 0.00001) ";
  for (const std::string& body :
       {centered + "y = Add(Mul(Div(d, Sqrt(v)), random[20]), random[20])",
        centered + "s = Mul(Reciprocal(Sqrt(v)), random[20]) y = Add(Mul(x, s), Sub(random[20], Mul(m, s)))",
        std::string("y = Mul(Mul(x, Div(1.0, Sqrt(Add(ReduceMean<axes=[2]>(Pow(x, 2.0)), 0.000001)))), random[20])"),
        std::string("y = Div(x, Expand(Clip(ReduceL2<axes=[1]>(x), 0.000001), Shape(x)))"),
        std::string("y = Mul(x, Reciprocal(Sqrt(Max(ReduceSum(Mul(x, x), [2]), 0.000001))))")}) {
    CHECK_MESSAGE(on_rows(body).layers() == "Normalize", body);
  }
}

TEST_CASE("a norm over other axes or another tensor is not one") {
  CHECK(count_layers(
            on_rows("d = Sub(x, ReduceMean<axes=[1]>(x)) y = Div(d, Sqrt(Add(ReduceMean<axes=[2]>(Mul(d, d)), 0.1)))")
                .model,
            "Reduce") == 1);
  CHECK(count_layers(on_rows("y = Div(z, Sqrt(Add(ReduceMean<axes=[2]>(Mul(x, x)), 0.1)))").model, "Normalize") == 0);
  CHECK(count_layers(on_rows("y = Div(x, Sqrt(Add(ReduceMean<axes=[0,2]>(Mul(x, x)), 0.1)))").model, "Normalize") == 0);
}

TEST_CASE("GroupNorm stays channels-last between convolutions") {
  const auto model = [](const std::string& grouping) {
    return Optimized(R"((float[N,8,6,6] x) => (y) { c = Conv(x, random[8,8,1,1])
      n = Reshape(InstanceNormalization(Reshape(c, )" +
                     grouping + R"(), float[2]{1}, float[2]{0}), Shape(c))
      y = Conv(Relu(Add(Mul(n, random[8,1,1]), random[8,1,1])), random[8,8,1,1]) })");
  };
  CHECK(model("[0,2,-1]").layers() == "Transpose Conv Normalize Conv Transpose");
  // These groups are parts of a channel.
  CHECK(count_layers(model("[-1,2,18]").model, "Transpose") > 2);
}

TEST_CASE("a pixel shuffle is a DepthToSpace") {
  const auto shuffled = [](const std::string& permutation) {
    return Optimized("(float[N,8,4,4] x) => (y) { y = Reshape(Transpose<perm=" + permutation +
                     ">(Reshape(x, [-1,2,2,2,4,4])), [-1,2,8,8]) }");
  };
  CHECK(count_layers(shuffled("[0,1,4,2,5,3]").model, "DepthToSpace") == 1);
  CHECK(count_layers(shuffled("[0,3,4,1,5,2]").model, "DepthToSpace") == 1);
  CHECK(count_layers(shuffled("[0,1,5,2,4,3]").model, "DepthToSpace") == 0);
}

TEST_CASE("attention is one layer that reads and writes its heads in place") {
  const auto attention = [](const std::string& weights) {
    return Optimized(R"((float[N,T,3,8] q, float[N,9,3,8] k, float[N,9,3,5] v) => (y) {
      s = Div(MatMul(Mul(Transpose<perm=[0,2,1,3]>(q), 0.5), Transpose<perm=[0,2,3,1]>(k)), 2.0)
      y = Transpose<perm=[0,2,1,3]>(MatMul()" +
                     weights + ", Transpose<perm=[0,2,1,3]>(v))) }");
  };
  CHECK(attention("Softmax(s)").layers() == "Attention");
  CHECK(attention("Softmax(Add(s, random[9]))").layers() == "Attention");
  CHECK(count_layers(attention("Softmax<axis=2>(s)").model, "Attention") == 0);
  CHECK(count_layers(attention("LogSoftmax(s)").model, "Attention") == 0);
}

}  // namespace
}  // namespace sennet::test
