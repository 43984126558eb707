#pragma once

#include <cstddef>
#include <span>

// Paths are UTF-8. A function that can fail returns null, or the reason in words.
namespace sennet::platform {

#ifdef _WIN32
inline constexpr const char* kPathSeparators = "/\\";
#else
inline constexpr const char* kPathSeparators = "/";
#endif

inline constexpr const char* kLeadsOutOfFolder = "it leads out of the model's folder";

/// Maps a regular file read-only. An empty file gives an empty span.
const char* map_file(const char* path, std::span<const std::byte>* contents);
/// As map_file for `folder/relative`, but refuses a file that links lead out of `folder`, with kLeadsOutOfFolder.
const char* map_file_within(const char* folder, const char* relative, std::span<const std::byte>* contents);
void unmap_file(std::span<const std::byte> contents);
/// Says that this part of a mapped file will not be read again soon, so that it stops counting as resident.
void evict_mapped(std::span<const std::byte> part);

/// Writers take the lowest free N for `path.N.tmp`. Below this one, a gap does not end the search for abandoned files.
inline constexpr int kUsualTemporaries = 16;

/// Writes beside `path`, then renames, so that a failure leaves an existing file as it was. Several processes may do
/// so at once. If one is killed and leaves its `path.N.tmp`, the next call for that path removes it. Whoever has
/// mapped the old file keeps its bytes.
const char* replace_file(const char* path, std::span<const std::byte> contents);

}  // namespace sennet::platform
