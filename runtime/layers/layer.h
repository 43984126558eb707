#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "kernels/op.h"
#include "layers/inputs.h"
#include "layers/signature.h"
#include "platform/assert.h"
#include "sennet/status.h"
#include "sennet/tensor.h"

// A model is a flat list of Layer records, and each type of layer is one LayerDef that stands beside its code. A record
// goes through four steps, and each may rely on those before it: check_layer, the shape rule, the prepare function, and
// the tiles that this emits. The importer and the runtime share all four.
namespace sennet::runtime {

using kernels::Op;

// Assets store a layer's place in this list: append only. params.h says what each one computes.
// clang-format off
#define SENNET_LAYER_TYPES(X)                                                                                       \
  X(Reshape) X(Transpose) X(DepthToSpace) X(Slice) X(Concat) X(Expand) X(Pad) X(Shape) X(Range) X(Cast) X(BitCast)  \
  X(Elementwise) X(ScaleBias) X(Integer) X(Compare) X(Where)                                                        \
  X(Pack) X(Dense) X(Conv) X(ConvTranspose) X(MatMul) X(Attention) X(Recurrent)                                     \
  X(Pool) X(Resize) X(GridSample) X(RoiPool) X(Lrn)                                                                 \
  X(Reduce) X(Softmax) X(Normalize) X(ArgMax) X(TopK) X(Cumulate) X(RankRows)                                       \
  X(Gather) X(FlatIndex) X(Scatter) X(NonZero) X(NonMaxSuppression) X(Det) X(Fft) X(Random) X(Custom)               \
  X(If) X(Else) X(EndIf) X(Loop) X(EndLoop) X(Assign) X(Stack) X(Fail) X(Double) X(GatherPacked)      \
  X(Quantize) X(Dequantize) X(DynamicQuantize) X(Requantize)                                                        \
  X(QuantizedPack) X(QuantizedDense) X(QuantizedConv) X(QuantizedPool)                                              \
  X(BlockDense) X(GatherBlocks) X(IntegerMatMul)                                                                    \
  X(GatherElements) X(ScatterInto) X(Append) X(Trees) X(CouplePairs)
// clang-format on

enum class LayerType : uint16_t {
#define SENNET_ENUMERATE(name) name,
  SENNET_LAYER_TYPES(SENNET_ENUMERATE)
#undef SENNET_ENUMERATE
      count
};

/// Names a tensor in a model.
using ValueId = uint32_t;
/// Stands for an optional input or output that is left out.
inline constexpr ValueId kAbsent = 0;

/// The limits of one program. Assets store sources that count from kMaxOperands, so that one can never change.
inline constexpr int kMaxOperands = 16;
inline constexpr int kMaxInstructions = 16;

/// One step of an element-wise program. A source below kMaxOperands is an operand: 0 is the layer's own result, and
/// the others are its trailing inputs. Source kMaxOperands + i is the result of step i. The last step gives the output.
struct Instruction {
  Op op = Op::copy;
  uint8_t sources[3] = {};
  /// The constants of an operation that has some, such as the bounds of a clamp.
  float alpha = 0;
  float beta = 0;
};

/// A layer record, in an asset or in the importer's graph.
struct Layer {
  LayerType type = LayerType::Reshape;
  std::span<const ValueId> inputs;
  std::span<const ValueId> outputs;
  std::span<const int64_t> params;
  std::span<const Instruction> program;

  bool has_input(size_t i) const { return i < inputs.size() && inputs[i] != kAbsent; }
  bool has_output(size_t i) const { return i < outputs.size() && outputs[i] != kAbsent; }

