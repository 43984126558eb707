#pragma once

// Sanitizers bring a malloc of their own, and much larger stack frames.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SENNET_SANITIZED 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define SENNET_SANITIZED 1
#endif
#endif

#ifndef SENNET_SANITIZED
#define SENNET_SANITIZED 0
#endif
