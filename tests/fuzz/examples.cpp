#include "fuzz/examples.h"

#include <sstream>

#include "support/onnx.h"

namespace sennet::fuzz {
namespace {

// One model a line, after its opset, in the text of support/onnx.h. An indented line continues the one before. The
// outputs are those of the last node. `#` stands for `random`, `@` for `com.microsoft.`, and `$` for each of the
// operators that the line lists before a `|`.
constexpr const char* kArithmetic = R"(
26 Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Floor HardSwish Identity IsNaN Log Mish | y = $(#[2,3])
26 Neg Reciprocal Relu Round Sigmoid Sign Sin Sinh Softplus Softsign Sqrt Tan Tanh @Gelu Size Det | y = $(#[2,3,3])
26 Celu Elu LeakyRelu Swish ThresholdedRelu @QuickGelu | y = $<alpha=0.5>(#[2,3])
9 Affine HardSigmoid | y = $<alpha=0.5, beta=0.1>(#[2,3])
9 y = Selu<alpha=0.5, gamma=2.0>(Shrink<bias=0.1, lambd=0.2>(Clip<min=-0.5, max=0.5>(#[2,3])))
26 y = IsInf<detect_negative=0, detect_positive=1>(Gelu<approximate="tanh">(Clip(#[2,3], -0.5, 0.5)))
26 Add Sub Mul Div Pow PRelu Less Greater LessOrEqual GreaterOrEqual Equal @BiasGelu @FastGelu | y = $(#[2,4,3], #[3])
26 Add Div Pow Mod BitwiseAnd BitwiseOr BitwiseXor MatMul | y = $(int32[2,2]{1,-2,3,4}, int32[2]{5,6})
26 y = Mod<fmod=1>(#[2,3], Div(double[3]{1,2,3}, double[3]{4}))
6 y = Add<broadcast=1, axis=1>(#[2,3,4], #[3])
26 Max Min Mean Sum | y = $(#[2,3], #[3], #[2,1])
26 And Or Xor | y = Where(Not($(bool[3]{1,0,1}, bool[2,1]{0,1})), #[3], #[2,3])
26 y = BitShift<direction="RIGHT">(BitwiseNot(uint8[3]{1,2,3}), uint8[1]{2})
26 y = CastLike(BitCast<to=6>(Cast<to=1>(Cast<to=22>(#[5]{-9,9}))), float16{0})
1 y = Cast<to="INT32">(#[3])
26 ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceProd | y = $<keepdims=0>(#[2,3,4], [0,2])
11 ReduceMean ReduceMin ReduceSum ReduceSumSquare | y = $<axes=[1]>(#[2,3,4])
26 y = ReduceMax<noop_with_empty_axes=1>(int8[2,3]{1}, [-1])
26 ArgMax ArgMin | y = $<axis=1, keepdims=0, select_last_index=1>(#[2,3,4])
26 CumSum CumProd | y = $<exclusive=1, reverse=1>(#[2,3,4], 1)
11 Softmax LogSoftmax Hardmax | y = $<axis=1>(#[2,3,4])
26 Softmax LogSoftmax | y = $<axis=-1>(#[9,3])
26 s = Add(Reshape(Add(Mul(MatMul(#[4,3,2], #[4,2,5]), 0.5), #[4,1,5]), [2,2,3,5]), #[2,1,3,5])
     y = MatMul(Reshape(Softmax(Where(Less(#[3,5], 0.5), Max(s, -3e38), -3e38)), [4,3,5]), #[4,5,2])
26 y, i = TopK<axis=1, largest=0, sorted=1>(#[2,5,3], [2])
26 y = MatMul(#[2,1,3,4], Transpose<perm=[0,2,1]>(#[5,6,4]))
26 y = Relu(Add(MatMul(#[2,3,4], #[4,5]), #[5]))
26 y = MatMul(int32[3,40]{3}, int32[40,17]{-5})
26 x = #[2,1] y = Relu(Add(x, MatMul(Expand(x, [2,260]), Expand(#[9], [260,9]))))
26 y = Gemm<transA=1, transB=1, alpha=0.5, beta=2.0>(#[4,3], #[5,4], #[5])
9 y = FC<axis=1, axis_w=1>(#[2,3,2], #[5,6], #[5])
26 y = @FusedGemm<activation="LeakyRelu", activation_alpha=0.1>(#[3,4], #[4,5], #[5])
26 y = @FusedMatMul<transA=1, transB=0, transBatchA=1, transBatchB=0, alpha=0.5>(#[4,2,3], #[2,4,5])
26 y = Einsum<equation="...ij,...jk,k->...ik">(#[2,3,4], #[2,4,5], #[5])
26 y = Einsum<equation="iij,kjl">(#[3,3,2], #[4,2,5])
26 y = NegativeLogLikelihoodLoss<ignore_index=1, reduction="mean">(#[2,3,2], int64[2,2]{0,1,2,0}, #[3])
26 y, p = SoftmaxCrossEntropyLoss<reduction="none">(#[2,3], [0,2])
26 y, k, v, s = Attention<is_causal=1, softcap=2.0, qk_matmul_output_mode=1>(#[2,4,3,8], #[2,2,5,8], #[2,2,5,6], #[3,7],
     #[2,2,2,8], #[2,2,2,6])
26 y = Attention<q_num_heads=2, kv_num_heads=2, scale=0.5>(#[2,3,8], #[2,5,8], #[2,5,6], bool[3,5]{1}, _, _, [4,5])
26 y = RotaryEmbedding<interleaved=1, rotary_embedding_dim=4, num_heads=2>(#[1,3,16], #[5,2], #[5,2], int64[1,3]{0,4,2})
26 y, p = @Attention<num_heads=2, unidirectional=1>(#[2,3,4], #[4,12], #[12], int32[2]{5,2}, #[2,2,2,2,2], #[1,2,3,5])
26 y = @QAttention<num_heads=2>(uint8[1,3,4]{7}, int8[4,12]{-3}, #[12], 0.1, #[12], int32[1,3]{1,1,0}, uint8{3}, int8{0})
26 y, k, v = @MultiHeadAttention<num_heads=2, scale=0.5>(#[1,3,4], #[1,2,4], #[1,2,4], #[12], int32[1,4]{1}, _, #[1,2,2,2],
     #[1,2,2,2])
26 y, k, v = @GroupQueryAttention<num_heads=4, kv_num_heads=2, do_rotary=1, local_window_size=3>(#[1,2,16], #[1,2,8], #[1,2,8],
     #[1,2,3,4], #[1,2,3,4], int32[1]{4}, int32{5}, #[6,2], #[6,2])
26 y = @RotaryEmbedding<interleaved=1>(#[1,3,8], [1], #[5,2], #[5,2])
26 y, n = @EmbedLayerNormalization(int32[1,2]{0,2}, int32[1,2]{0,1}, #[3,4], #[2,4], #[2,4], #[4], #[4], int32[1,2]{1,0})
26 y = @SkipSimplifiedLayerNormalization<epsilon=0.1>(#[2,4], #[2,4], #[4], #[4])
26 y = @Trilu<upper=0>(@Inverse(#[2,3,3]), 1)
26 y = @GridSample<mode="bicubic">(#[1,2,3,3], #[1,2,2,2])
26 y = @NhwcMaxPool<kernel_shape=[2,2]>(uint8[1,3,3,2]{5})
26 y, h = @DynamicQuantizeLSTM<hidden_size=2>(#[3,1,4], int8[1,4,8]{2}, int8[1,2,8]{-1}, #[1,16], _, _, _, _, [0.1], int8[1]{0},
     [0.2], int8[1]{0})
26 RandomNormal RandomUniform | y = $<shape=[2,3], dtype=1, seed=1.0>()
26 RandomNormalLike RandomUniformLike Bernoulli | y = $(#[2,3])
26 y = Multinomial<sample_size=4, dtype=7>(#[2,3])
26 y, m = Dropout<seed=3>(#[2,3], 0.5, bool{1})
26 y = DFT<inverse=0, onesided=1>(#[2,17,1], 17, 1)
17 y = DFT<axis=1, inverse=1, onesided=0>(#[2,12,3,2])
26 y = STFT<onesided=1>(#[1,32,1], 4, #[8], 8)
26 BlackmanWindow HammingWindow HannWindow | y = $<periodic=0, output_datatype=1>(6)
26 y = MelWeightMatrix(4, 16, 8000, 0.0, 4000.0)
26 y, z = test.Copy<gain=2.0, name="text", sizes=[1,2]>(#[2,3], [1,2])
)";

constexpr const char* kMovement = R"(
26 y = Concat<axis=1>(Relu(#[2,8]), Neg(#[2,9]), #[2,3])
26 y = Add(#[2,3], ConstantOfShape<value=float[1]{2}>(Constant<value_ints=[2,3]>()))
26 y = Mul(Constant<value=#[3]>(), Constant<value_floats=[1.0,2,3]>())
9 y = ConstantFill<value=1.0, input_as_shape=1, extra_shape=[2], dtype=1>([2,3])
26 y = Range(1, 9, 2)
26 y = Range(1.0, 9.0, 0.5)
26 y = Expand(#[3,1], Shape<start=1, end=4>(#[5,2,3,4]))
26 y = Flatten<axis=1>(Reshape<allowzero=0>(#[2,3,4], [0,-1,2]))
26 y = Squeeze(Unsqueeze(#[2,1,3], [0,-1]), [2])
26 y = Slice(#[4,5,20], [3,1], [-9,19], [0,2], [-2,1])
26 y = Sin(Slice(Relu(#[4,20]), [2], [12], [1]))
9 y = Slice<starts=[1], ends=[3], axes=[1]>(#[2,4])
26 a, b = Split<axis=1>(#[2,5], [2,3])
26 a, b, c = Split<axis=0, num_outputs=3>(#[7,2])
26 y = Pad<mode="constant">(#[2,3,4], [1,-1,2,1], 0.5, [1,2])
26 y = Pad<mode="wrap">(Pad<mode="edge">(Pad<mode="reflect">(#[3,4], [1,2,0,1]), [0,1,1,0]), [2,0,0,5])
2 y = Pad<pads=[1,0,0,2], value=1.0>(#[2,3])
9 y = MirrorPad<mode="SYMMETRIC">(#[3,4], [1,2,0,1])
26 y = Tile(#[2,3], [2,3])
9 y = Crop<border=[1,1,1,1], scale=[2,2]>(#[1,2,5,5])
26 y = DepthToSpace<blocksize=2, mode="CRD">(SpaceToDepth<blocksize=2>(#[1,3,4,6]))
26 y = Gather<axis=1>(#[2,5,3], int64[2,2]{0,-1,4,2})
26 y = GatherElements<axis=1>(#[2,5], int64[2,2]{0,-1,4,2})
26 i = int64[2,2]{0,1,1,0} y = Add(GatherElements<axis=1>(#[2,5], i), GatherND(#[2,2,2], i))
26 i = int64[2]{0,1} w = #[64,64] y = MatMul(Gather(w, i), Transpose(w))
26 y = GatherND<batch_dims=1>(#[2,5,3,4], int64[2,1,2]{0,-1,4,2})
9 y = Scatter<axis=1>(#[2,5], int64[2,2]{0,-1,4,2}, #[2,2])
26 y = ScatterElements<axis=1, reduction="max">(#[2,5], int64[2,2]{0,-1,4,2}, #[2,2])
26 y = ScatterND<reduction="none">(#[3,5,4], int64[2,2]{1,1,1,2}, #[2,4])
26 y = TensorScatter<axis=1, mode="circular">(#[2,5,3], #[2,2,3], [1,4])
26 y = OneHot<axis=1>(int64[2,2]{0,-1,4,2}, 5, [0.0,1])
26 y = Gather(#[6], NonZero(#[2,3]))
26 y = Compress<axis=1>(#[2,3], bool[3]{1,0,1})
26 y, i, j, n = Unique<axis=0, sorted=0>(#[4,2])
26 y = Trilu<upper=0>(EyeLike<k=1, dtype=1>(#[3,4]), 1)
26 y = ReverseSequence<batch_axis=1, time_axis=0>(#[4,2,3], [4,2])
26 y = CenterCropPad<axes=[0,2]>(#[4,2,3], [2,6])
)";

constexpr const char* kImages = R"(
26 y = Conv<pads=[1,0,1,2], strides=[2,1], dilations=[1,2], kernel_shape=[3,3], group=1>(#[2,3,7,6], #[5,3,3,3], #[5])
26 x = #[1,16,8,8] y = Relu(Add(x, Conv<pads=[1,1,1,1]>(x, #[16,16,3,3], #[16])))
26 y = Clip(Conv<group=8, auto_pad="SAME_LOWER", strides=[1,1]>(#[1,8,5,11], #[8,1,3,3]), 0.0, 6.0)
26 y = Conv<group=4, auto_pad="SAME_UPPER">(#[1,8,24,24], #[16,2,3,3])
26 y = Conv(Pad<mode="reflect">(Mul(#[1,6,24,24], #[6,1,1]), [0,0,2,2,0,0,2,2]), #[2,6,5,5])
26 y = Conv<pads=[2,2,2,2]>(#[1,16,12,12], #[16,16,5,5])
26 y = Slice(Conv<pads=[2,2]>(#[1,8,9], #[24,8,3]), [0], [-2], [2])
26 y = MatMul(Gather(#[20,130], int64[2]{3,7}), #[130,3])
26 y = Conv<auto_pad="VALID", strides=[2]>(#[2,3,9], #[4,3,2])
26 y = Conv<pads=[1,0,1,0,1,1]>(#[1,2,3,4,5], #[3,2,2,2,2])
26 y = Gemm(Flatten(Conv(#[2,3,4,4], #[5,3,1,1])), #[80,3])
26 y = @FusedConv<activation="Clip", activation_params=[0.0,6]>(#[1,2,4,4], #[3,2,3,3], #[3], #[1,3,2,2])
26 y = ConvTranspose<strides=[2,3], pads=[1,0,0,1], output_padding=[1,0], dilations=[1,2], group=2>(#[1,4,3,4], #[4,3,3,2], #[6])
26 y = ConvTranspose<strides=[2], output_shape=[7], group=3>(#[1,3,3], #[3,1,3])
26 y = ConvTranspose<strides=[2,2], auto_pad="SAME_UPPER">(#[1,16,24,24], #[16,4,2,2])
26 y = DeformConv<pads=[1,1,1,1], strides=[1,1], group=2, offset_group=1>(#[1,4,3,3], #[2,2,2,2], #[1,8,4,4], #[2], #[1,4,4,4])
26 y, i = MaxPool<kernel_shape=[2,3], strides=[2,1], pads=[0,1,1,0], dilations=[1,2], ceil_mode=1, storage_order=1>(#[2,3,5,6])
26 y = AveragePool<kernel_shape=[2,2,2], pads=[1,0,1,0,1,1], strides=[1,2,1], count_include_pad=1>(#[1,2,3,4,5])
26 y = LpPool<kernel_shape=[3], auto_pad="SAME_UPPER", strides=[2], p=3>(#[1,2,7])
26 GlobalAveragePool GlobalMaxPool GlobalLpPool | y = $(#[2,3,4,5])
26 y = MaxUnpool<kernel_shape=[2,2], strides=[2,2], pads=[0,0,0,0]>(#[1,1,2,2], int64[1,1,2,2]{0,3,9,15}, [1,1,4,4])
26 y = Col2Im<strides=[1,1], dilations=[1,1], pads=[0,0,0,0]>(#[1,8,9], [4,4], [2,2])
26 y = Resize<mode="nearest", nearest_mode="ceil", coordinate_transformation_mode="asymmetric">(#[1,2,3,4], _, [1.0,1,2,0.6])
26 y = Resize<mode="cubic", antialias=1, exclude_outside=1, cubic_coeff_a=-0.5, axes=[2,3], keep_aspect_ratio_policy="not_larger",
     coordinate_transformation_mode="half_pixel_symmetric">(#[1,2,7,6], _, _, [3,4])
26 y = Resize<mode="linear", coordinate_transformation_mode="tf_crop_and_resize", extrapolation_value=9.0>(#[4,5], [0.1,0,1.2,0.7], _, [3,6])
26 y = Resize<mode="linear", coordinate_transformation_mode="align_corners">(uint8[3,4]{7}, _, [2.0,1.5])
7 y = Upsample<mode="linear", scales=[1.0,1,2,2]>(#[1,2,3,3])
26 y = GridSample<mode="cubic", padding_mode="reflection", align_corners=1>(#[2,3,4,5], AffineGrid<align_corners=0>(#[2,2,3], [2,3,3,4]))
26 y = GridSample<mode="nearest", padding_mode="border">(#[1,2,3,4,5], #[1,2,2,2,3])
26 y = RoiAlign<mode="avg", output_height=2, output_width=3, sampling_ratio=0, spatial_scale=0.5>(#[2,3,6,6], float[2,4]{0,0,9,9,2,1,5,7}, [1,0])
26 y = RoiAlign<mode="max", sampling_ratio=2, coordinate_transformation_mode="output_half_pixel">(#[1,3,6,6], #[2,4]{0,6}, [0,0])
26 y = MaxRoiPool<pooled_shape=[2,2], spatial_scale=1.0>(#[1,3,6,6], float[1,5]{0,1,1,4,5})
26 y = NonMaxSuppression<center_point_box=1>(#[2,6,4]{0,2}, #[2,3,6], [4], [0.3], [-0.5])
9 BatchNormalization SpatialBN | y = $<epsilon=0.01>(Conv(#[2,3,4,4], #[3,3,1,1]), #[3], #[3], #[3], #[3]{1,2})
26 y, m, v = BatchNormalization<training_mode=1, momentum=0.5>(#[2,3,4], #[3], #[3], #[3], #[3]{1,2})
26 y = InstanceNormalization(#[2,3,4,5], #[3], #[3])
26 y = GroupNormalization<num_groups=2>(#[2,6,4,5], #[6], #[6])
26 y, m, r = LayerNormalization<axis=1, stash_type=1>(#[2,3,4], #[3,4], #[3,4])
26 RMSNormalization SimplifiedLayerNormalization | y = $<axis=-1>(#[2,3,4], #[4])
26 y = @SkipLayerNormalization(#[2,3,4], #[2,3,4], #[4], #[4], #[4])
26 y = LpNormalization<p=1, axis=0>(LpNormalization<p=2>(MeanVarianceNormalization<axes=[0,2]>(#[2,3,4])))
9 y = LRN<size=3, alpha=0.1, beta=0.5, bias=1.0>(ImageScaler<scale=0.5, bias=[1.0,2,3]>(#[1,3,2,2]))
)";

constexpr const char* kQuantized = R"(
26 QuantizeLinear @QuantizeLinear | y = $<axis=1>(#[2,3], #[3]{1,2}, int8[3]{1})
26 DequantizeLinear @DequantizeLinear | y = MatMul(#[3,2], $<axis=1, block_size=2>(int4[2,4]{3}, #[2,2], int4[2,2]{1}))
26 y = MatMul(#[2,128], DequantizeLinear<axis=0, block_size=32>(int4[128,33]{3}, #[4,33], int4[4,33]{1}))
26 y = @MatMulNBits<K=20, N=3, block_size=16>(#[2,20], uint8[3,2,8]{39}, #[3,2], uint8[3,1]{23}, _, #[3])
26 y = @MatMulNBits<K=20, N=3, bits=8, block_size=16, accuracy_level=4>(#[2,20], uint8[3,2,16]{39}, #[3,2], #[3,2])
26 y = @MatMulBnb4<K=8, N=3, block_size=16, quant_type=1>(#[2,8], uint8[12]{39}, #[2])
26 y = @GatherBlockQuantized<block_size=16>(int4[3,20]{-3}, [2,0], #[3,2], int4[3,2]{1})
26 i = [2,0] y = @GatherBlockQuantized<block_size=32>(int4[16,64]{-3}, i, #[16,2], int4[16,2]{1})
26 y, s, z = DynamicQuantizeLinear(#[2,3])
26 y = ConvInteger<pads=[1,1,1,1]>(uint8[1,3,4,4]{9}, int8[2,3,3,3]{-7}, uint8{3}, int8[2]{1})
26 y = MatMulInteger(uint8[2,300]{9}, uint8[300,4]{250}, uint8{3}, uint8{1})
26 b = int8[20,17]{-7} y = MatMulInteger(uint8[2,20]{9}, b)
26 QLinearConv @QLinearConv | y = $(uint8[1,3,4,4]{9}, 0.1, uint8{3}, int8[2,3,3,3]{-7}, #[2], int8[2]{0}, 0.5, uint8{9}, int32[2]{5})
26 y = QLinearMatMul(uint8[2,3]{9}, 0.1, uint8{3}, int8[3,4]{-7}, #[4], int8[4]{0}, 0.5, uint8{9})
26 y = @QGemm<transB=1, alpha=0.5>(uint8[2,3]{9}, 0.1, uint8{3}, int8[4,3]{-7}, 0.2, int8{0}, int32[4]{5}, 0.5, uint8{9})
26 y = @MatMulIntegerToFloat(uint8[2,3]{9}, int8[3,4]{-7}, 0.1, #[4], uint8{3}, int8{0}, #[4])
26 y = @DynamicQuantizeMatMul(#[2,3], int8[3,4]{-7}, #[4], int8[4]{0}, #[4])
26 @QLinearAdd @QLinearMul | y = $(uint8[2,3]{9}, 0.1, uint8{3}, uint8[3]{7}, 0.2, uint8{1}, 0.5, uint8{9})
26 @QLinearLeakyRelu @QLinearSigmoid @QLinearGlobalAveragePool | y = $(uint8[1,2,3,3]{9}, 0.1, uint8{3}, 0.5, uint8{9})
26 y = @QLinearAveragePool<kernel_shape=[2,2], channels_last=1>(uint8[1,3,3,2]{9}, 0.1, uint8{3}, 0.5, uint8{9})
26 y = @QLinearReduceMean<axes=[1], keepdims=0>(uint8[2,3]{9}, 0.1, uint8{3}, 0.5, uint8{9})
26 y = @QLinearSoftmax<axis=1, opset=11>(uint8[2,3]{9}, 0.1, uint8{3}, 0.5, uint8{9})
26 y = @QLinearConcat<axis=0>(0.5, uint8{9}, uint8[2,3]{9}, 0.1, uint8{3}, uint8[1,3]{7}, 0.5, uint8{9})
26 Conv ConvTranspose | y = QuantizeLinear(Relu($<strides=[2,2]>(DequantizeLinear(uint8[1,2,4,4]{9}, 0.1, uint8{3}),
    DequantizeLinear(int8[2,2,3,3]{-7}, 0.2), #[2])), 0.5, int8{9})
26 y = QLinearConv<group=3, pads=[1,1,1,1]>(uint8[1,3,4,4]{9}, 0.1, uint8{3}, uint8[3,1,3,3]{7}, 0.2, uint8[3]{200}, 0.5, uint8{9})
26 y = QuantizeLinear(Tanh(MaxPool<kernel_shape=[2,2]>(DequantizeLinear(uint8[1,2,3,3]{9}, 0.1, uint8{3}))), 0.5)
26 y = @QLinearWhere(bool[3]{1,0,1}, uint8[2,3]{9}, 0.1, uint8{3}, uint8[3]{7}, 0.2, uint8{1}, 0.5, uint8{9})
)";

constexpr const char* kControl = R"(
26 y, h, c = LSTM<hidden_size=5, direction="bidirectional", clip=2.0, input_forget=1>(#[4,2,3], #[2,20,3], #[2,20,5], #[2,40],
     int32[2]{4,2}, #[2,2,5], #[2,2,5], #[2,15])
26 y, h = LSTM(#[4,2,3], #[1,20,3], #[1,20,5])
26 y, h = GRU<linear_before_reset=1, layout=1, direction="reverse">(#[2,4,3], #[1,15,3], #[1,15,5], #[1,30])
26 y, h = GRU(#[4,2,3], #[1,15,3], #[1,15,5], #[1,30], _, #[1,2,5])
26 y, h = RNN<activations=["Affine"], activation_alpha=[0.5], activation_beta=[0.1]>(#[4,2,3], #[1,5,3], #[1,5,5])
26 h_in = #[2,3] h_out = Tanh(Add(h_in, #[2,3]))
26 x = #[2,3] y = If<then_branch = () => (a) { a = Relu(x) }, else_branch = () => (b) { b = Concat<axis=0>(x, x) }>(Less(ReduceSum(x), 0.0))
26 x = #[2,3] y = If<then_branch = () => (a) { a = Reshape(x, [4]) }, else_branch = () => (x) {}>(Less(ReduceSum(x), -9.0))
26 y, s = Loop<body = (i, c, v) => (d, w, t) { d = Less(i, 2) w = Concat<axis=0>(v, #[1,3]) t = ReduceSum(v, [0]) }>(5, bool{1}, #[2,3])
26 y, s = Loop<body = (i, c, v) => (c, w, t) {
     w, t = Loop<body = (j, d, u) => (d, z, j) { z = Tanh(u) }>(2, _, v) }>(3, _, #[2,3])
26 x = #[40,3] y = Loop<body = (i, c, v) => (c, w) { w = ScatterND(v, Reshape(i, [1,1]), #[1,3]) }>(40, _, x)
26 y, s = Scan<num_scan_inputs=1, scan_input_axes=[1], scan_input_directions=[1], scan_output_axes=[1], scan_output_directions=[1],
     body = (v, x) => (w, t) { w = Add(v, x) t = Neg(w) }>(#[2], #[2,4])
8 y, s = Scan<num_scan_inputs=1, directions=[0], body = (v, x) => (w, t) { w = Add(v, x) t = Neg(w) }>([3,2], #[2,3], #[2,4,3])
26 s = SequenceErase(SequenceInsert(SequenceConstruct(#[2,3], #[1,3]), #[4,3], 1), 0) y = SequenceAt(s, Sub(SequenceLength(s), 1))
26 y = ConcatFromSequence<axis=1, new_axis=0>(SplitToSequence<axis=1>(#[2,5,3], [2,3]))
26 y = ConcatFromSequence<axis=0, new_axis=1>(SequenceMap<body = (a, b) => (c) { c = Add(a, b) }>(SplitToSequence<keepdims=0>(#[3,2]), #[2]))
26 x = #[4] y = ConcatFromSequence<axis=0>(Loop<body = (i, c, s) => (c, t) { t = SequenceInsert(s, Slice(x, [0], Unsqueeze(i, [0]))) }>(3, _, SequenceEmpty<dtype=1>()))
26 o = Optional(#[2,3]) y = Where(OptionalHasElement(o), OptionalGetElement(o), 0.0)
)";

// `%` stands for `ai.onnx.ml.`.
constexpr const char* kClassic = R"(
21 y = %TreeEnsembleRegressor<n_targets=2, aggregate_function="MAX", base_values=[0.5,1], nodes_treeids=[0,0,0,1],
     nodes_nodeids=[0,1,2,0], nodes_modes=["BRANCH_EQ","LEAF","LEAF","LEAF"], nodes_featureids=[2,0,0,0],
     nodes_values=[0.5,0,0,0], nodes_truenodeids=[1,0,0,0], nodes_falsenodeids=[2,0,0,0], target_treeids=[0,0,1],
     target_nodeids=[1,2,0], target_ids=[0,1,1], target_weights=[0.5,-2,3]>(#[9,3])
21 y, p = %TreeEnsembleClassifier<classlabels_strings=["a","b"], post_transform="LOGISTIC", nodes_treeids=[0,0,0],
     nodes_nodeids=[0,1,2], nodes_modes=["BRANCH_LT","LEAF","LEAF"], nodes_featureids=[1,0,0],
     nodes_values_as_tensor=double[3]{0.1}, nodes_missing_value_tracks_true=[1,0,0], nodes_truenodeids=[1,0,0],
     nodes_falsenodeids=[2,0,0], class_treeids=[0,0], class_nodeids=[1,2], class_ids=[0,0], class_weights=[0.5,-2]>(double[2,3]{1})
21 y = %TreeEnsemble<n_targets=2, post_transform=3, tree_roots=[0,1], nodes_modes=uint8[2]{6,0}, nodes_featureids=[0,2],
     nodes_splits=#[2], membership_values=#[3], nodes_truenodeids=[1,0], nodes_trueleafs=[0,1], nodes_falsenodeids=[1,2],
     nodes_falseleafs=[1,1], leaf_targetids=[0,1,1], leaf_weights=#[3]>(#[2,3])
21 y, p = %LinearClassifier<coefficients=[0.5,1,2,3], intercepts=[0.5,1], classlabels_ints=[3,5], post_transform="SOFTMAX">(#[3,2])
21 y = %LinearRegressor<coefficients=[0.5,1,2,3], intercepts=[0.5,1], targets=2, post_transform="PROBIT">(double[3,2]{0})
21 y, p = %SVMClassifier<kernel_type="RBF", kernel_params=[0.5,0,3], vectors_per_class=[1,1,1], support_vectors=[0.5,1,2,3,4,5],
     coefficients=[0.5,1,2,3,4,5], rho=[0.5,1,2], prob_a=[-0.5,-1,-2], prob_b=[0.5,0,0], classlabels_ints=[0,1,2]>(#[3,2])
21 y = %SVMRegressor<kernel_type="POLY", kernel_params=[0.5,1,3], n_supports=2, one_class=1, support_vectors=[0.5,1,2,3],
     coefficients=[0.5,1], rho=[0.5]>(#[3,2])
21 y = %Binarizer<threshold=0.5>(%Normalizer<norm="L1">(%Scaler<offset=[0.5,1], scale=[2.5]>(#[3,2])))
21 y = %ZipMap<classlabels_int64s=[4,7]>(%Imputer<imputed_value_floats=[0.5,1], replaced_value_float=0.0>(#[3,2]))
21 y = %OneHotEncoder<cats_int64s=[0,1,2], zeros=1>(%LabelEncoder<keys_int64s=[1,0,5], values_floats=[2.0,1,0]>([1,0,3]))
21 y = %FeatureVectorizer<inputdimensions=[3,1]>(%ArrayFeatureExtractor(#[2,4], [3,0]), #[2,2])
)";

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

proto::Model example(int opset, const std::string& statements) {
  test::Onnx onnx("() => () {}", opset);
  proto::Graph& graph =
      *onnx.nodes(replaced(replaced(statements, "#", "random"), "@", "com.microsoft.")).proto().mutable_graph();
  for (const std::string& name : graph.node().rbegin()->output()) graph.add_output()->set_name(name);
  return onnx.proto();
}

std::vector<proto::Model> parse_examples() {
  std::vector<proto::Model> models;
  std::istringstream lines(replaced(
      std::string(kArithmetic) + kMovement + kImages + kQuantized + kControl + replaced(kClassic, "%", "ai.onnx.ml."),
      "\n ", " "));
  int opset = 0;
  for (std::string line; lines >> opset && std::getline(lines, line);) {
    const size_t bar = line.find('|');
    std::istringstream operators(bar == std::string::npos ? "$" : line.substr(0, bar));
    for (std::string name; operators >> name;)
      models.push_back(example(opset, replaced(line.substr(bar + 1), "$", name)));
  }
  return models;
}

}  // namespace

const std::vector<proto::Model>& examples() {
  static const std::vector<proto::Model> models = parse_examples();
  return models;
}

}  // namespace sennet::fuzz
