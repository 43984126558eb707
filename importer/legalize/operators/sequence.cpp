#include "legalize/formulas/sequence.h"
#include "legalize/formulas/guard.h"
#include "legalize/formulas/loop.h"
#include "legalize/formulas/subgraph.h"
#include "legalize/operators.h"

// Operators on sequences. Each has two ways: it edits the list of tensors where import can follow it, which costs a run
// nothing, and otherwise works on the packed form of formulas/sequence.h.
namespace sennet::importer {
namespace {

/// Null, after an error, if the first input is something else.
const Sequence* read_sequence(Call& call) {
  const Binding& input = call.binding(kFirstInput);
  call.require(input.sequence && !input.is_present, "the first input must be a sequence");
  return call.failed() ? nullptr : input.sequence.get();
}

Expr read_position(Call& call, int input) { return reshape(to_int64(call.in(input)), call.graph.ints({})); }

/// A constant position in a list, made non-negative. With `may_be_end`, the list's length is one too.
std::optional<int64_t> list_index(const Sequence& sequence, Expr position, bool may_be_end) {
  if (sequence.packed || !position.is_constant()) return std::nullopt;
  const int64_t index = position.ints().value_or(std::vector<int64_t>{0})[0];
  const int64_t length = std::ssize(sequence.tensors);
  if (in_range(index, -length, may_be_end ? length : length - 1)) return index < 0 ? index + length : index;
  position.graph().fail(
      error(ErrorCode::invalid_input, "position {} is out of range for a sequence of {}", index, length));
  return std::nullopt;
}

/// Packs it. That it is empty is a shape error, which counts only if a run gets there.
PackedSequence pack_filled(Graph& graph, const Sequence& sequence, DataType declared) {
  PackedSequence packed = sequence.pack(graph, compute_type(declared));
  if (packed.outline.is_empty()) graph.fail({ErrorCode::invalid_input, "the sequence is empty"});
  return packed;
}

Expr length_of(Graph& graph, const Sequence& sequence) {
  return sequence.packed ? sequence.packed->length() : graph.scalar_int(std::ssize(sequence.tensors));
}

Expr tensor_at(const Sequence& sequence, DataType declared, Expr position) {
  if (const std::optional<int64_t> index = list_index(sequence, position, false)) return sequence.tensors[*index];
  return sequence.shortcut ? sequence.shortcut(position)
                           : pack_filled(position.graph(), sequence, declared).at(position);
}

/// With one more tensor at the end.
Sequence appended(const Sequence& sequence, Expr tensor) {
  if (sequence.packed) {
    return {.packed = sequence.packed->followed_by(PackedSequence::of(tensor.graph(), {tensor}, tensor.type())),
            .growth = Sequence::Growth{sequence.packed->table, tensor}};
  }
  Sequence longer = {sequence.tensors};
  longer.tensors.push_back(tensor);
  return longer;
}

bool require_type(Call& call, Expr tensor, DataType declared) {
  return call.require(tensor.type() == compute_type(declared), "found a tensor of type {} for a sequence of {}",
                      tensor.type(), declared);
}

void sequence_empty(Call& call) { out_sequence(call, {}, call.type("dtype", DataType::float32)); }

void sequence_construct(Call& call) {
  const DataType declared = call.declared(kFirstInput);
  Sequence sequence;
  for (int i = 0; i < call.input_count(); ++i) {
    sequence.tensors.push_back(call.in(i));
    require_type(call, sequence.tensors.back(), declared);
  }
  out_sequence(call, std::move(sequence), declared);
}

void sequence_length(Call& call) {
  if (const Sequence* sequence = read_sequence(call)) call.out_as(length_of(call.graph, *sequence), DataType::int64);
}

void sequence_at(Call& call) {
  enum : uint8_t { kSequence, kPosition };
  const Sequence* sequence = read_sequence(call);
  if (sequence) {
    call.out_as(tensor_at(*sequence, call.declared(kSequence), read_position(call, kPosition)),
                call.declared(kSequence));
  }
}

void sequence_insert(Call& call) {
  enum : uint8_t { kSequence, kTensor, kPosition };
  const Sequence* sequence = read_sequence(call);
  if (!sequence) return;
  const Expr tensor = call.in(kTensor);
  const DataType declared = call.declared(kSequence);
  if (!require_type(call, tensor, declared)) return;
  const Expr position = call.has(kPosition) ? read_position(call, kPosition) : call.graph.absent();
  if (!position || position == length_of(call.graph, *sequence)) {
    out_sequence(call, appended(*sequence, tensor), declared);
    return;
  }
  if (const std::optional<int64_t> index = list_index(*sequence, position, true)) {
    Sequence longer = {sequence->tensors};
    longer.tensors.insert(longer.tensors.begin() + *index, tensor);
    out_sequence(call, std::move(longer), declared);
    return;
  }
  out_sequence(call, {.packed = sequence->pack(call.graph, tensor.type()).with(position, tensor)}, declared);
}

void sequence_erase(Call& call) {
  enum : uint8_t { kSequence, kPosition };
  const Sequence* sequence = read_sequence(call);
  if (!sequence) return;
  const DataType declared = call.declared(kSequence);
  const Expr position = call.has(kPosition) ? read_position(call, kPosition) : call.graph.scalar_int(-1);
  if (const std::optional<int64_t> index = list_index(*sequence, position, false)) {
    Sequence shorter = {sequence->tensors};
    shorter.tensors.erase(shorter.tensors.begin() + *index);
    out_sequence(call, std::move(shorter), declared);
    return;
  }
  out_sequence(call, {.packed = pack_filled(call.graph, *sequence, declared).without(position)}, declared);
}

void concat_from_sequence(Call& call) {
  const Sequence* sequence = read_sequence(call);
  const int64_t axis = call.integer("axis");
  const bool adds_axis = call.flag("new_axis");
  if (!sequence) return;
  const DataType declared = call.declared(kFirstInput);
  if (!sequence->tensors.empty()) {
    std::vector<Expr> parts;
    for (const Expr& tensor : sequence->tensors) parts.push_back(adds_axis ? unsqueeze(tensor, {axis}) : tensor);
    call.out_as(concat(parts, axis), declared);
    return;
  }
  const PackedSequence packed = pack_filled(call.graph, *sequence, declared);
  if (packed.outline.rank() < 0) {
    call.refuse("the sequence's tensors must have one rank that is known at import");
    return;
  }
  const int rank = packed.outline.rank() + adds_axis;
  const int to = call.axis(axis, rank);
  if (!call.failed()) {
    call.out_as(adds_axis ? transpose(packed.stacked(), moving_axis(rank, 0, to)) : packed.joined(to), declared);
  }
}

/// Runs the body on the tensors at one position, and appends its results to `outputs`. Nothing if it gives none.
std::optional<LoopResults> map_once(Call& call, const OnnxGraph& body, Expr position, std::vector<Binding> outputs,
                                    bool may_not_run) {
  std::vector<Binding> arguments;
  for (int i = 0; i < call.input_count(); ++i) {
    const Binding& input = call.binding(i);
    arguments.push_back(input.sequence ? Binding{tensor_at(*input.sequence, input.declared, position), input.declared}
                                       : input);
  }
  if (call.failed()) return std::nullopt;
  const std::vector<Binding> results = call.run_subgraph(body, arguments, may_not_run);
  if (results.empty()) return std::nullopt;
  if (!all_valid(results)) return LoopResults{results};
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!call.require(static_cast<bool>(results[i].value), "the body's outputs must be tensors")) return std::nullopt;
    outputs[i] = sequence_binding(call.graph, appended(*outputs[i].sequence, results[i].value), results[i].declared);
  }
  return LoopResults{std::move(outputs)};
}

