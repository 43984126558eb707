#include "legalize/float64.h"
#include "legalize/legalizer.h"
#include "legalize/variables.h"

// Operators that make a tensor without reading the elements of a large one.
namespace sennet::importer {
namespace {

void constant(Call& call) {
  for (const char* name : {"value", "sparse_value", "value_float", "value_floats", "value_int", "value_ints"}) {
    const OnnxAttribute* a = call.attribute(name);
    if (!a) continue;
    if (a->tensor) return call.bind(0, call.legalizer.constant(*a->tensor));
    const bool is_real = !a->floats.empty() || (a->ints.empty() && name == std::string_view("value_floats"));
    const Shape shape = a->is_list ? Shape{static_cast<int64_t>(is_real ? a->floats.size() : a->ints.size())} : Shape{};
    if (!call.require(shape.count() == static_cast<int64_t>(a->floats.size() + a->ints.size()),
                      "the attribute '{}' holds no numbers", name))
      return;
    const TensorView elements = is_real ? TensorView(a->floats.data(), shape) : TensorView(a->ints.data(), shape);
    return call.out(call.graph.constant(elements, elements.type));
  }
  call.refuse("it has no numeric value, and strings are not supported");
}

void constant_of_shape(Call& call) {
  const OnnxAttribute* given = call.attribute("value");
  if (!call.require(!given || given->tensor, "the attribute 'value' is not a tensor")) return;
  const Binding value = given ? call.legalizer.constant(*given->tensor) : Binding::of(call.graph.scalar(0));
  if (value.declared == DataType::float64)
    return out_exact(call, 0, expand(reshape(value.stored(), call.graph.ints({})), call.in(0)));
  call.out_as(0, expand(reshape(value.value, call.graph.ints({})), call.in(0)), value.declared);
}

void constant_fill(Call& call) {
  const DataType type = call.type("dtype", DataType::float32);
  const Expr value = call.graph.scalar(call.real("value", 0), compute_type(type));
  const Expr listed = call.graph.ints(call.ints("shape")), extra = call.graph.ints(call.ints("extra_shape"));
  const bool input_is_shape = call.flag("input_as_shape");
  const Expr shape = !call.has(0) ? listed : input_is_shape ? call.in(0) : shape_of(call.in(0));
  call.out_as(0, expand(value, list(call.graph, {shape, extra})), type);
}

Expr float64_range(Call& call) {
  const auto number = [&](int input) { return reshape(call.binding(input).stored(), call.graph.ints({})); };
  const Expr start = number(0), limit = number(1), step = number(2);
  const Expr steps = rounded_whole(Op::ceil, (limit - start) / step);
  // Times 0, an infinity gives NaN.
  const Expr is_finite = equal(steps * step * 0.0, like(step, 0));
  const Expr count = guarded(maximum(to_int64(steps), call.graph.scalar_int(0)), is_finite,
                             "the step is 0, or the start, the limit or the step is NaN or infinite");
  return start + cast(iota(count), DataType::float64) * step;
}

void range(Call& call) {
  call.attribute("stash_type");
  if (call.declared(0) == DataType::float64) return out_exact(call, 0, float64_range(call));
  std::vector<Expr> bounds;
  for (int i = 0; i < 3; ++i)
    bounds.push_back(call.in(i).type() == DataType::float32 ? call.in(i) : to_int64(call.in(i)));
  call.out_as(0, call.graph.add({LayerType::Range, bounds}), call.declared(0));
}

constexpr OperatorDef kOperators[] = {
    {"Constant", 1, constant},
    {"ConstantFill", 0, constant_fill},
    {"ConstantOfShape", 9, constant_of_shape},
    {"Range", 11, range},
    {"Shape", 1, [](Call& c) { c.out(shape_of(c.in(0), c.integer("start", 0), c.integer("end", kMaxRank))); }},
    {"Size", 1, [](Call& c) { c.out(reduce(ReduceParams::multiply, shape_of(c.in(0)), Axes{0}, false)); }},
};

}  // namespace

std::span<const OperatorDef> constant_operators() { return kOperators; }

}  // namespace sennet::importer
