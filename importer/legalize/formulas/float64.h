#pragma once

#include "legalize/call.h"

// A float64 often decides a count or an index, which float32's rounding would move by a whole step. So operators that
// move, compare or round elements, or do plain arithmetic, keep what is still in float64 there.
namespace sennet::importer {

/// The input in float64, if it and all `others` that the node has still are. Else as Call::in gives it.
Expr exact_input(Call& call, int input, std::initializer_list<int> others = {});
/// All inputs: in float64 if every one still is.
std::vector<Expr> exact_inputs(Call& call);
/// Like Call::out, but `value` may be in float64.
void out_exact(Call& call, int output, Expr value);
inline void out_exact(Call& call, Expr value) { out_exact(call, kFirstOutput, value); }

/// Op::floor, Op::ceil or Op::round, of float32 or float64.
Expr rounded_whole(Op op, Expr x);

}  // namespace sennet::importer