void sequence_map(Call& call) {
  Graph& graph = call.graph;
  const Sequence* first = read_sequence(call);
  const OnnxGraph* body = call.subgraph("body");
  if (!first || !body ||
      !call.require(std::ssize(body->inputs) == call.input_count() && std::ssize(body->outputs) == call.output_count(),
                    "the body must have as many inputs and outputs as the node")) {
    return;
  }
  Expr length = length_of(graph, *first);
  for (int i = 1; i < call.input_count(); ++i) {
    const Sequence* other = call.binding(i).sequence.get();
    if (other) length = guarded(length, equal(length, length_of(graph, *other)), "the sequences differ in length");
  }
  std::vector<Binding> outputs;
  for (const OnnxValue& output : body->outputs) {
    outputs.push_back(sequence_binding(graph, {}, stated_type(output, call.declared(kFirstInput))));
  }

  // A short sequence gets a copy of the body for each tensor, and any other a loop.
  const std::vector<Binding> lost(outputs.size(), {graph.absent()});
  if (const double count = length.scalar().value_or(kLongestList + 1); count <= kLongestList) {
    for (int64_t i = 0; i < static_cast<int64_t>(count) && all_valid(outputs); ++i) {
      outputs = map_once(call, *body, graph.scalar_int(i), outputs, false).value_or(LoopResults{lost}).carried;
    }
  } else {
    const auto pass = [&](Expr position, const std::vector<Binding>& carried, bool may_not_run) {
      return map_once(call, *body, position, carried, may_not_run);
    };
    outputs = add_loop(call, {.trips = length, .condition = graph.absent(), .initial = outputs, .body = pass}).carried;
  }
  for (int i = 0; i < call.output_count(); ++i) call.bind(i, outputs[i]);
}

constexpr OperatorDef kOperators[] = {
    {"ConcatFromSequence", 11, concat_from_sequence},
    {"SequenceAt", 11, sequence_at},
    {"SequenceConstruct", 11, sequence_construct},
    {"SequenceEmpty", 11, sequence_empty},
    {"SequenceErase", 11, sequence_erase},
    {"SequenceInsert", 11, sequence_insert},
    {"SequenceLength", 11, sequence_length},
    {"SequenceMap", 17, sequence_map},
};

}  // namespace

std::span<const OperatorDef> sequence_operators() { return kOperators; }

}  // namespace sennet::importer