  /// The parameters as their struct of 8-byte fields. Fields that a later release appends read as 0 in older assets.
  template <class Params>
  Params as() const {
    Params result;
    std::memset(static_cast<void*>(&result), 0, sizeof result);
    if (!params.empty()) {
      std::memcpy(static_cast<void*>(&result), params.data(), std::min(sizeof result, params.size_bytes()));
    }
    return result;
  }
};

/// What the planner and the passes may assume of a type of layer.
enum Trait : uint32_t {
  /// The output has the bytes of input 0, so it needs no memory of its own.
  kView = 1 << 0,
  /// The output may overwrite an input of the same shape.
  kInPlace = 1 << 1,
  /// Input 0 and the program's operands may have rows that lie further apart than their length.
  kReadsPitched = 1 << 2,
  /// So may output 0.
  kWritesPitched = 1 << 3,
  /// Equal inputs need not give equal outputs, so it is never baked or merged.
  kImpure = 1 << 4,
  /// Opens, divides or closes a block.
  kControl = 1 << 5,
  /// Its output is a variable, which other layers write too.
  kAssigns = 1 << 6,
  /// It runs a program on its result. The program's float32 operands follow its own inputs.
  kHasProgram = 1 << 7,
};

class Infer;
class Needs;
class Prepare;
struct RowRule;

/// All that there is to know about one type of layer.
struct LayerDef {
  TensorRules inputs;
  TensorRules outputs;
  /// Bits of Trait.
  uint32_t traits = 0;
  /// Whether the parameters are in range, as far as that needs no shapes. May be null.
  bool (*check)(const Layer&) = nullptr;
  /// Sets the output shapes, or fails.
  void (*infer)(Infer&) = nullptr;
  /// Emits the phases of work. Called only after `infer` has passed, and if an output has elements.
  void (*prepare)(Prepare&) = nullptr;
  /// Names the kernels and operations that its tiles may call, so that a game can leave out the others. Its program,
  /// copies and transposes go without saying. Called only after `check` has passed. May be null.
  void (*needs)(Needs&) = nullptr;
  /// Says which input rows its output rows need, so that it can run in bands (see rows.h). False if it cannot, with
  /// these shapes and parameters. Called only after `infer` has passed, and if no tensor is empty. May be null.
  bool (*rows)(const Prepare&, RowRule&) = nullptr;
  /// If not null, the last input must be a constant, and loading asks whether the tiles can trust its bytes. Called
  /// only after `check` has passed.
  bool (*check_table)(const Layer&, std::span<const std::byte> table) = nullptr;

  bool has(uint32_t trait) const { return (traits & trait) != 0; }
  bool reads_value(size_t input) const {
    const TensorRule* rule = inputs.find(input);
    return rule && rule->is_read_by_value;
  }
  bool takes_program() const { return has(kHasProgram); }
  /// Operand i of the program, from 1, is input first_operand() + i - 1.
  int first_operand() const { return static_cast<int>(inputs.size()); }
};

#define SENNET_DECLARE(name) extern const LayerDef k##name##Layer;
SENNET_LAYER_TYPES(SENNET_DECLARE)
#undef SENNET_DECLARE

/// Of a type that the program links, as that of each layer of a loaded asset is.
const LayerDef& definition(LayerType type);
const char* layer_name(LayerType type);

/// Whether a shape rule or a prepare function may read the elements of that input. Beside those that are read by_value,
/// these are a Custom layer's names and attributes, which are constants.
inline bool is_known_before_run(const Layer& layer, int input) {
  if (!layer.has_input(input)) return false;
  return definition(layer.type).reads_value(input) || layer.type == LayerType::Custom;
}

/// Tells check_layer the type of a value.
struct TypeLookup {
  DataType (*type_of)(const void* context, ValueId value);
  const void* context;

  DataType of(ValueId value) const { return type_of(context, value); }
};

/// Checks counts, types, parameters and the program against the layer's definition.
Status check_layer(const Layer& layer, TypeLookup types);
/// Of a layer that passed check_layer.
DataType output_type(const Layer& layer, size_t output, TypeLookup types);

/// Entry `index` of names that each end in a zero. One string is smaller than a table of pointers to them.
inline const char* name_at(const char* names, int index) {
  for (int i = 0; i < index; ++i) names += std::strlen(names) + 1;
  return names;
}

/// Whether a parameter holds a DataType.
bool names_a_type(int64_t number);

/// Whether each number from 0 to one below their count occurs once.
bool is_permutation(std::span<const int64_t> axes);

/// Both ends are included.
template <class T>
constexpr bool in_range(T value, std::type_identity_t<T> low, std::type_identity_t<T> high) {
  return value >= low && value <= high;
}
/// For an enumeration that starts at 0.
template <class Enum>
constexpr bool up_to(Enum value, Enum last) {
  return in_range(value, Enum{}, last);
}

}  // namespace sennet::runtime
