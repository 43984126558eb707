#include "platform/clock.h"
#include "platform/file.h"
#include "platform/heap.h"
#include "platform/thread.h"

// For a platform of which Sennet knows nothing. The host gives it memory, jobs and a clock through the API.
namespace sennet::platform {
namespace {

constexpr const char* kNoFiles = "this build has no files; pass the bytes instead";

}  // namespace

int64_t now_nanoseconds() { return 0; }
bool has_clock() { return false; }

void* heap_allocate(size_t) { return nullptr; }
void heap_free(void*, size_t) {}
void heap_prefer_small_pages(void*, size_t) {}
void heap_release_pages(void*, size_t) {}
bool has_heap() { return false; }

const char* map_file(const char*, std::span<const std::byte>*) { return kNoFiles; }
const char* map_file_within(const char*, const char*, std::span<const std::byte>*) { return kNoFiles; }
void unmap_file(std::span<const std::byte>) {}
void evict_mapped(std::span<const std::byte>) {}
const char* replace_file(const char*, std::span<const std::byte>) { return kNoFiles; }

SleepingThreads::SleepingThreads() : storage_(), state_() {}
SleepingThreads::~SleepingThreads() = default;
bool SleepingThreads::start(int count) { return count == 0; }
void SleepingThreads::request(Job, void*) {}
void yield_thread() {}

}  // namespace sennet::platform
