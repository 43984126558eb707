#include "builder/seams.h"

#include "legalize/formulas/guard.h"
#include "legalize/legalizer.h"

// Exporters bake an input's declared sizes into reshapes and tables. So a value of other sizes is refused where it
// enters a part: further on it might fit by accident, and give wrong numbers.
namespace sennet::importer {
namespace {

std::optional<SettledSize> as_input_size(Dim size, int64_t wanted) {
  if (size.factor != 1 || formula_of(size).kind != Formula::input_size) return std::nullopt;
  const std::vector<Dim>& place = formula_of(size).parts;
  return SettledSize{
      .input = static_cast<int>(place[0].factor), .axis = static_cast<int>(place[1].factor), .size = wanted};
}

Expr with_declared_sizes(Call& call, Expr x, const std::vector<int64_t>& sizes, std::vector<SettledSize>& settled) {
  if (!call.require(sizes.size() <= kMaxRank, "the input has more than {} axes", kMaxRank)) return x;
  Shape declared;
  // Some exporters write 0 for a size that they do not know.
  for (const int64_t size : sizes) declared.push_back(size > 0 ? size : kDynamic);
  if (!x.has_rank()) x = with_rank(x, declared.rank());
  if (call.failed()) return x;

  bool fits = x.rank() == declared.rank();
  Expr holds = call.graph.absent();
  for (int axis = 0; fits && axis < declared.rank(); ++axis) {
    const Dim size = x.size(axis);
    // A freed batch has a proof of its own.
    if (declared[axis] == kDynamic || (declared[axis] == 1 && size == call.legalizer.freed_batch)) continue;
    if (size.known()) {
      fits = size == declared[axis];
      continue;
    }
    if (const std::optional<SettledSize> free = as_input_size(size, declared[axis])) settled.push_back(*free);
    const Expr is_equal = equal(size_of(x, axis), call.graph.scalar_int(declared[axis]));
    holds = holds ? holds & is_equal : is_equal;
  }
  call.require(fits, "found the shape {}, expected {}", x.shape(), declared);
  return fits && holds ? guarded(x, holds, format("what is connected to it must have the shape {}", declared)) : x;
}

void whole_number_like(Call& call, int64_t number) {
  const DataType type = call.declared(kFirstInput);
  if (is_float(type)) {
    call.out_as(call.graph.scalar(static_cast<double>(number)), type);
    return;
  }
  const int bits = type == DataType::boolean ? 1 : type_bits(type) - (is_signed_integer(type) ? 1 : 0);
  const int64_t most = bits >= 63 ? INT64_MAX : (int64_t{1} << bits) - 1;
  const int64_t least = is_signed_integer(type) ? -most - 1 : 0;
  if (call.require(in_range(number, least, most), "{} does not fit its type, {}; cast it first", number, type)) {
    call.out_as(call.graph.scalar_int(number), type);
  }
}

void real_number_like(Call& call, double number) {
  const DataType type = call.declared(kFirstInput);
  if (call.require(is_float(type), "a real number does not suit its type, {}; cast it first", type)) {
    call.out_as(call.graph.scalar(number), type);
  }
}

}  // namespace

std::function<void(Call&)> connection_to(OnnxType declared, std::shared_ptr<std::vector<SettledSize>> settled) {
  return [declared = std::move(declared), settled = std::move(settled)](Call& call) {
    Binding given = call.binding(kFirstInput);
    if (call.failed()) return;
    if (declared.kind == OnnxType::tensor) {
      const auto type = static_cast<DataType>(declared.element);
      const Expr x = call.in(kFirstInput);
      call.require(given.declared == type, "found {}, expected {}; cast it first", given.declared, type);
      const Expr checked =
          declared.has_shape && !call.failed() ? with_declared_sizes(call, x, declared.sizes, *settled) : x;
      // All else that is known of the value would lead around the check.
      if (checked != x) given = {checked, type};
    }
    call.bind(given);
  };
}

std::function<void(Call&)> plain_number(const TensorView& number) {
  if (number.type == DataType::int64) {
    return [whole = number.as<int64_t>().front()](Call& call) { whole_number_like(call, whole); };
  }
  return [real = number.as<double>().front()](Call& call) { real_number_like(call, real); };
}

}  // namespace sennet::importer
