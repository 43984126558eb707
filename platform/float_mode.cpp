#include "platform/float_mode.h"

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#elif defined(_M_ARM64) && !defined(__clang__)
#include <intrin.h>
#endif

namespace sennet::platform {
namespace {

#if defined(__x86_64__) || defined(_M_X64)
constexpr uint64_t kOurMode = 0x9fc0;  // MXCSR: flush to zero, denormals are zero, all exceptions masked.
uint64_t read_mode() { return _mm_getcsr(); }
void write_mode(uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(_M_ARM64) && !defined(__clang__)
// MSVC has no inline assembly here. clang-cl lacks the names of these registers, and takes the next branch.
constexpr uint64_t kOurMode = 1 << 24;
uint64_t read_mode() { return static_cast<uint64_t>(_ReadStatusReg(ARM64_FPSR) << 32 | _ReadStatusReg(ARM64_FPCR)); }
void write_mode(uint64_t mode) {
  _WriteStatusReg(ARM64_FPCR, mode & UINT32_MAX);
  _WriteStatusReg(ARM64_FPSR, mode >> 32);
}
#elif defined(__aarch64__)
constexpr uint64_t kOurMode = 1 << 24;  // FPCR: flush to zero. The high half is FPSR, the flags that were raised.
uint64_t read_mode() {
  uint64_t control = 0, flags = 0;
  __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(flags));
  return flags << 32 | control;
}
void write_mode(uint64_t mode) {
  __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(mode & UINT32_MAX), "r"(mode >> 32) : "memory");
}
#else
// WebAssembly has a single mode.
constexpr uint64_t kOurMode = 0;
uint64_t read_mode() { return 0; }
void write_mode(uint64_t) {}
#endif

}  // namespace

ScopedFloatMode::ScopedFloatMode() : host_mode_(read_mode()) { write_mode(kOurMode); }
ScopedFloatMode::~ScopedFloatMode() { write_mode(host_mode_); }

}  // namespace sennet::platform
