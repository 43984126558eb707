#include "pause_cases.h"

namespace sennet::test {
namespace {

/// A formula whose result is rounded to 8 bits.
std::string in_8_bits(const std::string& formula) {
  return "DequantizeLinear(QuantizeLinear(" + formula + ", 0.02, uint8{128}), 0.02, uint8{128})";
}

std::string weights_in_8_bits(const std::string& shape) {
  return "DequantizeLinear(int8[" + shape + "]{3}, 0.004, int8{0})";
}

std::string repeated(const std::string& entry, int count) {
  std::string list = entry;
  for (int i = 1; i < count; ++i) list += "," + entry;
  return list;
}

/// As many trees of one test each.
std::string stumps(int trees, int targets) {
  return "y = ai.onnx.ml.TreeEnsemble<n_targets=" + std::to_string(targets) + ", tree_roots=[" + repeated("0", trees) +
         "], nodes_modes=uint8[1]{0}, nodes_featureids=[1], nodes_splits=float[1]{0}, nodes_truenodeids=[0], "
         "nodes_trueleafs=[1], nodes_falsenodeids=[1], nodes_falseleafs=[1], leaf_targetids=[0,0], "
         "leaf_weights=random[2]>(x)";
}

/// With one support vector for each class.
std::string svm_probabilities(int classes) {
  const std::string pairs = "=[" + repeated("0.5", classes * (classes - 1) / 2) + "], ";
  const std::string ones = "=[" + repeated("1", classes) + "], ";
  return "label, y = ai.onnx.ml.SVMClassifier<rho" + pairs + "prob_a" + pairs + "prob_b" + pairs + "classlabels_ints" +
         ones + "vectors_per_class" + ones + "support_vectors" + ones + "coefficients=[" +
         repeated("0.5", classes * (classes - 1)) + "]>(x)";
}

}  // namespace

std::vector<PauseCase> pause_cases() {
  using enum runtime::LayerType;
  // clang-format off
  return {
      // Moving elements.
      {Reshape, "float[1000000] x", "y = Reshape(x, [1,-1])"},
      {BitCast, "float[1000000] x", "y = BitCast<to=6>(x)", 26},
      {Transpose, "float[700,700] x", "y = Transpose(x)"},
      {Transpose, "float[2,2,250000] x", "y = Transpose<perm=[1,0,2]>(x)"},
      {Transpose, "uint8[3,400000] x", "y = Transpose(x)"},
      {DepthToSpace, "float[1,4,1,200000] x", "y = DepthToSpace<blocksize=2>(x)"},
      {Slice, "float[1000000] x", "y = Slice(x, [-1], [0], [0], [-1])"},
      {Concat, "float[500000] x, float[500000] w", "y = Concat<axis=0>(x, w)"},
      {Expand, "float[1] x", "y = Expand(x, [1000000])"},
      {Pad, "float[3] x", "y = Pad(x, [500000,500000])"},
      {Pad, "float[500000] x", "y = Pad<mode=\"reflect\">(x, [200000,200000])"},
      {Gather, "float[2,1000000] x, int64[1] i", "y = Gather(x, i)"},
      {Gather, "float[9] x, int64[300000] i", "y = Gather(x, i)"},
      {GatherPacked, "int64[1] i", "w = random[16,60000] y = Gemm<transB=1>(Gather(w, i), w)"},
      {GatherElements, "float[2,9] x, int64[2,300000] i", "y = GatherElements<axis=1>(x, i)"},
      {FlatIndex, "float[3,3] x, int64[200000,2] i", "y = GatherND(x, i)"},
      {Scatter, "float[2,500000] x, int64[1,1] i, float[1,500000] u", "y = ScatterND<reduction=\"add\">(x, i, u)"},
      {Scatter, "float[9] x, int64[200000] i, float[200000] u", "y = ScatterElements(x, i, u)"},
      {ScatterInto, "float[2,500000] x, float[1,500000] u", "y = Loop<body = (int64[] i, bool[] go, float[2,500000] a) => (again, b) { again = Identity(go) b = ScatterND(a, Reshape(i, [1,1]), u) }>(2, _, x)"},
      {Append, "float[1,1,1000000] x, float[1,P,1000000] past", "present = Concat<axis=1>(past, x) y = Gather<axis=1>(present, 0)", 20, {.auto_state = true}},
      {Append, "uint8[400000,1] x, uint8[400000,P] past", "present = Concat<axis=1>(past, x) y = Gather<axis=1>(present, 0)", 20, {.auto_state = true}},
      {Assign, "float[1000000] x, bool[] c", "y = If<then_branch = () => (a) { a = Identity(x) }, else_branch = () => (b) { b = Neg(x) }>(c)"},
      {Stack, "float[500000] x", "y = Loop<body = (int64[] i, bool[] go) => (again, a) { again = Identity(go) a = Add(x, Cast<to=1>(i)) }>(2, _)"},
      {Stack, "float[500000] x", "y = Loop<body = (int64[] i, bool[] go) => (again, a) { again = Less(i, 1) a = Add(x, Cast<to=1>(i)) }>(_, bool{1})"},

      // Element by element.
      {Range, "float[] x", "y = Range(0.0, Add(x, 300000.0), 1.0)"},
      {Random, "float[1] x", "y = Add(x, RandomNormal<shape=[100000]>())"},
      {Cast, "float[1000000] x", "y = Cast<to=10>(x)"},
      {Elementwise, "float[500000] x", "y = Tanh(x)"},
      {Elementwise, "float[100000] x, float[100000] w", "y = Atan(Pow(x, w))"},
      {ScaleBias, "float[2,250000] x", "y = Add(Mul(x, random[250000]), random[250000])"},
      {Integer, "int64[300000] x", "y = Div(x, Add(x, 1))"},
      {Double, "double[300000] x", "y = Mod<fmod=1>(x, Neg(x))"},
      {Compare, "float[1000000] x", "y = Less(x, 0.5)"},
      {Where, "bool[500000] c, float[500000] x", "y = Where(c, x, 0.0)"},

      // Products.
      {Pack, "float[1,60000,1,1] x, float[8,60000,1,1] w", "y = Conv(x, w)"},
      {Dense, "float[1,60000] x", "y = MatMul(x, random[60000,16])"},
      {Dense, "float[1,1200000] x", "y = MatMul(x, random[1200000,1])"},
      {Dense, "float[1,2] x", "y = MatMul(x, random[2,200000])"},
      {MatMul, "float[1,400000] x, float[400000,1] w", "y = MatMul(x, w)"},
      {MatMul, "float[1,2] x, float[2,400000] w", "y = MatMul(x, w)"},
      {MatMul, "float[300,300] x, float[300,300] w", "y = MatMul(x, w)"},
      {Conv, "float[1,2,100000] x", "y = Conv<pads=[3,3]>(x, random[4,2,7])"},
      {Conv, "float[1,1,100003] x", "y = Conv(x, random[2,1,100000])"},
      {Conv, "float[1,16,4,4000] x", "y = Conv<pads=[1,1,1,1]>(x, random[16,16,3,3])"},
      {Conv, "float[1,8,50000] x", "y = Conv<group=8, pads=[3,3]>(x, random[8,1,7])"},
      {Conv, "float[1,40000,3,3] x", "y = Conv<group=40000>(x, random[40000,1,3,3])"},
      {ConvTranspose, "float[1,500,1,1] x", "y = ConvTranspose(x, random[500,16,8,8])"},
      {Attention, "float[1,1,1,8] q, float[1,1,8,50000] k, float[1,1,50000,8] v", "y = MatMul(Softmax(MatMul(q, k)), v)"},
      {Attention, "float[1,1,500,32] q, float[1,1,32,500] k, float[1,1,500,32] v", "y = MatMul(Softmax(MatMul(q, k)), v)"},
      {Recurrent, "float[2,1,4] x", "y = LSTM<hidden_size=400>(x, random[1,1600,4], random[1,1600,400])"},
      {Recurrent, "float[1,10000,2] x", "y = GRU<hidden_size=4>(x, random[1,12,2], random[1,12,4])"},

      // Integers and narrow weights.
      {Quantize, "float[1000000] x", "y = QuantizeLinear(x, 0.02, uint8{128})"},
      {Dequantize, "uint8[1000000] x", "y = DequantizeLinear(x, 0.02, uint8{128})"},
      {DynamicQuantize, "float[1000000] x", "y, scale, zero = DynamicQuantizeLinear(x)"},
      {Requantize, "float[500000] x, float[500000] w", "y = " + in_8_bits("Add(" + in_8_bits("x") + ", " + in_8_bits("w") + ")")},
      {QuantizedPack, "uint8[1,30000] x, int8[30000,32] w", "y = MatMulInteger(x, w)"},
      {QuantizedDense, "uint8[8,30000] x", "y = MatMulInteger(x, int8[30000,48]{3})"},
      {QuantizedDense, "uint8[1,4] x", "y = MatMulInteger(x, int8[4,300000]{3})"},
      {QuantizedConv, "float[1,4,1,100000] x", "y = " + in_8_bits("Conv(" + in_8_bits("x") + ", " + weights_in_8_bits("16,4,1,7") + ")")},
      {QuantizedConv, "float[1,50000,3,3] x", "y = " + in_8_bits("Conv<group=50000>(" + in_8_bits("x") + ", " + weights_in_8_bits("50000,1,3,3") + ")")},
      {QuantizedPool, "float[1,16,1,30000] x", "y = " + in_8_bits("AveragePool<kernel_shape=[1,3]>(" + in_8_bits("x") + ")")},
      {IntegerMatMul, "int32[1,200000] x, int32[200000,4] w", "y = MatMul(x, w)"},
      {IntegerMatMul, "int64[1,2] x, int64[2,200000] w", "y = MatMul(x, w)"},
      {BlockDense, "float[4,65536] x", "y = com.microsoft.MatMulNBits<K=65536, N=16, block_size=32>(x, uint8[16,2048,16]{7}, float[16,2048]{1})"},
      {BlockDense, "float[1,32] x", "y = com.microsoft.MatMulNBits<K=32, N=50000, block_size=32>(x, uint8[50000,1,16]{7}, float[50000,1]{1})"},
      {GatherBlocks, "int64[1] i", "y = com.microsoft.GatherBlockQuantized<block_size=32>(uint8[2,131072]{7}, i, float[2,8192]{1})"},

      // Images.
      {Pool, "float[1,1,200000] x", "y = MaxPool<kernel_shape=[3], pads=[1,1]>(x)"},
      {Pool, "float[1,1,500,501] x", "y = AveragePool<kernel_shape=[500,500]>(x)"},
      {Pool, "float[1,100000,2,3] x", "y = MaxPool<kernel_shape=[2,2]>(x)"},
      {Resize, "float[1,1,1,200000] x", "y = Resize<mode=\"linear\">(x, _, [1.0,1,1,2.5])"},
      {Resize, "float[2,1,1,200000] x", "y = Resize<mode=\"linear\">(x, _, [1.0,1,1,2.5])"},
      {Resize, "float[1,1000,3] x", "y = Resize(x, _, [1.0,300,1])"},
      {Resize, "float[1,100000,2,2] x", "y = Resize<mode=\"cubic\">(x, _, _, [1,100000,3,3])"},
      {GridSample, "float[1,1,4,4] x, float[1,1,100000,2] grid", "y = GridSample(x, grid)"},
      {RoiPool, "float[1,8,16,16] x", "y = RoiAlign<output_height=1, output_width=20000, sampling_ratio=2>(x, float[1,4]{0,0,15,15}, [0])"},
      {Lrn, "float[1,200000,1,1] x", "y = LRN<size=5>(x)"},

      // Along a line.
      {Reduce, "float[1000000] x", "y = ReduceSum(x)"},
      {Reduce, "float[300000,3] x", "y = ReduceMax(x, [0])"},
      {Reduce, "int64[400000] x", "y = ReduceSum(x)"},
      {Softmax, "float[300000] x", "y = Softmax(x)"},
      {Softmax, "float[100000,3] x", "y = LogSoftmax<axis=0>(x)"},
      {Normalize, "float[1,300000] x", "y = LayerNormalization(x, random[300000])"},
      {Normalize, "float[1,2,400,400] x", "y = InstanceNormalization(x, random[2], random[2])"},
      {ArgMax, "float[400000] x", "y = ArgMax(x)"},
      {ArgMax, "float[20000,20] x", "y = ArgMin(x)"},
      {ArgMax, "int64[100000] x", "y = ArgMax(x)"},
      {TopK, "float[50000] x", "y, i = TopK(x, [40])"},
      {TopK, "float[10000] x", "y, i = TopK(x, [10000])"},
      {Cumulate, "float[100000] x", "y = CumSum(x, 0)"},
      {Cumulate, "float[2,200000] x", "y = CumSum(x, 0)"},
      {RankRows, "float[10000] x", "y = Unique(x)"},
      {RankRows, "int64[1,40000] x", "y = Unique<axis=0>(Concat<axis=0>(x, x))"},
      {NonZero, "bool[200000] x", "y = NonZero(x)"},
      {NonMaxSuppression, "float[1,2000,4] x, float[1,1,2000] scores", "y = NonMaxSuppression(x, scores, [2000], [0.9])"},
      {Det, "float[120,120] x", "y = Det(x)"},
      {Fft, "float[1,32768,2] x", "y = DFT(x)"},
      {Fft, "float[1,4099,1] x", "y = DFT(x)"},

      // Classic models.
      {Trees, "float[1,2] x", stumps(12000, 1)},
      {Trees, "double[20000,2] x", stumps(3, 1)},
      {Trees, "float[40,2] x", stumps(1, 8000)},
      {CouplePairs, "float[100,1] x", svm_probabilities(3)},
      {CouplePairs, "float[1,1] x", svm_probabilities(20)},
  };
  // clang-format on
}

}  // namespace sennet::test
