#include "legalize/formulas/sliding.h"

#include "legalize/formulas/positions.h"

namespace sennet::importer {

Sliding Sliding::read(Call& call, Expr taps, int rank) {
  const Expr pads = read_list(call, "pads", 2 * rank, 0);
  return {
      .taps = taps,
      .strides = read_list(call, "strides", rank, 1),
      .dilations = read_list(call, "dilations", rank, 1),
      .before = slice(pads, 0, 0, rank),
      .after = slice(pads, 0, rank, kToTheEnd),
  };
}

Expr Sliding::stops(Expr sizes) const {
  const Expr reach = (taps - 1) * dilations + 1;
  return (sizes + (before + after - reach + strides)) / strides;
}

Expr read_list(Call& call, std::string_view name, int count, int64_t least) {
  const std::vector<int64_t> entries = call.ints(name, std::vector<int64_t>(count, least));
  const auto fits = [&](int64_t entry) { return in_range(entry, least, kMaxSize); };
  call.require(std::ssize(entries) == count && std::all_of(entries.begin(), entries.end(), fits),
               "{} must hold {} numbers of at least {}", name, count, least);
  return call.graph.ints(entries);
}

Expr lattice(Expr counts, Expr distances) {
  const Expr points = coordinates_of(iota(product_of(counts)), counts);
  return points * unsqueeze(distances, {1});
}

}  // namespace sennet::importer
