#!/usr/bin/env python3
"""Write the model, inputs and expected outputs of each case below that has no folder yet.

The frozen-assets test then turns model.onnx into model.sennet (see docs/asset-format.md). A folder that exists is
never written again: its asset stands for those that games have shipped.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun


@dataclass
class Case:
    """In the graph, a name such as w_4x3 is a constant of that shape. Free sizes are 3 in the inputs."""

    graph: str
    opset: int = 20
    by_onnx_runtime: bool = True  # or else by ONNX's own evaluator


def joined(inputs: str, formulas: list[str]) -> str:
    """A graph whose one output holds the results of all formulas."""
    nodes = "\n".join(f"y{i} = {formula}" for i, formula in enumerate(formulas))
    return f"({inputs}) => (y) {{ {nodes}\n y = Concat<axis=0>({', '.join(f'y{i}' for i in range(len(formulas)))}) }}"


FUNCTIONS = """Abs Neg Sign Floor Ceil Round Reciprocal Exp Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Atanh Erf
    Sigmoid Softplus Softsign Gelu Gelu<approximate="tanh"> Mish Relu LeakyRelu Selu HardSigmoid HardSwish
    ThresholdedRelu<alpha=0.3>"""
OPERATORS = "Add Sub Mul Div Max Min Mod<fmod=1> PRelu"
NARROW = """(float[N,40] x, float[1,8,5,5] image, float[2,1,3] steps, int64[3] words) => (dense, conv, up, y, rows) {
    dense = Gemm(x, w_40x20, w_20)
    conv = Conv<group=2>(image, w_20x4x3x3, w_20)
    up = ConvTranspose(image, w_8x9x3x3)
    y = GRU<hidden_size=16>(steps, w_1x48x3, w_1x48x16)
    rows = Gather(w_32x16, words)
}"""

TIED = """(int64[2,3] words) => (rows, logits) {
    rows = Gather(w_70x64, words) t = Transpose(w_70x64) logits = MatMul(rows, t)
}"""

TREES = """nodes_treeids=[0,0,0,0,0,1,1,1], nodes_nodeids=[0,1,2,3,4,0,1,2], nodes_featureids=[0,0,2,0,0,1,0,0],
    nodes_modes=["BRANCH_LEQ","LEAF","BRANCH_GT","LEAF","LEAF","BRANCH_LT","LEAF","LEAF"],
    nodes_values=[-0.25,0.0,0.125,0.0,0.0,0.25,0.0,0.0], nodes_truenodeids=[1,0,3,0,0,1,0,0],
    nodes_falsenodeids=[2,0,4,0,0,2,0,0], target_treeids=[0,0,0,0,1,1,1,1], target_nodeids=[1,3,3,4,1,1,2,2],
    target_ids=[0,0,1,1,0,1,0,1], target_weights=[1.5,-2.0,0.25,3.0,0.75,2.5,1.25,-4.0]"""


def rounded(name: str, node: str, scale: str = "coarse") -> str:
    """The node's result on a grid of 8-bit levels."""
    return f"""{name}_real = {node} {name}_levels = QuantizeLinear({name}_real, {scale}, zero)
        {name} = DequantizeLinear({name}_levels, {scale}, zero)"""


# With powers of two for scales, the float layers of the reference are exact.
INTEGERS = f"""(float[1,3,7,6] image, float[3,10] rows) => (y, gated, most, mean, scores, sums)
    <float fine = {{0.0009765625}}, float coarse = {{0.015625}}, uint8 zero = {{119}}, int8 shift = {{9}}> {{
    {rounded("x", "Identity(image)")}
    first_levels = QuantizeLinear(w_18x3x3x3, fine, shift) first = DequantizeLinear(first_levels, fine, shift)
    each_levels = QuantizeLinear(w_18x1x3x3, fine, shift) each = DequantizeLinear(each_levels, fine, shift)
    {rounded("a", "Conv<pads=[1,1,1,1]>(x, first, w_18)")}
    {rounded("b", "Conv<pads=[1,1,1,1], group=18>(a, each)", "fine")}
    {rounded("c", "PRelu(b, w_18x1x1)", "fine")} {rounded("d", "Add(a, c)")} {rounded("y", "Abs(d)")}
    {rounded("gate", "GlobalAveragePool(a)", "fine")} {rounded("gated", "Mul(a, gate)", "fine")}
    most = MaxPool<kernel_shape=[2,2]>(a) {rounded("mean", "AveragePool<kernel_shape=[2,2]>(a)")}
    turned = Transpose<perm=[0,1,3,2]>(x) scores = MatMul(x, turned)
    matrix = QuantizeLinear(w_10x5, fine, zero) levels, scale, offset = DynamicQuantizeLinear(rows)
    sums = MatMulInteger(levels, matrix, offset, zero)
}}"""

