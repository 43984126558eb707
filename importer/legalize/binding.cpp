#include "legalize/binding.h"

#include "legalize/formulas/float64.h"
#include "legalize/shared.h"

namespace sennet::importer {

DataType compute_type(DataType declared) {
  if (is_4_bit(declared)) return declared == DataType::int4 ? DataType::int8 : DataType::uint8;
  return is_float(declared) ? DataType::float32 : declared;
}

Binding Binding::of(Expr stored) {
  const DataType type = stored.type();
  if (type == DataType::float64) {
    stored.graph().session.warn(
        "float64 values lose precision: all but plain arithmetic, rounding and comparing is computed in float32");
  }
  Binding binding = {.value = cast(stored, compute_type(type)), .declared = type};
  if (compute_type(type) != type) binding.twin = stored;
  return binding;
}

Expr Binding::stored() const { return twin && twin->type() == declared ? *twin : cast(value, declared); }

Binding converted(const Binding& from, DataType type) {
  if (from.declared == type) return from;
  if (type == DataType::float32 && from.twin && from.twin->type() == type) return {*from.twin, type};
  const Expr source = from.declared == DataType::float64 ? from.stored() : from.value;
  // ONNX rounds on the way to 4 bits, though it truncates on the way to wider integers.
  const bool rounds = is_float(from.declared) && is_4_bit(type);
  return Binding::of(cast(rounds ? rounded_whole(Op::round, source) : source, type));
}

}  // namespace sennet::importer
