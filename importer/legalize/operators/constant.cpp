#include "layers/inputs.h"
#include "legalize/formulas/float64.h"
#include "legalize/formulas/guard.h"
#include "legalize/formulas/positions.h"
#include "legalize/legalizer.h"

// Operators that make a tensor without reading the elements of a large one. Most of their results are baked, or
// followed as symbols, and cost a run nothing.
namespace sennet::importer {
namespace {

/// From an attribute that holds a number or a list of them.
Expr listed_numbers(Call& call, const OnnxAttribute& attribute, std::string_view name) {
  const bool is_real = !attribute.floats.empty() || (attribute.ints.empty() && name == "value_floats");
  const int64_t count = is_real ? std::ssize(attribute.floats) : std::ssize(attribute.ints);
  const Shape shape = attribute.is_list ? Shape{count} : Shape{};
  const bool is_complete = shape.count() == std::ssize(attribute.floats) + std::ssize(attribute.ints);
  if (!call.require(is_complete, "the attribute '{}' holds no numbers", name)) return call.graph.absent();
  const TensorView elements =
      is_real ? TensorView(attribute.floats.data(), shape) : TensorView(attribute.ints.data(), shape);
  return call.graph.constant(elements, elements.type);
}

void constant(Call& call) {
  for (const char* name : {"value", "sparse_value", "value_float", "value_floats", "value_int", "value_ints"}) {
    const OnnxAttribute* attribute = call.attribute(name);
    if (!attribute) continue;
    if (attribute->tensor) {
      call.bind(call.legalizer.constant(*attribute->tensor));
    } else {
      call.out(listed_numbers(call, *attribute, name));
    }
    return;
  }
  call.refuse("it has no numeric value, and strings are not supported");
}

void constant_of_shape(Call& call) {
  const OnnxAttribute* given = call.attribute("value");
  if (!call.require(!given || given->tensor, "the attribute 'value' is not a tensor")) return;
  const Binding value = given ? call.legalizer.constant(*given->tensor) : Binding::of(call.graph.scalar(0));
  if (value.declared == DataType::float64) {
    out_exact(call, expand(reshape(value.stored(), call.graph.ints({})), call.in(kFirstInput)));
    return;
  }
  call.out_as(expand(reshape(value.value, call.graph.ints({})), call.in(kFirstInput)), value.declared);
}

void constant_fill(Call& call) {
  const DataType type = call.type("dtype", DataType::float32);
  const Expr value = call.graph.scalar(call.real("value", 0), compute_type(type));
  const Expr listed = call.graph.ints(call.ints("shape"));
  const Expr extra = call.graph.ints(call.ints("extra_shape"));
  const bool input_is_shape = call.flag("input_as_shape");
  Expr shape = listed;
  if (call.has(kFirstInput)) shape = input_is_shape ? call.in(kFirstInput) : shape_of(call.in(kFirstInput));
  call.out_as(expand(value, list(call.graph, {shape, extra})), type);
}

/// The Range layer has no float64, so this counts the steps and scales them.
Expr float64_range(Call& call) {
  const auto number = [&](int input) { return reshape(call.binding(input).stored(), call.graph.ints({})); };
  const Expr start = number(RangeInput::kStart);
  const Expr limit = number(RangeInput::kLimit);
  const Expr step = number(RangeInput::kStep);
  const Expr steps = rounded_whole(Op::ceil, (limit - start) / step);
  // Times 0, an infinity gives NaN.
  const Expr is_finite = equal(steps * step * 0.0, like(step, 0));
  const Expr count = guarded(maximum(to_int64(steps), call.graph.scalar_int(0)), is_finite,
                             "the step is 0, or the start, the limit or the step is NaN or infinite");
  return start + cast(iota(count), DataType::float64) * step;
}

void range(Call& call) {
  call.attribute("stash_type");
  if (call.declared(RangeInput::kStart) == DataType::float64) {
    out_exact(call, float64_range(call));
    return;
  }
  std::vector<Expr> bounds;
  for (const int input : {RangeInput::kStart, RangeInput::kLimit, RangeInput::kStep}) {
    const Expr bound = call.in(input);
    bounds.push_back(bound.type() == DataType::float32 ? bound : to_int64(bound));
  }
  call.out_as(call.graph.add({LayerType::Range, bounds}), call.declared(RangeInput::kStart));
}

void input_shape(Call& call) {
  call.out(shape_of(call.in(kFirstInput), call.integer("start", 0), call.integer("end", kMaxRank)));
}

void element_count(Call& call) { call.out(product_of(shape_of(call.in(kFirstInput)))); }

constexpr OperatorDef kOperators[] = {
    {"Constant", 1, constant},
    // An experimental operator of the first opsets.
    {"ConstantFill", 0, constant_fill},
    {"ConstantOfShape", 9, constant_of_shape},
    {"Range", 11, range},
    {"Shape", 1, input_shape},
    {"Size", 1, element_count},
};

}  // namespace

std::span<const OperatorDef> constant_operators() { return kOperators; }

}  // namespace sennet::importer