METHODS = """(float[1,24,16,16] x) => (plain, dilated, few) {
    plain = Conv(x, w_16x24x3x3) dilated = Conv<dilations=[2,2], pads=[2,2,2,2]>(x, w_16x24x3x3, w_16)
    few = Conv<pads=[1,2,1,2]>(x, w_2x24x3x5, w_2)
}"""

CASES = {
    "conv_methods_f16": Case(METHODS),
    "conv_methods_i8": Case(METHODS),
    "integers": Case(INTEGERS),
    "tied": Case(TIED),
    "tied_f16": Case(TIED),
    "tied_i8": Case(TIED),
    # One magnitude and 0 lose nothing in 4 bits.
    "tied_i4": Case("""(int64[2,3] words) => (rows, logits) <float size = {0.109375}> {
        signs = Sign(w_70x64) table = Mul(signs, size)
        rows = Gather(table, words) t = Transpose(table) logits = MatMul(rows, t)
    }"""),
    # Nor do signs when rows are rounded to int8.
    "blocks": Case(
        """(float[N,40] x, int64[3] words) => (plain, shifted, rounded, wide, rows)
        <float steps = {1024}, float middle = {127}> {
        a = Mul(w_18x3x8, steps) b = Add(a, middle) nibbles = Cast<to=2>(b)
        c = Mul(w_18x2, steps) d = Add(c, middle) zeros = Cast<to=2>(d)
        e = Mul(w_18x2x32, steps) f = Add(e, middle) bytes = Cast<to=2>(f) table = Flatten(bytes) signs = Sign(x)
        plain = com.microsoft.MatMulNBits<K=40, N=18, bits=4, block_size=16>(x, nibbles, w_18x3)
        shifted = com.microsoft.MatMulNBits<K=40, N=18, bits=4, block_size=16>(x, nibbles, w_18x3, w_18x3)
        rounded = com.microsoft.MatMulNBits<K=40, N=18, bits=4, block_size=16, accuracy_level=4>(
            signs, nibbles, w_18x3, zeros)
        small = Div(w_18x2, middle)
        wide = com.microsoft.MatMulNBits<K=40, N=18, bits=8, block_size=32, accuracy_level=4>(signs, bytes, small)
        rows = com.microsoft.GatherBlockQuantized<bits=8, block_size=32>(table, words, small, zeros)
    }"""
    ),
    "functions": Case(
        joined(
            "float[9] a, float[9] b", [f"{f}(a)" for f in FUNCTIONS.split()] + [f"{f}(a, b)" for f in OPERATORS.split()]
        )
    ),
    "programs": Case("""(float[2,4,3] x) => (chain, roots, scaled) <float one = {1}, float part = {0.3}> {
        e = Exp(x) big = Add(e, one) h = Acosh(big) l = Log(big) p = Pow(h, l) gate = Sigmoid(p) chain = Mul(p, gate)
        r = Sqrt(big) q = Pow(r, part) roots = Sub(q, w_3)
        s = Mul(x, w_4x1) scaled = Add(s, w_4x1)
    }"""),
    "movement": Case("""(float[N,8,3,2] x, int64[3,8,1,2] at, int64[1] n) => (t, d, s, c, e, p, f, g, u, r, sizes)
        <int64[1] two = {2}, int64[1] zero = {0}, int64[1] back = {-1}, int64[8] pads = {0,0,2,1,0,0,1,0},
         int64[5] wide = {2,1,1,1,1}, int64 first = {1}, int64 last = {9}, int64 step = {2}> {
        t = Transpose<perm=[3,1,0,2]>(x) d = DepthToSpace<blocksize=2, mode="CRD">(x)
        s = Slice(x, two, zero, two, back) c = Concat<axis=3>(x, x) e = Expand(x, wide)
        p = Pad<mode="reflect">(x, pads) f = Flatten(x) g = GatherElements<axis=2>(x, at)
        u = ScatterElements<axis=2, reduction="add">(x, at, g)
        k = Squeeze(n) end = Add(k, last) r = Range(first, end, step) sizes = Shape(r)
    }"""),
    "types": Case("""(float[12] x, int32[12] n, double[5] d) => (half, mixed, chosen, ratio, places, kinds) {
        half = Cast<to=10>(x) whole = Cast<to=6>(x) sum = Add(n, n) mixed = BitwiseXor(sum, whole)
        low = Less(x, w_12) chosen = Where(low, x, w_12) square = Mul(d, d) ratio = Div(d, square)
        places = NonZero(low) kinds = Unique(x)
    }"""),
    "exact_types": Case("""(int32[2,3,20] a, int32[20,18] b, int64[3,3] n, double[2,20] d)
        => (product, square, most, total, rest) <int64[1] axes = {1}, double step = {0.3}> {
        product = MatMul(a, b) square = MatMul(n, n) most = ReduceMax(a, axes)
        total = ReduceSum(d, axes) rest = Mod<fmod=1>(d, step)
    }"""),
    "bit_cast": Case("(float[4] x) => (y) { y = BitCast<to=6>(x) }", 26, by_onnx_runtime=False),
    "products": Case("""(float[N,64] x, float[2,5,4] q, float[2,4,6] k, float[2,6,4] v, float[3,2,3,3] w,
        float[1,2,4,4] image) => (dense, few, scores, attended, conv) {
        g = Gemm(x, w_64x18, w_18) dense = Relu(g) few = MatMul(x, w_64x2) scores = MatMul(v, k)
        s = MatMul(q, k) m = Add(s, w_5x6) p = Softmax(m) attended = MatMul(p, v) conv = Conv(image, w)
    }"""),
    "attention_blocks": Case(
        """(float[1,4,5,3] q, float[1,2,5,3] k, float[1,2,5,2] v, float[1,2,66,3] old_k, float[1,2,66,2] old_v)
        => (y, all_k, all_v) {
        y, all_k, all_v = Attention<is_causal=1, softcap=0.5>(q, k, v, w_5x71, old_k, old_v)
    }""",
        23,
    ),
    "convolutions": Case("""(float[1,3,9,8] x, float[1,2,3,4,3] cube) => (y, up, deep) {
        a = Conv<pads=[1,0,1,2], strides=[2,1], dilations=[1,2]>(x, w_6x3x3x3, w_6)
        b = Conv<pads=[1,1,1,1], group=6>(a, w_6x1x3x3, w_6) c = Conv<group=2>(b, w_6x3x1x1) d = Add(c, a) y = Tanh(d)
        up = ConvTranspose<strides=[2,2], pads=[1,1,1,1], output_padding=[1,0]>(a, w_6x2x3x3)
        deep = Conv<auto_pad="SAME_LOWER">(cube, w_3x2x2x2x2)
    }"""),
    "winograd": Case("""(float[1,24,16,16] x, float[1,32,6,6] small, float[1,32,10,10] wide) => (f4, f2, f5) {
        f4 = Conv(x, w_16x24x3x3) f2 = Conv<pads=[1,1,1,1]>(small, w_32x32x3x3) f5 = Conv(wide, w_32x32x5x5)
    }"""),
    "narrow_f16": Case(NARROW),
    "narrow_i8": Case(NARROW),
    "recurrent": Case("""(float[4,2,3] x) => (lstm, cell, gru, rnn) {
        lstm, h, cell = LSTM<hidden_size=5>(x, w_1x20x3, w_1x20x5, w_1x40)
        gru = GRU<hidden_size=4, linear_before_reset=1>(x, w_1x12x3, w_1x12x4, w_1x24)
        rnn = RNN<hidden_size=2, direction="reverse">(x, w_1x2x3, w_1x2x2)
    }"""),
    "images": Case("""(float[1,4,6,5] x, float[1,2,3,2] grid, float[1,8,4] boxes, float[1,1,8] scores)
        => (most, where, mean, resized, sampled, regions, lrn, kept)
        <float[4] scales = {1,1,1.5,2}, float[1,4] box = {0.5,1,4,3.5}, int64[1] zero = {0}, int64[1] five = {5},
         float[1] overlap = {0.1}> {
        most, where = MaxPool<kernel_shape=[2,2]>(x) mean = AveragePool<kernel_shape=[3,3], pads=[1,1,1,1]>(x)
        resized = Resize<mode="linear">(x, "", scales) sampled = GridSample(x, grid)
        regions = RoiAlign<output_height=2, output_width=2>(x, box, zero) lrn = LRN<size=3>(x)
        kept = NonMaxSuppression(boxes, scores, five, overlap)
    }"""),
    "lines": Case("""(float[3,6] x, float[2,3,3] squares, float[1,8,2] wave, float[3,2] rows)
        => (mean, soft, normal, best, top, places, sums, det, spectrum, distinct)
        <int64[1] axes = {1}, int64[1] two = {2}, int64 axis = {1}> {
        mean = ReduceMean(x, axes) soft = LogSoftmax(x) normal = LayerNormalization(x, w_6, w_6)
        best = ArgMax<axis=1>(x) top, places = TopK(x, two) sums = CumSum<reverse=1>(x, axis)
        det = Det(squares) spectrum = DFT(wave) distinct = Unique<axis=0>(rows)
    }"""),
    "control": Case(
        """(float[2,3] x, int64[1] n) => (y, history, checked)
        <int64 four = {4}, int64 two = {2}, int64[2] wrong = {2,4}> {
        k = Squeeze(n) trips = Add(k, four)
        y, history = Loop<body = step (int64 i, bool go, float[2,3] before) => (bool again, after, kept) {
            again = Identity(go) early = Less(i, two)
            after = If<then_branch = a () => (p) { p = Tanh(before) },
                       else_branch = b () => (q) { q = Add(before, x) }>(early)
            kept = Neg(after)
        }>(trips, "", x)
        fine = Less(k, four)
        checked = If<then_branch = c () => (t) { t = Abs(x) },
                     else_branch = d () => (e) { e = Reshape(x, wrong) }>(fine)
    }"""
    ),
    "in_place": Case(
        """(float[4,3] x, int64[4,2] at) => (filled, grown, picked)
        <int64 trips = {3}, int64[1] one = {1}, int64[2] ones = {1,1}> {
        filled, grown = Loop<body = step (int64 i, bool go, float[4,3] table, float[?,3] rows) => (bool again, a, b) {
            again = Identity(go) index = Reshape(i, one) place = Reshape(i, ones)
            old = Gather(table, index) row = Tanh(old)
            a = ScatterND(table, place, row) b = Concat<axis=0>(rows, row)
        }>(trips, "", x, x)
        picked = GatherElements<axis=1>(x, at)
    }"""
    ),
    "random": Case(
        """(float[40] x) => (y) <float zero = {0}> {
        positive = Greater(x, zero) certain = Cast<to=1>(positive) y = Bernoulli(certain)
    }""",
        by_onnx_runtime=False,
    ),
    "classic": Case(
        """(float[N,3] x, double[9,3] wide) => (sums, least, label, chances) {
        sums = ai.onnx.ml.TreeEnsembleRegressor<n_targets=2, base_values=[0.5,-1.0], TREES>(x)
        least = ai.onnx.ml.TreeEnsembleRegressor<n_targets=2, aggregate_function="MIN", TREES>(wide)
        label, chances = ai.onnx.ml.SVMClassifier<kernel_type="RBF", kernel_params=[0.5,0.0,0.0],
            vectors_per_class=[1,1,1], support_vectors=[0.5,1.0,-1.0,0.0,-1.0,1.0,1.0,0.0,0.0],
            coefficients=[0.5,-1.0,-2.0,1.0,2.0,-1.0], rho=[0.1,0.0,-0.2], prob_a=[-2.5,-1.0,-3.0],
            prob_b=[0.1,0.0,0.0], classlabels_ints=[4,5,6]>(x)
    }""".replace("TREES", TREES)
    ),
    "sum_blocks": Case("""(float[2,530] x, float[1,176,4] line) => (dense, conv) {
        dense = Gemm(x, w_530x9, w_9) conv = Conv(line, w_16x176x3, w_16)
    }"""),
    "custom": Case("(float[5] x) => (y) { y = com.game.Scale<gain=1.5>(x) }", by_onnx_runtime=False),
    "growing_state": Case(
        """(int64[1,T] input_ids, float[1,2,P,8] past_key, float[1,2,P,8] past_value)
        => (logits, present_key, present_value) <float sixteen = {16}> {
        small = Gather(w_40x32, input_ids) x = Mul(small, sixteen) k = MatMul(x, w_32x16) v = Neg(k)
        y, present_key, present_value =
            Attention<is_causal=1, q_num_heads=4, kv_num_heads=2>(x, k, v, "", past_key, past_value)
        sum = Add(x, y) logits = MatMul(sum, w_32x40)
    }""",
        23,
    ),
    "interface": Case("""(float[agents,2] obs, float[agents,2] state_in) => (action, state_out, version)
        <float[1] three = {3}> {
        state_out = Add(obs, state_in) action = Neg(state_out) version = Identity(three)
    }"""),
}


