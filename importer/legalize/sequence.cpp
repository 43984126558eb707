#include "legalize/sequence.h"

#include "legalize/loop.h"
#include "legalize/operators.h"
#include "legalize/positions.h"
#include "legalize/variables.h"

// Sequences and optionals. Neither exists at run time: both become plain tensors.
namespace sennet::importer {
namespace {

/// A split into more parts than this is packed, rather than a layer for each.
constexpr int64_t kLongestList = 256;

Binding binding_of(Graph& graph, Sequence sequence, DataType declared) {
  graph.session.hold(sizeof sequence + sequence.tensors.capacity() * sizeof(Expr));
  return {graph.absent(), declared, std::nullopt, std::make_shared<Sequence>(std::move(sequence))};
}

void give(Call& call, Sequence sequence, DataType declared) {
  call.bind(0, binding_of(call.graph, std::move(sequence), declared));
}

/// Null, after an error, if the first input is something else.
const Sequence* read_sequence(Call& call) {
  const Binding& input = call.binding(0);
  call.require(input.sequence && !input.is_present, "the first input must be a sequence");
  return call.failed() ? nullptr : input.sequence.get();
}

Expr read_position(Call& call, int input) { return reshape(to_int64(call.in(input)), call.graph.ints({})); }

/// A constant position in a list, made non-negative. With `may_be_end`, the list's length is one too.
std::optional<int64_t> list_index(const Sequence& sequence, Expr position, bool may_be_end) {
  if (sequence.packed || !position.is_constant()) return std::nullopt;
  const int64_t index = position.ints().value_or(std::vector<int64_t>{0})[0], length = std::ssize(sequence.tensors);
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

void sequence_empty(Call& call) { give(call, {}, call.type("dtype", DataType::float32)); }

void sequence_construct(Call& call) {
  const DataType declared = call.declared(0);
  Sequence sequence;
  for (int i = 0; i < call.input_count(); ++i) {
    sequence.tensors.push_back(call.in(i));
    require_type(call, sequence.tensors.back(), declared);
  }
  give(call, std::move(sequence), declared);
}

void sequence_length(Call& call) {
  if (const Sequence* sequence = read_sequence(call)) call.out_as(0, length_of(call.graph, *sequence), DataType::int64);
}

void sequence_at(Call& call) {
  const Sequence* sequence = read_sequence(call);
  if (sequence) call.out_as(0, tensor_at(*sequence, call.declared(0), read_position(call, 1)), call.declared(0));
}

void sequence_insert(Call& call) {
  const Sequence* sequence = read_sequence(call);
  if (!sequence) return;
  const Expr tensor = call.in(1);
  const DataType declared = call.declared(0);
  if (!require_type(call, tensor, declared)) return;
  if (!call.has(2)) return give(call, appended(*sequence, tensor), declared);
  const Expr position = read_position(call, 2);
  if (const std::optional<int64_t> index = list_index(*sequence, position, true)) {
    Sequence longer = {sequence->tensors};
    longer.tensors.insert(longer.tensors.begin() + *index, tensor);
    return give(call, std::move(longer), declared);
  }
  give(call, {.packed = sequence->pack(call.graph, tensor.type()).with(position, tensor)}, declared);
}

void sequence_erase(Call& call) {
  const Sequence* sequence = read_sequence(call);
  if (!sequence) return;
  const DataType declared = call.declared(0);
  const Expr position = call.has(1) ? read_position(call, 1) : call.graph.scalar_int(-1);
  if (const std::optional<int64_t> index = list_index(*sequence, position, false)) {
    Sequence shorter = {sequence->tensors};
    shorter.tensors.erase(shorter.tensors.begin() + *index);
    return give(call, std::move(shorter), declared);
  }
  give(call, {.packed = pack_filled(call.graph, *sequence, declared).without(position)}, declared);
}

/// Gives the tensors that `part` cuts out: as a list if their count is small and known, and else packed.
void give_parts(Call& call, Dim count, const std::function<Expr(Expr position)>& part,
                const std::function<PackedSequence()>& pack) {
  if (call.failed()) return;
  if (!count.known_below(kLongestList + 1)) return give(call, {.packed = pack(), .shortcut = part}, call.declared(0));
  Sequence parts;
  for (int64_t i = 0; i < count.factor; ++i) parts.tensors.push_back(part(call.graph.scalar_int(i)));
  give(call, std::move(parts), call.declared(0));
}

void split_into_slices(Call& call, Expr x, int64_t axis, bool keeps_axis) {
  const auto part = [=](Expr position) { return gather(x, keeps_axis ? unsqueeze(position, {0}) : position, axis); };
  give_parts(call, x.size(axis), part, [&] {
    const int rank = call.rank(x), from = call.axis(axis, rank);
    const Expr rows = transpose(x, moving_axis(rank, from, 0));
    return PackedSequence::of_rows(keeps_axis ? unsqueeze(rows, {from + 1}) : rows);
  });
}

/// The lengths of the parts, from a list of them or from the length of all but the last.
Expr part_lengths(Call& call, Expr split, Expr size) {
  const Expr zero = like(size, 0);
  if (call.rank(split) == 0) {
    const Expr step = guarded(split, less(zero, split), "the length of the parts must be positive");
    const Expr starts = call.graph.add({LayerType::Range, {zero, size, step}});
    return minimum(size - starts, step);
  }
  const Expr lengths = with_rank(split, 1), adds_up = equal(sum_of(lengths), size);
  // Lengths beyond the axis could add up by wrapping around.
  const Expr fits = equal(minimum(maximum(lengths, zero), size), lengths);
  return guarded(lengths, adds_up & reduce(ReduceParams::minimum, fits, Axes{0}, false),
                 "the lengths of the parts do not add up to the axis");
}

void split_to_sequence(Call& call) {
  const Expr x = call.in(0);
  const int64_t axis = call.integer("axis", 0);
  const bool keeps_axis = call.flag("keepdims", true);
  const Expr size = size_of(x, axis);
  // PyTorch writes unbind with a split of 1, and counts on keepdims although the specification ignores it there.
  const bool into_slices = !call.has(1) || (call.in(1).rank() == 0 && call.in(1).scalar() == 1);
  if (into_slices) return split_into_slices(call, x, axis, keeps_axis);
  const Expr split = to_int64(call.in(1)), lengths = part_lengths(call, split, size);
  // Constant lengths keep the parts' shapes known even where only a run can check them.
  const Expr known_lengths = split.is_constant() && split.rank() == 1 ? split : lengths;
  const Expr starts = running_sums(lengths, true);
  const auto part = [=](Expr position) {
    const Expr start = gather(starts, position, 0), length = gather(known_lengths, position, 0);
    const Expr piece = slice(x, axis, start, start + length);
    if (piece.size(axis).known() || !length.is_constant() || !x.has_rank()) return piece;
    const int64_t front = axis < 0 ? axis + x.rank() : axis;
    return reshape(piece, {shape_of(x, 0, front), length, shape_of(x, front + 1)});
  };
  give_parts(call, lengths.count(), part,
             [&] { return PackedSequence::of_parts(x, call.axis(axis, call.rank(x)), lengths); });
}

void concat_from_sequence(Call& call) {
  const Sequence* sequence = read_sequence(call);
  const int64_t axis = call.integer("axis");
  const bool adds_axis = call.flag("new_axis");
  if (!sequence) return;
  const DataType declared = call.declared(0);
  if (!sequence->tensors.empty()) {
    std::vector<Expr> parts;
    for (const Expr& tensor : sequence->tensors) parts.push_back(adds_axis ? unsqueeze(tensor, {axis}) : tensor);
    return call.out_as(0, concat(parts, axis), declared);
  }
  const PackedSequence packed = pack_filled(call.graph, *sequence, declared);
  if (packed.outline.rank() < 0)
    return call.refuse("the sequence's tensors must have one rank that is known at import");
  const int rank = packed.outline.rank() + adds_axis, to = call.axis(axis, rank);
  if (!call.failed())
    call.out_as(0, adds_axis ? transpose(packed.stacked(), moving_axis(rank, 0, to)) : packed.joined(to), declared);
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
    outputs[i] = binding_of(call.graph, appended(*outputs[i].sequence, results[i].value), results[i].declared);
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
  for (const OnnxValue& output : body->outputs)
    outputs.push_back(binding_of(graph, {}, stated_type(output, call.declared(0))));

  const std::vector<Binding> lost(outputs.size(), {graph.absent()});
  if (const double count = length.scalar().value_or(kLongestList + 1); count <= kLongestList) {
    for (int64_t i = 0; i < static_cast<int64_t>(count) && all_valid(outputs); ++i) {
      outputs = map_once(call, *body, graph.scalar_int(i), outputs, false).value_or(LoopResults{lost}).carried;
    }
  } else {
    const auto pass = [&](Expr position, const std::vector<Binding>& carried, bool may_not_run) {
      return map_once(call, *body, position, carried, may_not_run);
    };
    outputs = add_loop(call, {length, graph.absent(), outputs, {}, pass}).carried;
  }
  for (int i = 0; i < call.output_count(); ++i) call.bind(i, outputs[i]);
}

void optional(Call& call) {
  Graph& graph = call.graph;
  const OnnxAttribute* attribute = call.attribute("type");
  Binding result = {graph.absent()};
  if (call.has(0)) {
    result = call.binding(0);
  } else {
    if (!attribute || !attribute->type) return void(call.require(false, "it needs an input or a type"));
    const Result<DataType> type = supported_type(attribute->type->element);
    if (!type) return graph.fail(type.status());
    const OnnxType::Kind kind = attribute->type->kind;
    if (kind == OnnxType::sequence || kind == OnnxType::optional_sequence) result = binding_of(graph, {}, *type);
    result.declared = *type;
  }
  result.is_present = graph.scalar_int(call.has(0), DataType::boolean);
  call.bind(0, std::move(result));
}

void optional_has_element(Call& call) {
  const Expr answer =
      call.has(0) ? presence_of(call.graph, call.binding(0)) : call.graph.scalar_int(0, DataType::boolean);
  call.out_as(0, answer, DataType::boolean);
}

void optional_get_element(Call& call) {
  constexpr std::string_view kProblem = "the optional is empty";
  Binding result = call.binding(0);
  const Expr is_present = presence_of(call.graph, result);
  result.is_present.reset();
  if (!result || is_present.scalar() == 0) return call.graph.fail(error(ErrorCode::invalid_input, "{}", kProblem));
  if (is_present.is_constant()) return call.bind(0, std::move(result));
  if (!result.sequence) return call.out_as(0, guarded(result.value, is_present, kProblem), result.declared);
  PackedSequence packed = result.sequence->pack(call.graph, compute_type(result.declared));
  packed.elements = guarded(packed.elements, is_present, kProblem);
  packed.table = guarded(packed.table, is_present, kProblem);
  give(call, {.packed = packed}, result.declared);
}

constexpr OperatorDef kOperators[] = {
    {"ConcatFromSequence", 11, concat_from_sequence},
    {"Optional", 15, optional},
    {"OptionalGetElement", 15, optional_get_element},
    {"OptionalHasElement", 15, optional_has_element},
    {"SequenceAt", 11, sequence_at},
    {"SequenceConstruct", 11, sequence_construct},
    {"SequenceEmpty", 11, sequence_empty},
    {"SequenceErase", 11, sequence_erase},
    {"SequenceInsert", 11, sequence_insert},
    {"SequenceLength", 11, sequence_length},
    {"SequenceMap", 17, sequence_map},
    {"SplitToSequence", 11, split_to_sequence,
     "keepdims also applies with a constant scalar split of 1, as PyTorch expects."},
};

}  // namespace

std::span<const OperatorDef> sequence_operators() { return kOperators; }

}  // namespace sennet::importer
