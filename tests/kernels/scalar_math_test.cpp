#include "kernels/scalar_math.h"

#include <cmath>

#include "each_set.h"

// `evaluate` is measured through the map kernel.
namespace sennet::test {
namespace {

namespace scalar = kernels::scalar;

/// "Well beyond a float": a hundred thousand times finer than its last place.
constexpr double kBound = 0x1p-40;

double relative_error(double got, double exact) { return got == exact ? 0 : std::abs(got / exact - 1); }

TEST_CASE("scalar math: exp, log and pow agree with the C library") {
  double exp_error = 0;
  double log_error = 0;
  double pow_error = 0;
  const Floats xs = random_floats(20'000, 1);
  const Floats ys = random_floats(20'000, 2);
  for (size_t i = 0; i < xs.size(); ++i) {
    const double x = xs[i] * (i % 2 ? 690.0 : 2.0);
    const double positive = std::exp(x);
    const double base = std::exp(xs[i] * 8.0);
    const double power = i % 2 ? std::round(ys[i] * 80) : ys[i] * 10.0;
    exp_error = std::max(exp_error, relative_error(scalar::exp(x), std::exp(x)));
    log_error = std::max(log_error, relative_error(scalar::log(positive), std::log(positive)));
    pow_error = std::max(pow_error, relative_error(scalar::pow(base, power), std::pow(base, power)));
  }
  CHECK(exp_error < kBound);
  CHECK(log_error < kBound);
  CHECK(pow_error < kBound);
}

TEST_CASE("scalar math: whole powers are exact where a double holds them") {
  CHECK(scalar::pow(3, 33) == 5559060566555523.0);
  CHECK(scalar::pow(-2, 63) == -0x1p63);
  CHECK(scalar::pow(2, -10) == 1.0 / 1024);
  CHECK(scalar::pow(-1, 101) == -1);
}

TEST_CASE("scalar math: the sine and cosine of turns") {
  double error = 0;
  for (const double turns : random_floats(10'000, 1, -3, 3)) {
    const scalar::SineCosine got = scalar::sine_cosine_of_turns(turns);
    error = std::max(error, std::abs(got.sine - std::sin(2 * scalar::kPi * turns)));
    error = std::max(error, std::abs(got.cosine - std::cos(2 * scalar::kPi * turns)));
  }
  CHECK(error < kBound);

  constexpr double kSines[] = {0, 1, 0, -1};
  for (int quarters = -8; quarters <= 8; ++quarters) {
    CHECK(scalar::sine_cosine_of_turns(quarters / 4.0).sine == kSines[quarters & 3]);
    CHECK(scalar::sine_cosine_of_turns(quarters / 4.0).cosine == kSines[(quarters + 1) & 3]);
  }
}

}  // namespace
}  // namespace sennet::test
