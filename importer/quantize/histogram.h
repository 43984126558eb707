#pragma once

#include <cstdint>
#include <span>
#include <vector>

// What calibration keeps of a tensor's values, and the range of 8-bit levels that suits them. A value's bin is the top
// of its bits, so bins need no range in advance, and the order of the samples cannot change a count.
namespace sennet::importer {

/// What the levels 0 to 255 stand for. It includes 0.
struct RealRange {
  float low = 0;
  float high = 0;

  float step() const { return (high - low) / UINT8_MAX; }
};

/// The largest magnitude among the values of one sign.
struct Extreme {
  float magnitude = 0;
  /// Of the values that have it.
  uint64_t count = 0;

  void add(const Extreme& other);
};

class Histogram {
 public:
  /// A bin for each sign, exponent and first 4 bits of the mantissa. So a bin is 3% to 6% wide.
  static constexpr int kBinBits = 13;
  static constexpr size_t kBins = size_t{1} << kBinBits;

  void add(std::span<const float> values);
  void add(const Histogram& other);

  /// The largest magnitude, rounded up a little.
  float extreme() const;
  /// Why these values give no range, as words that follow "the samples". Null if they give one.
  const char* obstacle() const;

  /// The range with the least squared error: a narrower one has finer steps, and cuts off more. `response` is what the
  /// tensor's reader makes of each of edges(), so the error is judged behind that reader.
  RealRange best_range(std::span<const float> response) const;

  /// For each bin, its value that lies nearest to 0.
  static std::vector<float> edges();

 private:
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(kBins);
  Extreme below_;
  Extreme above_;
};

}  // namespace sennet::importer
