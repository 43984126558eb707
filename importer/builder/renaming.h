#pragma once

#include <unordered_map>
#include <unordered_set>

#include "builder/composition.h"

namespace sennet::importer {

/// Gives each value of a Composition, and of the subgraphs in it, a name that no other has. The first to ask for a name
/// gets it, so the order of the calls decides which keep theirs.
class Renaming {
 public:
  Renaming(const Composition& composition, Session& session)
      : composition_(composition), session_(session), names_(composition.parts().size() + 1) {}

  /// Keeps a name from all others. With `owner`, it becomes that value's.
  void reserve(const std::string& name, BuilderId owner = kNoId);
  std::string name_of(BuilderId value);
  /// `part` is kNoId for the builder's own graph. An empty name stays empty.
  std::string name_of(BuilderId part, const std::string& name);

  /// A copy with the new names. Nodes get `source` unless they have one, and call only the functions of their own part.
  /// It is cut short if the import stops.
  OnnxGraph renamed(BuilderId part, const OnnxGraph& graph, const std::shared_ptr<const NodeSource>& source);
  /// A function has names of its own, so only what it is called and what it calls change.
  OnnxFunction renamed(BuilderId part, const OnnxFunction& function);

 private:
  /// `wish`, or that with the first number that is free.
  std::string take(const std::string& wish);
  OnnxGraph copied(BuilderId part, const OnnxGraph& graph, const std::shared_ptr<const NodeSource>& source,
                   const std::function<std::string(const std::string&)>& new_name);

  const Composition& composition_;
  Session& session_;
  std::unordered_set<std::string> taken_;
  /// For each name that was wished for twice, the last number that it got.
  std::unordered_map<std::string, int64_t> last_numbers_;
  /// For each part, from its names to the new ones.
  std::vector<std::unordered_map<std::string, std::string>> names_;
};

}  // namespace sennet::importer
