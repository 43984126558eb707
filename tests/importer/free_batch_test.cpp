#include <doctest/doctest.h>

#include <random>

#include "support/models.h"

// A freed batch is right if each row gives what it gives alone in the model as the file has it.
namespace sennet::test {
namespace {

Onnx one_row_graph(const std::string& body) { return Onnx("(float[1,2,4] x) => (y) { " + body + " }"); }

/// False if the batch cannot be freed. The graph must keep its rows on the first axis of its output.
bool frees_rightly(const Onnx& onnx) {
  const Model fixed = imported(onnx);
  const Tensor batch = random_tensor({3, 2, 4}, 1);
  bool is_accepted = false;
  for (const bool optimize : {false, true}) {
    ImportOptions options = {.any_batch = true};
    options.optimize = optimize;
    const Result<Model> freed = try_import(onnx, options);
    is_accepted = static_cast<bool>(freed);
    if (!freed) {
      CHECK(mentions(freed.status(), "node '"));
      continue;
    }
    const Tensor together = run(*freed, {batch})[0];
    const int64_t each = together.shape[0] / 3;
    for (int row = 0; row < 3; ++row)
      CHECK(difference(together.rows(row * each, each), run(fixed, {batch.rows(row, 1)})[0]) == "");
  }
  return is_accepted;
}

TEST_CASE("any batch: graphs that would mix rows are refused") {
  for (const std::string body : {
           "y = Div(x, Cast<to=1>(Size(x)))",
           "y = Sub(x, ReduceMax<axes=[1,2], keepdims=0>(x))",
           "y = Pad(x, [1,0,0,-1,0,0])",
           "y = Slice(x, [-1], [-9223372036854775807], [0], [-1])",
           "y = Gather(x, [0])",
           "y = CumSum(x, 0)",
           "y = Tile(x, [2,1,1])",
           "f = Flatten(x) y = MatMul(Transpose(f), f)",
           "y = Add(x, RandomUniform<shape=[4]>())",
           "y = Add(x, Cast<to=1>(Reshape(Range(0, Gather(Shape(x), 0), 1), [-1,1,1])))",
           R"(y = If<then_branch = () => (t) { t = Neg(x) }, else_branch = () => (e) { e = Abs(x) }>(
                Equal(Gather(Shape(x), 0), 1)))",
       }) {
    const Status status = try_import(one_row_graph(body), {.any_batch = true}).status();
    CHECK_MESSAGE(mentions(status, "prevents a free batch"), body);
  }
}

TEST_CASE("any batch: attention, recurrence, indexing and loops are accepted") {
  for (const std::string body : {
           "h = Transpose<perm=[1,0,2]>(Reshape(Transpose<perm=[1,0,2]>(x), [2,2,2]))"
           " a = MatMul(Softmax(MatMul(h, Transpose<perm=[0,2,1]>(h))), h)"
           " o = Gemm(Reshape(Transpose<perm=[1,0,2]>(a), [2,4]), random[4,4])"
           " y = Transpose<perm=[1,0,2]>(Reshape(o, [2,1,4]))",
           "h = Transpose<perm=[0,2,1,3]>(Reshape(x, [1,2,2,2]))"
           " y = Reshape(MatMul(Softmax(MatMul(h, Transpose<perm=[0,1,3,2]>(h))), h), [1,-1])",
           "s = Slice(x, [0], [1], [1]) all, last = LSTM(s, random[1,16,4], random[1,16,4], _, int32[1]{1}, s, s)"
           " y = Reshape(last, [1,4])",
           "y = GatherElements<axis=2>(x, ArgMax<axis=2>(x))",
           "y = Concat<axis=1>(x, Expand(random[1,1,4], Concat<axis=0>(Shape<end=1>(x), [1,1])))",
           "y = Concat<axis=1>(x, Tile(random[1,1,4], Concat<axis=0>(Shape<end=1>(x), [1,1])))",
           "y = Loop<body = (int64[] i, bool[] go, float v) => (on, w) { on = Identity(go) w = Tanh(v) }>(3, _, x)",
       }) {
    INFO(body);
    CHECK(frees_rightly(one_row_graph(body)));
  }
}

/// A call that moves the elements of `x` about. It need not suit the shape of `x`.
std::string random_shape_call(const std::string& x, std::mt19937& random) {
  const auto any = [&](const std::vector<std::string>& choices) { return choices[random() % choices.size()]; };
  const std::string axis = any({"0", "1", "-1", "-2"});
  const std::string target = any({"[-1]", "[1,-1]", "[2,-1]", "[-1,2]", "[-1,4]", "[2,1,-1]", "[0,-1,2]", "[2,2,-1]"});
  const std::string order = any({"[1,0]", "[1,0,2]", "[0,2,1]", "[2,0,1]"});
  return any({"Reshape(" + x + ", " + target + ")", "Reshape(" + x + ", " + target + ")",
              "Transpose<perm=" + order + ">(" + x + ")", "Transpose(" + x + ")",
              "Flatten<axis=" + axis + ">(" + x + ")", "Unsqueeze(" + x + ", [" + axis + "])",
              "Concat<axis=" + axis + ">(" + x + ", Neg(" + x + "))", "Softmax<axis=" + axis + ">(" + x + ")",
              "Slice(" + x + ", [-1], [-9223372036854775807], [" + axis + "], [-1])",
              "Gather<axis=" + axis + ">(" + x + ", [0,-1])", "Add(" + x + ", Transpose(" + x + "))",
              "Sub(" + x + ", ReduceMax<axes=[" + axis + "], keepdims=" + any({"0", "1"}) + ">(" + x + "))"});
}

TEST_CASE("any batch: a random graph of shape operators is refused, or keeps its rows apart") {
  constexpr int kGraphs = 600;
  std::mt19937 random(14);
  int accepted = 0;
  for (int graph = 0; graph < kGraphs; ++graph) {
    std::string body = "v0 = Tanh(x)";
    const int length = 2 + graph % 4;
    for (int step = 0; step < length;) {
      const std::string name = "v" + std::to_string(step + 1);
      const std::string longer = body + " " + name + " = " + random_shape_call("v" + std::to_string(step), random);
      if (!try_import(one_row_graph(longer + " y = Neg(" + name + ")"))) continue;
      body = longer;
      ++step;
    }
    // Adding a number of the row's own pins the rows to the first axis.
    body += " y = Add(Reshape(v" + std::to_string(length) + ", [1,-1]), ReduceMax<axes=[1]>(Flatten(x)))";
    INFO(body);
    accepted += frees_rightly(one_row_graph(body));
  }
  CHECK(accepted > kGraphs / 5);
}

}  // namespace
}  // namespace sennet::test
