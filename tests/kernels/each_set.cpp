#include "each_set.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <sstream>

#include "core/kernel_choice.h"
#include "platform/float_mode.h"

#ifdef SENNET_EMULATES_AVX512
namespace sennet::kernels::avx512_emulated {
extern const Kernels kKernels;
}
#endif

namespace sennet::test {
namespace {

std::string describe(size_t index, double got, double expected) {
  std::ostringstream text;
  text.precision(9);
  text << "element " << index << " is " << got << ", expected " << expected;
  return text.str();
}

std::string excess_error(const Floats& got, const std::vector<Exact>& expected) {
  if (got.size() != expected.size()) return "the sizes differ";
  for (size_t i = 0; i < got.size(); ++i) {
    const auto [value, error] = expected[i];
    const bool matches =
        std::isfinite(value) ? std::abs(got[i] - value) <= error : same_float(got[i], static_cast<float>(value));
    if (!matches) return describe(i, got[i], value);
  }
  return {};
}

}  // namespace

const std::vector<NamedKernels>& kernel_sets() {
  static const std::vector<NamedKernels> sets = [] {
    std::vector<NamedKernels> found;
    for (const Isa isa : {Isa::sse4_2, Isa::avx2, Isa::avx512, Isa::neon, Isa::wasm, Isa::neon_unfused}) {
      const runtime::KernelChoice choice = runtime::choose_kernels(isa);
      if (choice.kernels) found.push_back({isa_name(isa), choice.kernels, choice.extension});
    }
#ifdef SENNET_EMULATES_AVX512
    if (isa_available(Isa::avx2)) found.push_back({"avx512 (emulated)", &kernels::avx512_emulated::kKernels});
#endif
    return found;
  }();
  return sets;
}

bool Buffers::margins_untouched() const { return std::ranges::all_of(buffers_, &GuardedMemory::margins_untouched); }

bool Buffers::release_all() {
  const bool untouched = margins_untouched();
  buffers_.clear();
  return untouched;
}

void Sum::add(double term) {
  total_ += term;
  size_ += std::abs(term);
  ++terms_;
}

Exact Sum::result() const { return {total_, terms_ * 0x1p-24 * size_}; }

Exact Sum::clamped(const kernels::Finish& finish) const {
  return {finish.clamps ? std::clamp<double>(total_, finish.low, finish.high) : total_, result().error};
}

bool same_float(float a, float b) {
  return std::bit_cast<uint32_t>(a) == std::bit_cast<uint32_t>(b) || (std::isnan(a) && std::isnan(b));
}

std::string bit_difference(std::span<const float> a, std::span<const float> b) {
  if (a.size() != b.size()) return "the sizes differ";
  if (a.empty() || std::memcmp(a.data(), b.data(), a.size_bytes()) == 0) return {};
  for (size_t i = 0; i < a.size(); ++i) {
    if (!same_float(a[i], b[i])) return describe(i, a[i], b[i]);
  }
  return {};
}

std::vector<FamilyResult> call_each_set(const KernelCall& call) {
  std::vector<FamilyResult> families;
  for (const NamedKernels& set : kernel_sets()) {
    INFO("set ", set.name);
    for (const Guard guard : {Guard::after, Guard::before}) {
      Buffers buffers(guard);
      const std::span<const float> result = [&] {
        const platform::ScopedFloatMode float_mode;
        return call(*set.table, buffers);
      }();
      REQUIRE(buffers.margins_untouched());
      const bool fused = set.table->fuses_multiply_add;
      const auto family = std::ranges::find(families, fused, &FamilyResult::fused);
      if (family == families.end()) {
        families.push_back({fused, {result.begin(), result.end()}});
      } else {
        REQUIRE(bit_difference(result, family->values) == "");
      }
    }
  }
  REQUIRE(!families.empty());
  return families;
}

void check_each_set(const std::vector<Exact>& expected, const KernelCall& call) {
  for (const FamilyResult& family : call_each_set(call)) {
    CAPTURE(family.fused);
    REQUIRE(excess_error(family.values, expected) == "");
  }
}

}  // namespace sennet::test
