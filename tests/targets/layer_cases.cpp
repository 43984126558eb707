#include "layer_cases.h"

namespace sennet::test {
namespace {

/// A graph with one output for each formula.
std::string graph(const std::string& inputs, const std::vector<std::string>& formulas, const std::string& first = "") {
  std::string outputs;
  std::string nodes;
  for (size_t i = 0; i < formulas.size(); ++i) {
    outputs += (i ? ", y" : "y") + std::to_string(i);
    nodes += "y" + std::to_string(i) + " = " + formulas[i] + "\n";
  }
  return "(" + inputs + ") => (" + outputs + ") {\n" + first + "\n" + nodes + "}";
}

/// Each function, applied to the same arguments.
std::vector<std::string> each(std::vector<std::string> functions, const std::string& arguments) {
  for (std::string& function : functions) function += "(" + arguments + ")";
  return functions;
}

void add_element_wise(std::vector<LayerCase>& cases) {
  const std::string two = "float[2003] wild_a, float[2003] wild_b";
  const auto add = [&](const char* name, const std::string& inputs, const std::vector<std::string>& formulas) {
    cases.push_back({name, graph(inputs, formulas)});
  };
  add("rounding", two, each({"Abs", "Neg", "Sign", "Floor", "Ceil", "Round", "Sqrt", "Reciprocal"}, "wild_a"));
  add("exponentials", two, each({"Exp", "Log", "Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh", "Erf"}, "wild_a"));
  add("trigonometry", two, each({"Sin", "Cos", "Tan", "Asin", "Acos", "Atan"}, "wild_a"));
  add("activations", two,
      each({"Sigmoid", "Softplus", "Softsign", "Gelu", "Gelu<approximate=\"tanh\">", "Mish", "Relu", "LeakyRelu", "Elu",
            "Selu", "Celu", "HardSigmoid", "HardSwish", "ThresholdedRelu", "Shrink"},
           "wild_a"));
  add("arithmetic", two,
      each({"Add", "Sub", "Mul", "Div", "Max", "Min", "Mod<fmod=1>", "PRelu", "Less", "Equal"}, "wild_a, wild_b"));
  add("chains", two + ", float[2003] x",
      {"Add(Mul(wild_a, wild_b), x)", "Add(Mul(x, 1.7), 0.3)", "Pow(Abs(wild_a), x)", "Pow(wild_a, 0.3)",
       "Mul(x, Sigmoid(x))", "Reciprocal(Sqrt(wild_b))", "Clip(wild_a, -0.0, 6.0)", "Where(IsNaN(wild_a), x, wild_b)"});
  add("casts", "float[2003] wild, int64[503] wild_whole, uint8[64] wild_bytes",
      {"Cast<to=2>(wild)", "Cast<to=3>(wild)", "Cast<to=5>(wild)", "Cast<to=6>(wild)", "Cast<to=7>(wild)",
       "Cast<to=9>(wild)", "Cast<to=10>(wild)", "Cast<to=12>(wild)", "Cast<to=13>(wild)", "Cast<to=16>(wild)",
       "Cast<to=1>(wild_whole)", "Cast<to=10>(wild_whole)", "Cast<to=1>(wild_bytes)"});
  add("integers", "int32[503] wild_a, int32[503] b",
      {"Mul(wild_a, wild_a)", "Div(wild_a, Add(b, int32{1}))", "Mod(wild_a, Add(b, int32{1}))", "Pow(wild_a, b)",
       "BitwiseXor(wild_a, b)"});
  add("doubles", "double[503] wild_a, double[503] wild_b", each({"Add", "Mul", "Div"}, "wild_a, wild_b"));
  add("exact_types", "int32[3,70] wild_a, int32[70,21] wild_b, double[5,70] x",
      {"MatMul(wild_a, wild_b)", "ReduceMax(wild_a, [1])", "ReduceSum(x, [0])", "ReduceSum(x, [1])",
       "Mod<fmod=1>(x, double{0.3})"});
  cases.push_back({"bit_cast", graph("float[40] x", {"BitCast<to=6>(x)"}), 26});
}

void add_products(std::vector<LayerCase>& cases) {
  cases.push_back({"dense", graph("float[13,70] x, float[1,70] one",
                                  {"Tanh(Gemm(x, w, random[21]))", "MatMul(one, w)", "MatMul(x, random[70,1])"},
                                  "w = random[70,21]")});
  cases.push_back({"sum_blocks", graph("float[9,800] x, float[1,176,12] line",
                                       {"Relu(Gemm(x, random[800,9], random[9]))", "Conv(line, random[16,176,3])"})});
  cases.push_back({"matmul", graph("float[2,19,1100] a, float[2,1100,37] b, float[1100] v",
                                   {"MatMul(a, b)", "MatMul(a, v)", "MatMul(v, b)"})});
  cases.push_back(
      {"conv",
       graph("float[2,5,17,19] x, float[19,5,3,3] w, float[1,20,15,14] deep, float[1,2,5,6,7] cube",
             {"Relu(Conv<pads=[1,1,1,1], strides=[2,1]>(x, w))", "Conv<dilations=[2,2]>(x, random[7,5,2,3], random[7])",
              "Conv<pads=[1,1,1,1], group=20>(deep, random[20,1,3,3], random[20])",
              "Conv<strides=[2,2], group=20>(deep, random[20,1,5,5])", "Conv<group=2>(deep, random[6,10,1,1])",
              "Conv(cube, random[3,2,2,2,2])", "ConvTranspose<strides=[2,2], pads=[1,1,1,1]>(x, random[5,3,4,4])",
              "Add(Mul(deep, random[20,1,1]), random[20,1,1])"})});
  // With dilation it stays a layer of its own.
  cases.push_back({"conv_transpose",
                   graph("float[2,5,7,9] x", {"ConvTranspose<strides=[2,3], dilations=[2,1]>(x, random[5,19,3,2])"})});
  cases.push_back({"winograd", graph("float[1,16,34,30] x", {"Conv<pads=[1,1,1,1]>(x, random[16,16,3,3])"})});
  const std::string methods =
      graph("float[1,24,22,19] x", {"Conv<dilations=[2,2], pads=[2,2,2,2]>(x, random[16,24,3,3])",
                                    "Relu(Conv<pads=[1,2,1,2], group=2>(x, random[4,12,3,5], random[4]))"});
  for (const char* name : {"conv_methods+f16", "conv_methods+i8"}) cases.push_back({name, methods});
  cases.push_back({"attention", graph("float[2,3,21,24] q, float[2,3,24,35] k, float[2,3,35,24] v, float[21,35] mask",
                                      {"MatMul(Softmax(Add(Mul(MatMul(q, k), 0.2), mask)), v)"})});
  cases.push_back(
      {"attention_blocks",
       graph("float[1,4,70,9] q, float[1,4,1,9] one, float[1,2,140,9] k, float[1,2,140,5] v, float[70,140] mask",
             {"Attention<is_causal=1, softcap=2.0>(q, k, v, _, _, _, [135])", "Attention(q, k, v, mask)",
              "Attention<left_window_size=70>(one, k, v, _, _, _, [139])"}),
       25});
  cases.push_back({"recurrent", graph("float[9,3,5] x",
                                      {"LSTM<hidden_size=18>(x, random[1,72,5], random[1,72,18], random[1,144])",
                                       "GRU<hidden_size=7, linear_before_reset=1>(x, random[1,21,5], random[1,21,7])",
                                       "GRU<hidden_size=7>(x, random[1,21,5], random[1,21,7])",
                                       "RNN<hidden_size=4, direction=\"reverse\">(x, random[1,4,5], random[1,4,4])"})});
  const std::string narrow =
      graph("float[7,90] x, float[1,12,9,9] image", {"MatMul(x, random[90,50])", "Conv(image, random[40,12,3,3])"});
  for (const char* name : {"weights+f16", "weights+i8"}) cases.push_back({name, narrow});
  const std::string network =
      graph("float[1,64,28,28] x, float[5,1500] wide",
            {"Conv(Relu(Add(Conv<pads=[1,1,1,1]>(x, random[64,64,3,3]), x)), random[90,64,1,1])",
             "Conv<pads=[2,2,2,2]>(x, random[32,64,5,5])",
             "Conv<pads=[1,1,1,1]>(MaxPool<kernel_shape=[4,4], strides=[4,4]>(x), random[80,64,3,3])",
             "Gelu(MatMul(wide, random[1500,130]))"});
  for (const char* name : {"network", "network+unoptimized", "network+f16", "network+i8"})
    cases.push_back({name, network, 20, true});
}

void add_reductions(std::vector<LayerCase>& cases) {
  const std::string inputs = "float[3,2100] rows, float[1100,21] columns, float[2,12,9,10] image, float[67,5] wild";
  std::vector<std::string> reduced;
  for (const char* arguments : {"rows, [1]", "columns, [0]", "image, [0,2]", "wild, [1]", "wild, [0]"}) {
    for (const std::string& formula :
         each({"ReduceSum", "ReduceMean", "ReduceL1", "ReduceL2", "ReduceMax", "ReduceMin"}, arguments))
      reduced.push_back(formula);
  }
  reduced.insert(reduced.end(), {"ReduceProd(image, [3])", "ReduceLogSumExp(rows, [1])", "CumSum(rows, 1)"});
  cases.push_back({"reductions", graph(inputs, reduced)});
  cases.push_back({"softmax", graph(inputs, {"Softmax(rows)", "LogSoftmax(rows)", "Softmax<axis=0>(columns)",
                                             "Softmax<axis=1>(image)", "Softmax(Mul(columns, 9.0))"})});
  cases.push_back(
      {"norms",
       graph(inputs, {"LayerNormalization(rows, float[1]{1.5})", "InstanceNormalization(image, random[12], random[12])",
                      "GroupNormalization<num_groups=3>(image, random[12], random[12])", "LpNormalization(columns)",
                      "LRN<size=3>(image)"}),
       21});
  cases.push_back(
      {"selection", graph(inputs,
                          {"ArgMax<axis=1>(rows)", "ArgMin<axis=1>(wild)", "Identity(best)", "Identity(places)",
                           "Unique(Round(Mul(image, 4.0)))", "NonZero(Greater(image, 1.5))"},
                          "best, places = TopK<axis=0>(wild, [40])")});
}

void add_images(std::vector<LayerCase>& cases) {
  const std::string inputs =
      "float[2,20,13,11] x, float[1,5,8,8] wild, float[2,6,7,2] grid, float[1,40,4] boxes, float[1,2,40] scores";
  cases.push_back(
      {"pooling", graph(inputs, {"MaxPool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)", "MaxPool<kernel_shape=[2,2]>(wild)",
                                 "AveragePool<kernel_shape=[3,2], pads=[1,1,1,1], strides=[2,2]>(x)",
                                 "LpPool<kernel_shape=[2,2]>(x)", "GlobalAveragePool(x)"})});
  cases.push_back(
      {"sampling", graph(inputs, {"Resize<mode=\"linear\">(x, _, [1.0,1,1.7,2])", "Resize(x, _, [1.0,1,2.3,0.6])",
                                  "Resize<mode=\"cubic\", antialias=1>(x, _, [1.0,1,0.4,0.7])", "GridSample(x, grid)",
                                  "GridSample<mode=\"cubic\", padding_mode=\"reflection\">(x, grid)",
                                  "RoiAlign<output_height=3, output_width=2>(x, random[3,4]{0,10}, [0,1,1])",
                                  "NonMaxSuppression(boxes, scores, [9], [0.3])"})});
}

constexpr const char* kControl = R"((float[4,20] x, float[20,20] w, int64[] n) => (y, history, checked) {
  y, history = Loop<body = (int64[] i, bool[] go, float[4,20] before) => (again, after, sum) {
    again = Identity(go)
    after = If<then_branch = () => (a) { a = Tanh(MatMul(before, w)) },
               else_branch = () => (b) { b = Add(before, x) }>(Equal(Mod(i, 2), 0))
    sum = ReduceSum(after, [1])
  }>(Add(n, 5), _, x)
  checked = If<then_branch = () => (t) { t = Neg(x) }, else_branch = () => (e) { e = Add(x, w) }>(Less(n, 9))
})";

