#pragma once

#include "plan/arrangement.h"

// Checks the addresses and pitches that a run will use, whichever step chose them. With assertions on, every plan is
// checked when it is made. Nothing here allocates.
namespace sennet::runtime {

/// Says what is wrong with a plan or a stage that has just been made, or returns null if all of this holds:
///
/// - Every value, with its offset and pitch, lies inside its root.
/// - Every root and all scratch lie inside the arena, apart from the scratch of the threads.
/// - A root has its memory whenever a layer or the caller uses one of its aliases.
/// - Roots and scratch that are live at the same time do not overlap, so values do only as aliases of one root.
/// - In a chain, the strips of each layer cover its rows once, stay inside their roots and windows, and find there the
///   rows that they read.
const char* find_plan_fault(const Arrangement& plan);

/// The last of those points.
const char* find_band_fault(const Arrangement& plan);

}  // namespace sennet::runtime