class Scale(OpRun):
    op_domain = "com.game"

    def _run(self, x: np.ndarray, gain: float) -> tuple[np.ndarray]:
        return (x * np.float32(gain),)


def weights(name: str) -> onnx.TensorProto:
    """Whole steps, with the largest in every channel, so that float16 and int8 lose nothing."""
    shape = [int(size) for size in name[2:].split("x")]
    steps = np.random.default_rng(shape).integers(-200, 201, shape).clip(-127, 127)
    return numpy_helper.from_array((steps / 1024).astype(np.float32), name)


def make_model(case: Case) -> onnx.ModelProto:
    opsets = f'["" : {case.opset}, "com.game" : 1, "com.microsoft" : 1, "ai.onnx.ml" : 3]'
    header = f'<ir_version: 10, opset_import: {opsets}, metadata_props: ["title" : "frozen"]>'
    model = parser.parse_model(f"{header} case {case.graph}")
    model.graph.initializer.extend(map(weights, sorted(set(re.findall(r"\bw_[\dx]+", case.graph)))))
    return model


def make_input(value: onnx.ValueInfoProto, random: np.random.Generator) -> np.ndarray:
    dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
    shape = [dim.dim_value or 3 for dim in value.type.tensor_type.shape.dim]
    return (random.uniform(-1, 1, shape) if dtype.kind == "f" else random.integers(0, 3, shape)).astype(dtype)


def write_case(folder: Path, case: Case) -> None:
    model, random = make_model(case), np.random.default_rng(0)
    inputs = {value.name: make_input(value, random) for value in model.graph.input}
    if case.by_onnx_runtime:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        outputs = onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)
    else:
        outputs = ReferenceEvaluator(model, new_ops=[Scale]).run(None, inputs)
    if folder.name == "growing_state":  # The asset gives the length in place of the present.
        outputs = [outputs[0], np.int64(outputs[1].shape[2])]
    data = folder / "test_data_set_0"
    data.mkdir(parents=True)
    onnx.save(model, folder / "model.onnx")
    for kind, tensors in (("input", inputs.values()), ("output", outputs)):
        for index, tensor in enumerate(tensors):
            onnx.save_tensor(numpy_helper.from_array(np.asarray(tensor)), data / f"{kind}_{index}.pb")


def main() -> None:
    for name, case in CASES.items():
        folder = Path(__file__).with_name(name)
        if not folder.exists():
            write_case(folder, case)
            print(f"wrote {name}")


if __name__ == "__main__":
    main()
