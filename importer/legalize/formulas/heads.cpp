#include "legalize/formulas/heads.h"

namespace sennet::importer {

int64_t head_count(Call& call, std::string_view attribute) {
  const int64_t heads = call.integer(attribute);
  return call.require(in_range(heads, 1, kMaxSize), "{} is {}", attribute, heads) ? heads : 1;
}

std::optional<double> nonzero_scale(Call& call) {
  const double scale = call.real("scale", 0);
  return scale == 0 ? std::nullopt : std::optional(scale);
}

void refuse_input(Call& call, int input, std::string_view name) {
  if (call.has(input)) call.refuse("the input {} is not supported", name);
}

void refuse_nonzero(Call& call, std::string_view attribute) {
  const int64_t value = call.integer(attribute, 0);
  if (value != 0) call.refuse("{} is {}, and only 0 is supported", attribute, value);
}

Expr rotated_width(Call& call, Expr x, int64_t given) {
  const Dim depth = x.size(-1);
  const Dim width = given == 0 ? depth : given;
  const bool fits = width.factor % 2 == 0 && in_range(width.factor, 0, kMaxSize) && !depth.known_below(width.factor);
  call.require(!width.known() || fits, "cannot rotate {} of a head's {} elements in pairs", width, depth);
  return given == 0 ? size_of(x, -1) : call.graph.scalar_int(given);
}

Expr rotated_heads(Expr x, int head_axis, Expr width, const Angles& angles, bool interleaved) {
  // The Reshape refuses a table of another width, which would broadcast if it were 1.
  const auto lined_up = [&](Expr table) {
    const Expr rows = with_rank(table, 3);
    return unsqueeze(reshape(rows, {shape_of(rows, 0, 2), width / 2}), {head_axis});
  };
  const Expr cosines = lined_up(angles.cosines);
  return rotated_pairs(x, width, cosines, lined_up(angles.sines), interleaved);
}

}  // namespace sennet::importer
