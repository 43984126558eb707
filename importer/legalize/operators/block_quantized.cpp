#include "legalize/formulas/block_weights.h"
#include "legalize/operators.h"

// Microsoft's operators on weights of a few bits. Constant matrices stay packed. Any other form is dequantized by a
// formula, which baking turns into float weights where it can.
namespace sennet::importer {
namespace {

/// MatMulNBits' accuracy_level at which the rows may be rounded to int8.
constexpr int64_t kInt8Accuracy = 4;

int64_t size_attribute(Call& call, const char* name, int64_t least, std::optional<int64_t> fallback = std::nullopt) {
  const int64_t size = call.integer(name, fallback);
  return call.require(in_range(size, least, kMaxSize), "{} is {}", name, size) ? size : least;
}

int64_t bits_attribute(Call& call) {
  const int64_t bits = call.integer("bits", 4);
  if (bits == 2 || bits == 4 || bits == 8) return bits;
  call.refuse("weights of {} bits are not supported, only those of 2, 4 and 8", bits);
  return 4;
}

/// An input of that declared type, or of any float type for float32, with that many elements in any shape.
Expr counted_input(Call& call, int input, DataType type, int64_t count) {
  const Expr x = call.in(input);
  const bool has_type = x.type() == type && (type == DataType::float32 || call.declared(input) == type);
  call.require(has_type, "input {} has type {}, expected {}", input, call.declared(input), type);
  call.require(!x.count().known() || x.count() == count, "input {} has shape {}, expected {} elements", input,
               x.shape(), count);
  return x;
}

/// Each byte becomes several elements of the last axis, which hold its bits from each of `shifts` on.
Expr split_bytes(Expr bytes, int64_t bits, const std::vector<int64_t>& shifts) {
  if (bits == 8) return bytes;
  const Expr amounts = cast(bytes.graph().ints(shifts), DataType::uint8);
  const Expr parts = integer(IntegerParams::right, unsqueeze(bytes, {-1}), amounts) & like(bytes, (1 << bits) - 1);
  return reshape(parts, {shape_of(bytes, 0, -1), shape_of(bytes, -1) * static_cast<double>(shifts.size())});
}

/// The same with the lowest bits first, as floats.
Expr unpacked_levels(Expr bytes, int64_t bits) {
  std::vector<int64_t> shifts;
  for (int64_t shift = 0; shift < 8; shift += bits) shifts.push_back(shift);
  return to_float(split_bytes(bytes, bits, shifts));
}

/// The block of each place along an axis.
Expr blocks_in_order(Expr length, int64_t block) { return iota(length) / static_cast<double>(block); }

/// `blocks` says which scale each place along `axis` takes. `zeros` is a scalar, or like the scales.
Expr dequantize_by_formula(Expr levels, Expr scales, Expr zeros, Expr blocks, int64_t axis) {
  if (zeros.rank() != 0) zeros = gather(zeros, blocks, axis);
  return (levels - zeros) * gather(scales, blocks, axis);
}

bool lists_blocks_in_order(Expr groups, int64_t block) {
  const std::optional<std::vector<int64_t>> listed = groups.ints();
  if (!listed) return false;
  for (int64_t k = 0; k < std::ssize(*listed); ++k) {
    if ((*listed)[k] != k / block) return false;
  }
  return true;
}

void matmul_nbits(Call& call) {
  enum : uint8_t { kValues, kLevels, kScales, kZeros, kGroups, kBias };
  Graph& graph = call.graph;
  const int64_t depth = size_attribute(call, "K", 1);
  const int64_t outputs = size_attribute(call, "N", 1);
  const int64_t block = size_attribute(call, "block_size", 1);
  const int64_t bits = bits_attribute(call);
  const bool rounds_values = call.integer("accuracy_level", 0) == kInt8Accuracy;
  if (call.is_nonzero("weight_prepacked")) call.refuse("its weights are packed for a GPU; quantize it for the CPU");
  call.require(block % kernels::kBlockStep == 0, "block_size is {}, expected a power of 2 from 16 on", block);

  // Each output's levels and zero points start in a new byte.
  const int64_t blocks = divide_up(depth, block);
  const int64_t level_bytes = blocks * block * bits / 8;
  const bool has_float_zeros = call.has(kZeros) && is_float(call.declared(kZeros));
  const int64_t zeros_in_element = has_float_zeros ? 1 : 8 / bits;
  const int64_t zero_elements = divide_up(blocks, zeros_in_element);
  const auto optional_input = [&](int input, DataType type, int64_t count) {
    return call.has(input) ? counted_input(call, input, type, count) : graph.absent();
  };
  const Expr x = call.in(kValues);
  const Expr levels = counted_input(call, kLevels, DataType::uint8, capped_product({outputs, level_bytes}));
  const Expr scales = counted_input(call, kScales, DataType::float32, outputs * blocks);
  Expr zeros = optional_input(kZeros, has_float_zeros ? DataType::float32 : DataType::uint8, outputs * zero_elements);
  Expr groups = optional_input(kGroups, DataType::int32, depth);
  Expr bias = optional_input(kBias, DataType::float32, outputs);
  if (bias) bias = reshape(bias, {outputs});
  if (call.failed()) return;

  const int middle = 1 << (bits - 1);
  if (!groups || lists_blocks_in_order(groups, block)) {
    std::optional<BlockMatrix> matrix = pack_blocks({
        .outputs = outputs,
        .depth = depth,
        .block = block,
        .levels = {.tensor = levels, .bits = bits, .strides = {.output = blocks * block, .depth = 1}},
        .scales = scales,
        .scale_strides = {.output = blocks, .depth = 1},
        .scale_type = call.declared(kScales),
        .zeros = {.tensor = zeros, .bits = bits, .strides = {.output = zero_elements * zeros_in_element, .depth = 1}},
        .default_zero = middle,
    });
    if (matrix) {
      matrix->params.rounds_values = rounds_values;
      call.out(matrix->multiply(x, bias));
      return;
    }
  }

  groups = groups ? reshape(groups, {depth}) : blocks_in_order(graph.scalar_int(depth), block);
  zeros = zeros ? reshape(zeros, {outputs, zero_elements}) : graph.scalar(middle);
  if (zeros.type() == DataType::uint8) zeros = slice(unpacked_levels(zeros, bits), 1, 0, blocks);
  const Expr whole = slice(unpacked_levels(reshape(levels, {outputs, level_bytes}), bits), 1, 0, depth);
  const Expr weights = dequantize_by_formula(whole, reshape(scales, {outputs, blocks}), zeros, groups, 1);
  call.out(dense(x, weights, /*inputs_first=*/false, bias));
}

/// Where import knows the sizes.
void require_block_shape(Call& call, Expr tensor, const Dims& expected, const char* what) {
  const auto may_match = [](Dim a, Dim b) { return !a.known() || !b.known() || a == b; };
  const Dims& found = tensor.shape();
  call.require(std::equal(found.begin(), found.end(), expected.begin(), expected.end(), may_match),
               "the {} have shape {}, expected {}", what, found, expected);
}

void gather_block_quantized(Call& call) {
  enum : uint8_t { kLevels, kIndices, kScales, kZeros };
  const Expr levels = call.in(kLevels);
  const Expr indices = call.in(kIndices);
  const Expr scales = call.in(kScales);
  const Expr zeros = call.optional(kZeros);
  const DataType type = call.declared(kLevels);
  const int rank = call.rank(levels);
  const int gather_axis = call.axis(call.integer("gather_axis", 0), rank);
  const int axis = call.axis(call.integer("quantize_axis", 1), rank);
  const int64_t block = size_attribute(call, "block_size", 1, 128);
  const int64_t bits = bits_attribute(call);
  const bool is_bytes = type == DataType::uint8;
  call.require(is_bytes || (is_4_bit(type) && bits == 4), "a table of type {} cannot have {} bits", type, bits);
  call.require(!is_bytes || axis == rank - 1, "a table of bytes must be quantized along its last axis");
  call.require(scales.type() == DataType::float32, "the scales have type {}, expected a float", scales.type());
  call.require(!zeros || call.declared(kZeros) == type, "the zero points must have the table's type {}", type);
  if (call.failed()) return;

  // Bytes hold several levels, and several zero points.
  const int64_t in_element = is_bytes ? 8 / bits : 1;
  const Dim depth = levels.size(axis) * in_element;
  const Dim blocks = divide_up(depth, block);
  const Dim zero_elements = divide_up(blocks, in_element);
  Dims expected = levels.shape();
  expected[axis] = blocks;
  require_block_shape(call, scales, expected, "scales");
  expected[axis] = zero_elements;
  if (zeros) require_block_shape(call, zeros, expected, "zero points");
  if (call.failed()) return;

  const int default_zero = is_bytes ? 1 << (bits - 1) : 0;
  if (rank == 2 && gather_axis == 0 && axis == 1 && depth.known_below(kMaxSize)) {
    const std::optional<BlockMatrix> table = pack_blocks({
        .outputs = levels.size(0).factor,
        .depth = depth.factor,
        .block = block,
        .levels = {.tensor = call.binding(kLevels).stored(), .bits = bits, .strides = {depth.factor, 1}},
        .scales = scales,
        .scale_strides = {.output = blocks.factor, .depth = 1},
        .scale_type = call.declared(kScales),
        .zeros = {.tensor = zeros ? call.binding(kZeros).stored() : zeros,
                  .bits = bits,
                  .strides = {.output = zero_elements.factor * in_element, .depth = 1}},
        .default_zero = default_zero,
    });
    if (table) {
      call.out_as(table->rows_at(indices), call.declared(kScales));
      return;
    }
  }

  // The levels of a 4-bit type have a byte each already.
  const int64_t packed_bits = is_bytes ? bits : 8;
  const Expr whole = unpacked_levels(levels, packed_bits);
  const Expr zero_levels = zeros ? unpacked_levels(zeros, packed_bits) : call.graph.scalar(default_zero);
  const Expr table =
      dequantize_by_formula(whole, scales, zero_levels, blocks_in_order(size_of(whole, axis), block), axis);
  call.out_as(gather(table, indices, gather_axis), call.declared(kScales));
}

// What the 16 codes of bitsandbytes stand for: a float with two bits of exponent, and quantiles of a normal
// distribution.
constexpr float kFloatCodes[] = {0.0f,  1.0f / 192,  2.0f / 3,  1.0f,  1.0f / 3,  0.5f,  1.0f / 6,  0.25f,
                                 -0.0f, -1.0f / 192, -2.0f / 3, -1.0f, -1.0f / 3, -0.5f, -1.0f / 6, -0.25f};
constexpr float kNormalCodes[] = {
    -1.0f,        -0.696192801f, -0.525073051f, -0.394917488f, -0.284441382f, -0.184773430f, -0.091050036f, 0.0f,
    0.079580300f, 0.160930201f,  0.246112302f,  0.337915242f,  0.440709829f,  0.562617004f,  0.722956836f,  1.0f};

/// Its blocks run through the flattened matrix, and a byte's high bits come first.
void matmul_bnb4(Call& call) {
  enum : uint8_t { kValues, kCodes, kScales };
  Graph& graph = call.graph;
  const int64_t depth = size_attribute(call, "K", 1);
  const int64_t outputs = size_attribute(call, "N", 1);
  const int64_t block = size_attribute(call, "block_size", 2);
  const int64_t kind = call.integer("quant_type");
  const bool is_transposed = call.integer("transB", 1) != 0;
  call.attribute("training_mode");
  call.require(kind == 0 || kind == 1, "quant_type is {}, expected 0 or 1", kind);
  const int64_t count = outputs * depth;
  const Expr bytes = counted_input(call, kCodes, DataType::uint8, divide_up(count, 2));
  const Expr scales = counted_input(call, kScales, DataType::float32, divide_up(count, block));
  if (call.failed()) return;

  const Expr meanings = graph.constant({kind == 0 ? kFloatCodes : kNormalCodes, {16}}, DataType::float32);
  const Expr codes = slice(split_bytes(reshape(bytes, {-1}), 4, {4, 0}), 0, 0, count);
  const Expr repeated = expand(reshape(scales, {-1, 1}), graph.ints({1, std::min(block, count)}));
  const Expr weights = gather(meanings, codes, 0) * slice(reshape(repeated, {-1}), 0, 0, count);
  call.out(dense(call.in(kValues), reshape(weights, {outputs, depth}), !is_transposed, graph.absent()));
}

constexpr OperatorDef kOperators[] = {
    {"GatherBlockQuantized", 0, gather_block_quantized,
     "A table [stays packed](optimization.md#blocks-of-4-or-8-bits). An index out of range is an error.", kMicrosoft},
    {"MatMulBnb4", 0, matmul_bnb4, "The weights are stored as float32.", kMicrosoft},
    {"MatMulNBits", 0, matmul_nbits, "2, 4 or 8 bits, which [stay packed](optimization.md#blocks-of-4-or-8-bits).",
     kMicrosoft},
};

}  // namespace

std::span<const OperatorDef> block_quantized_operators() { return kOperators; }

}  // namespace sennet::importer
