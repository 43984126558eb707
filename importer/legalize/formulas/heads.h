#pragma once

#include "graph/build_attention.h"
#include "legalize/call.h"

// What the attention operators of ONNX and of ONNX Runtime read alike.
namespace sennet::importer {

/// An attribute that counts heads.
int64_t head_count(Call& call, std::string_view attribute);

/// ONNX Runtime's `scale`, where 0 stands for the default.
std::optional<double> nonzero_scale(Call& call);

/// Refuses an input or an attribute, by the name in the operator's schema, if the node uses it.
void refuse_input(Call& call, int input, std::string_view name);
void refuse_nonzero(Call& call, std::string_view attribute);

/// The elements of a head that are rotated: `given`, or all for 0. `x` has the depth last.
Expr rotated_width(Call& call, Expr x, int64_t given);

/// Cosines and sines as [batch, tokens, pairs], either of the first two of which may be 1.
struct Angles {
  Expr cosines;
  Expr sines;
};
/// Rotates `x`, which has its heads on `head_axis` (1 or 2) and its tokens on the other.
Expr rotated_heads(Expr x, int head_axis, Expr width, const Angles& angles, bool interleaved);

}  // namespace sennet::importer
