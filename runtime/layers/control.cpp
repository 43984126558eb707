#include "layers/copy.h"

// Control flow lies in the flat list of layers as markers: If, Else, EndIf, Loop and EndLoop. The executor carries
// those out itself, so they have a shape rule and no work. Results leave a block through variables, which Assign and
// Stack fill. Fail ends the run with an error.
namespace sennet::runtime {
namespace {

/// Whatever a marker reads is a single number, and so is the iteration that a Loop gives.
void infer_marker(Infer& infer) {
  for (int input = 0; input < static_cast<int>(infer.layer.inputs.size()); ++input) {
    if (infer.layer.has_input(input)) infer.scalar(input);
  }
  infer.set(0, {});
}

bool check_assign(const Layer& layer) { return up_to(layer.as<AssignParams>().role, AssignParams::empty_stack); }

void infer_stack(Infer& infer) {
  const Dim count = max(infer.scalar(StackInput::kCount), 0);
  if (infer.layer.has_input(StackInput::kIteration)) {
    infer.scalar(StackInput::kIteration);
    infer.set(0, Dims{count}.append(infer.in(StackInput::kValues)));
    return;
  }
  const Dims entries = infer.in(StackInput::kValues, 1, kMaxRank);
  infer.require(!(count - entries[0]).known_below(0), "{} entries do not fit a stack of {}", entries[0], count);
  infer.set(0, Dims{count}.append(entries, 1));
}

/// Copies a range of the input's bytes into the iteration's entry of the stack.
struct StackEntry {
  int64_t entry_bytes;
  int64_t entries;

  void operator()(const Tile& tile, int64_t begin, int64_t end) const {
    const int64_t iteration = *tile.in<int64_t>(StackInput::kIteration);
    if (!in_range(iteration, 0, entries - 1)) {
      tile.fail("iteration {} lies beyond a stack of {}", iteration, entries);
      return;
    }
    std::byte* entry = tile.out<std::byte>() + iteration * entry_bytes;
    std::memmove(entry + begin, tile.in<std::byte>(StackInput::kValues) + begin, end - begin);
  }
};

void prepare_stack(Prepare& prepare) {
  const int64_t size = element_size(prepare.output().type);
  const int64_t bytes = prepare.in(StackInput::kValues).count() * size;
  if (prepare.layer.has_input(StackInput::kIteration)) {
    prepare.ranges(bytes, kCopiedByteWork, StackEntry{.entry_bytes = bytes, .entries = prepare.out()[0]}, kAlignment);
  } else {
    copy_adjacent(prepare, bytes, kFirstInput, 0, kFirstOutput, prepare.out().count() * size - bytes);
  }
}

/// The rule itself fails, with the input as its message, so the error comes only once the layer is reached.
void infer_fail(Infer& infer) {
  const size_t length = byte_size(infer.type(kOnlyInput), infer.in(kOnlyInput).to_shape().count());
  const std::string_view text(static_cast<const char*>(infer.data(kOnlyInput)), length);
  infer.require(false, "{}", text);
}

constexpr LayerDef kBareMarker = {
    .traits = kControl,
    .infer = infer_marker,
};

}  // namespace

const LayerDef kIfLayer = {
    .inputs = {kBool},
    .traits = kControl,
    .infer = infer_marker,
};

const LayerDef kElseLayer = kBareMarker;
const LayerDef kEndIfLayer = kBareMarker;

const LayerDef kLoopLayer = {
    .inputs = {if_given(kInt64), if_given(kBool)},
    .outputs = {kInt64},
    .traits = kControl,
    .infer = infer_marker,
};

const LayerDef kEndLoopLayer = kBareMarker;

const LayerDef kAssignLayer = {
    .inputs = {kAnyType},
    .outputs = {kLikeFirstInput},
    .traits = kAssigns,
    .check = check_assign,
    .infer = infer_same_shape,
    .prepare = copy_bytes,
};

const LayerDef kStackLayer = {
    .inputs = {kWholeBytes, if_given(kInt64), by_value(kInt64)},
    .outputs = {kLikeFirstInput},
    .traits = kAssigns,
    .infer = infer_stack,
    .prepare = prepare_stack,
};

const LayerDef kFailLayer = {
    .inputs = {by_value(kWholeBytes)},
    .traits = kImpure,
    .infer = infer_fail,
};

}  // namespace sennet::runtime
