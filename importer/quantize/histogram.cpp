#include "quantize/histogram.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "platform/assert.h"

namespace sennet::importer {
namespace {

constexpr int kBitsBelowBin = 32 - Histogram::kBinBits;
/// The bins of positive values come first, and those of negative ones start here.
constexpr size_t kBinsOfSign = Histogram::kBins / 2;
constexpr size_t kBinsOfOctave = kBinsOfSign / 256;
/// Of one sign. The octave below these holds zeros and denormals, and the one above infinities and NaNs.
constexpr size_t kFirstNormalBin = kBinsOfOctave;
constexpr size_t kEndOfFiniteBins = kBinsOfSign - kBinsOfOctave;

/// Beyond these magnitudes, products of scales would leave float32.
constexpr float kSmallestExtreme = 1e-15f;
constexpr float kLargestExtreme = 1e15f;

/// An end of the range is tried at this many edges below the largest value: down to 1/256 of it.
constexpr size_t kCandidateBins = 8 * kBinsOfOctave;

/// How much more a cut counts than rounding of the same size. Classifiers do best with 1, and the largest error of a
/// network that makes images falls up to 16.
constexpr double kWeightOfCuts = 2;

/// Other inputs will pass the samples' extreme, so a range that cuts nothing off reaches this many times as far. Not
/// where several values have just that extreme, which is then a bound, as that of a Clip or of pixels.
constexpr float kHeadroom = 1.125f;

float edge_of(size_t bin) { return std::bit_cast<float>(static_cast<uint32_t>(bin << kBitsBelowBin)); }

/// Away from 0, to 8 significant bits. That keeps 1, 6 and 255, and hides the last bits, in which CPUs may differ.
float coarse(float extreme) {
  constexpr uint32_t kDroppedBits = 0xffff;
  return std::bit_cast<float>((std::bit_cast<uint32_t>(extreme) + kDroppedBits) & ~kDroppedBits);
}

/// The values of one sign, and where the range ends among them.
class Side {
 public:
  /// `counts` and `response` are those of this sign's bins.
  Side(std::span<const uint64_t> counts, std::span<const float> response, const Extreme& extreme)
      : response_(response), extreme_(coarse(extreme.magnitude * (extreme.count > 1 ? 1 : kHeadroom))) {
    for (size_t bin = kFirstNormalBin; bin < kEndOfFiniteBins; ++bin) {
      if (counts[bin] == 0) continue;
      const double width = edge_of(bin + 1) - edge_of(bin);
      const double rise = double{response[bin + 1]} - response[bin];
      filled_.push_back({.bin = bin,
                         .count = static_cast<double>(counts[bin]),
                         .middle = edge_of(bin) + width / 2,
                         .response = response[bin] + rise / 2,
                         .slope = rise / width});
    }
    if (!filled_.empty()) end_ = filled_.back().bin + 1;
  }

  /// The magnitude at which the range ends.
  float reach() const {
    if (filled_.empty()) return 0;
    return end_ > filled_.back().bin ? extreme_ : edge_of(end_);
  }

  /// Moves the end to where the error of both sides is least.
  void improve(const Side& other) {
    if (filled_.empty()) return;
    const size_t widest = filled_.back().bin + 1;
    size_t best = widest;
    double least_error = HUGE_VAL;
    for (end_ = widest; end_ > kFirstNormalBin && end_ + kCandidateBins > widest; --end_) {
      const double step = (double{reach()} + other.reach()) / UINT8_MAX;
      const double total = error(step) + other.error(step);
      if (total < least_error) {
        least_error = total;
        best = end_;
      }
    }
    end_ = best;
  }

 private:
  struct Filled {
    size_t bin;
    double count;
    double middle;
    double response;
    double slope;
  };

  double error(double step) const {
    // The mean square of an error that is spread evenly over a step. A value that rounds to 0 loses only itself.
    const double rounding = step * step / 12;
    double sum = 0;
    for (const Filled& values : filled_) {
      if (values.bin < end_) {
        sum += values.count * values.slope * values.slope * std::min(rounding, values.middle * values.middle);
      } else {
        const double cut = values.response - response_[end_];
        sum += values.count * kWeightOfCuts * cut * cut;
      }
    }
    return sum;
  }

  std::span<const float> response_;
  float extreme_;
  std::vector<Filled> filled_;
  /// The first bin that is cut off.
  size_t end_ = 0;
};

}  // namespace

void Extreme::add(const Extreme& other) {
  if (other.magnitude == magnitude) count += other.count;
  if (other.magnitude > magnitude) *this = other;
}

void Histogram::add(std::span<const float> values) {
  uint64_t* counts = counts_.data();
  const float* end = values.data() + values.size();
  for (const float* value = values.data(); value != end; ++value) {
    uint32_t bits = 0;
    std::memcpy(&bits, value, sizeof bits);
    ++counts[bits >> kBitsBelowBin];
    // Zeros are too common to stop for.
    if (*value >= above_.magnitude && *value != 0) above_.add({.magnitude = *value, .count = 1});
    if (-*value >= below_.magnitude && *value != 0) below_.add({.magnitude = -*value, .count = 1});
  }
}

void Histogram::add(const Histogram& other) {
  for (size_t bin = 0; bin < kBins; ++bin) counts_[bin] += other.counts_[bin];
  below_.add(other.below_);
  above_.add(other.above_);
}

float Histogram::extreme() const { return coarse(std::max(below_.magnitude, above_.magnitude)); }

const char* Histogram::obstacle() const {
  bool is_reached = false;
  for (size_t bin = 0; bin < kBins; ++bin) {
    if (counts_[bin] == 0) continue;
    if (bin % kBinsOfSign >= kEndOfFiniteBins) return "give it an infinity or a NaN";
    is_reached = true;
  }
  if (!is_reached) return "never reach it";
  if (extreme() < kSmallestExtreme) return "give it only zeros";
  return extreme() > kLargestExtreme ? "give it huge values" : nullptr;
}

RealRange Histogram::best_range(std::span<const float> response) const {
  SENNET_ASSERT(response.size() == kBins && !obstacle());
  const std::span<const uint64_t> counts = counts_;
  Side above(counts.first(kBinsOfSign), response.first(kBinsOfSign), above_);
  Side below(counts.last(kBinsOfSign), response.last(kBinsOfSign), below_);
  // Each end changes the step, and so the best place of the other.
  for (int round = 0; round < 2; ++round) {
    below.improve(above);
    above.improve(below);
  }
  return {.low = -below.reach(), .high = above.reach()};
}

std::vector<float> Histogram::edges() {
  std::vector<float> list(kBins);
  for (size_t bin = 0; bin < kBins; ++bin) list[bin] = edge_of(bin);
  return list;
}

}  // namespace sennet::importer
