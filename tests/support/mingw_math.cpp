#include <windows.h>

// MinGW's own fmaf rounds twice, and its sin and cos are wrong for large angles. The tests take them as references, so
// these stand in for them with those of Windows' C library.
namespace {

template <class Function>
Function* from_windows(const char* name) {
  return reinterpret_cast<Function*>(reinterpret_cast<void*>(GetProcAddress(LoadLibraryA("ucrtbase.dll"), name)));
}

}  // namespace

extern "C" {

double sin(double x) {
  static auto* const function = from_windows<double(double)>("sin");
  return function(x);
}

double cos(double x) {
  static auto* const function = from_windows<double(double)>("cos");
  return function(x);
}

float fmaf(float a, float b, float c) {
  static auto* const function = from_windows<float(float, float, float)>("fmaf");
  return function(a, b, c);
}
}