void add_others(std::vector<LayerCase>& cases) {
  cases.push_back({"movement", graph("float[2,8,9,7] x, int64[2,8,3,7] places, int64[] n, int64[2] sizes",
                                     {"Transpose<perm=[3,1,0,2]>(x)", "DepthToSpace<blocksize=2>(x)",
                                      "Slice(x, [7], [1], [2], [-2])", "Concat<axis=3>(x, x)", "Expand(x, [3,2,8,9,7])",
                                      "Pad<mode=\"reflect\">(x, [0,0,2,1,0,0,1,3])", "Flatten(x)",
                                      "Gather<axis=1>(x, sizes)", "GatherElements<axis=2>(x, places)",
                                      "ScatterElements<axis=2, reduction=\"add\">(x, places, Slice(x, [0], [3], [2]))",
                                      "Range(0.1, Cast<to=1>(Add(n, 7)), 0.3)", "Shape(Range(0, n, 1))"})});
  cases.push_back({"in_place", R"((float[6,20] x, int64[] n, int64[6,3] places) => (filled, grown, picked) {
    filled, grown = Loop<body = (int64[] i, bool[] go, table, list) => (again, next_table, next_list) {
      again = Identity(go)
      row = Add(Gather(table, Reshape(Sub(i, 1), [1])), Gather(list, [-1]))
      next_table = ScatterND<reduction="add">(table, Reshape(i, [1,1]), row)
      next_list = Concat<axis=0>(list, row)
    }>(Add(n, 4), _, x, x)
    picked = GatherElements<axis=1>(x, places)
  })"});
  cases.push_back({"tied_embedding", R"((int64[2,5] words) => (y) {
    table = random[70,64]
    y = Gemm<transB=1>(Flatten<axis=2>(Gather(table, words)), table)
  })"});
  cases.push_back({"signals", graph("float[3,64,2] even, float[2,45,1] odd, float[5,6,6] squares",
                                    {"DFT(even)", "DFT<inverse=1>(even)", "DFT<onesided=1>(odd)", "Det(squares)"})});
  cases.push_back({"random", graph("float[7,301] x", {"RandomUniformLike<low=-2.0, high=3.0>(x)",
                                                      "RandomNormalLike<mean=1.0, scale=0.3>(x)",
                                                      "Multinomial<sample_size=9>(x)", "Bernoulli(Sigmoid(x))"})});
  cases.push_back({"quantized", graph("float[9,40] x, uint8[9,40] wild",
                                      {"DequantizeLinear(QuantizeLinear(x, 0.013, uint8{128}), 0.013, uint8{128})",
                                       "MatMulInteger(wild, Cast<to=3>(random[40,5]{-128,127}), uint8{3})"})});
  cases.push_back({"control", kControl});
  const std::string trees = R"(ai.onnx.ml.TreeEnsemble<n_targets=2, tree_roots=[0,1,2,3,0,2,1,0,3,2,0],
      nodes_modes=uint8[4]{0,1,2,5}, nodes_featureids=[0,1,2,1], nodes_splits=random[4],
      nodes_missing_value_tracks_true=[1,0,0,1], nodes_truenodeids=[1,3,0,1], nodes_trueleafs=[0,0,1,1],
      nodes_falsenodeids=[2,2,3,4], nodes_falseleafs=[0,1,1,1], leaf_targetids=[0,1,0,1,1], leaf_weights=random[5]>)";
  cases.push_back(
      {"classic", graph("float[301,3] wild, double[37,3] x", {trees + "(wild)", trees + "(x)", "Identity(p)"},
                        R"(label, p = ai.onnx.ml.SVMClassifier<kernel_type="RBF", kernel_params=[0.5,0,0],
      vectors_per_class=[1,1,1], support_vectors=[0.5,1,-1,0,-1,1,1,0,0], coefficients=[0.5,-1,-2,1,2,-1],
      rho=[0.1,0,-0.2], prob_a=[-2.5,-1,-3], prob_b=[0.1,0,0], classlabels_ints=[0,1,2]>(Cast<to=1>(x)))")});
}

/// The recorder requires cases whose names begin with "integer_" to give the same bits in both families.
void add_integers(std::vector<LayerCase>& cases) {
  const auto rounded = [](const std::string& formula, const std::string& grid) {
    return "DequantizeLinear(QuantizeLinear(" + formula + ", " + grid + "), " + grid + ")";
  };
  const auto weights = [](const std::string& shape, const std::string& zero) {
    return "DequantizeLinear(Cast<to=3>(random[" + shape + "]{-127,127}), 0.004, int8{" + zero + "})";
  };
  const std::string image =
      "x = " + rounded("wild", "0.013, uint8{128}") +
      "\na = " + rounded("Conv<pads=[1,1,1,1]>(x, " + weights("21,3,3,3", "0") + ", random[21])", "0.03, uint8{99}");
  const std::string depthwise =
      rounded("Conv<pads=[1,1,1,1], group=21>(a, " + weights("21,1,3,3", "9") + ")", "0.03, int8{3}");
  const std::string normalized =
      rounded("Add(Mul(" + depthwise + ", random[21,1,1]), random[21,1,1])", "0.02, uint8{130}");
  const std::string means = rounded("GlobalAveragePool(a)", "0.01, uint8{120}");
  cases.push_back(
      {"integer_images",
       graph("float[2,3,11,13] wild",
             {rounded("Abs(" + rounded("Add(a, " + normalized + ")", "0.05, uint8{111}") + ")", "0.03, uint8{0}"),
              rounded("Mul(a, " + means + ")", "0.02, uint8{127}"),
              rounded("AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(a)", "0.02, uint8{90}"),
              "MaxPool<kernel_shape=[2,2]>(a)", "Conv<strides=[2,2]>(a, " + weights("18,21,2,2", "-5") + ")"},
             image)});
  cases.push_back(
      {"integer_rows",
       graph("float[13,70] x, uint8[2,9,37] wild_a, uint8[2,37,19] wild_b",
             {"com.microsoft.DynamicQuantizeMatMul(x, Cast<to=3>(random[70,21]{-127,127}), random[21], _, random[21])",
              "QLinearMatMul(wild_a, 0.01, uint8{120}, wild_b, 0.02, uint8{131}, 0.15, uint8{125})"})});
}

void add_blocks(std::vector<LayerCase>& cases) {
  const auto product = [](const std::string& x, const std::string& attributes, const std::string& weights) {
    return "com.microsoft.MatMulNBits<K=72, N=70, " + attributes + ">(" + x + ", " + weights + ")";
  };
  std::vector<std::string> formulas = {"com.microsoft.GatherBlockQuantized<block_size=32>(table, words, s3, z2)"};
  for (const char* x : {"x", "one"}) {
    for (const std::string accuracy : {"accuracy_level=0, ", "accuracy_level=4, "}) {
      formulas.push_back(product(x, accuracy + "block_size=32", "table, s3, z2"));
      formulas.push_back(product(x, accuracy + "block_size=32", "table, s3, random[70,3]{0,15}"));
      formulas.push_back(product(x, accuracy + "block_size=128, bits=8", "bytes, random[70]"));
    }
  }
  cases.push_back(
      {"blocks", graph("float[13,72] x, float[1,72] one, int64[5] words", formulas,
                       "table = Cast<to=2>(random[70,48]{0,256}) bytes = Cast<to=2>(random[70,128]{0,256})\n"
                       "s3 = random[70,3] z2 = Cast<to=2>(random[70,2]{0,256})")});
  cases.push_back({"weights+i4", graph("float[7,90] x", {"Relu(Gemm(x, random[90,50], random[50]))"})});
}

void add_growing_state(std::vector<LayerCase>& cases) {
  cases.push_back({"growing+state",
                   R"((float[1,37,48] x, float[1,2,P,12] past_key, float[1,2,P,12] past_value)
                      => (y, present_key, present_value) {
                     k = MatMul(x, random[48,24]{-0.2,0.2})
                     y, present_key, present_value =
                         Attention<is_causal=1, q_num_heads=4, kv_num_heads=2>(x, k, Neg(k), _, past_key, past_value)
                   })",
                   23});
}

}  // namespace

std::vector<LayerCase> layer_cases() {
  std::vector<LayerCase> cases;
  for (const auto add : {add_element_wise, add_products, add_reductions, add_images, add_others, add_integers,
                         add_blocks, add_growing_state})
    add(cases);
  return cases;
}

}  // namespace sennet::test
