#pragma once

#include "legalize/call.h"

// Sliding windows as formulas over lists of sizes, for the operators that have no layer with a window of its own. The
// lists are baked where import knows the shapes.
namespace sennet::importer {

/// How a window slides over an image. Each member is a list with an entry for each spatial axis.
struct Sliding {
  Expr taps;
  Expr strides;
  Expr dilations;
  /// The padding.
  Expr before;
  Expr after;

  /// Consumes pads, strides and dilations. `rank` counts the spatial axes.
  static Sliding read(Call& call, Expr taps, int rank);
  /// At how many places it stops in an image of these sizes.
  Expr stops(Expr sizes) const;
};

/// An attribute of `count` numbers that are at least `least`, which is also their default.
Expr read_list(Call& call, std::string_view name, int count, int64_t least);

/// [axes, count]: the coordinates of all the points of a lattice, with these distances between neighbours.
Expr lattice(Expr counts, Expr distances);

}  // namespace sennet::importer
