#include <cstring>

#include "asset/format.h"
#include "fuzz/mutate.h"

namespace sennet::fuzz {
namespace {

using namespace runtime;

class AssetEditor {
 public:
  AssetEditor(Bytes& asset, Choices& choices) : asset_(asset), choices_(choices) {
    std::memcpy(&header_, asset.data(), sizeof header_);
  }

  template <class Record>
  int64_t count(Table table) const {
    const Header::Section& s = header_.tables[table];
    return s.offset <= asset_.size() && s.bytes <= asset_.size() - s.offset ? s.bytes / sizeof(Record) : 0;
  }

  /// Calls edit(record, another record), if the table has any.
  template <class Record, class Edit>
  void change(Table table, Edit edit) {
    if (count<Record>(table) == 0) return;
    Record records[2];
    char* place = nullptr;
    for (Record& record : records) {
      place = asset_.data() + header_.tables[table].offset + sizeof record * choices_.below(count<Record>(table));
      std::memcpy(&record, place, sizeof record);
    }
    edit(records[1], records[0]);
    std::memcpy(place, &records[1], sizeof(Record));
  }

  template <class Word>
  void change_word(Table table) {
    change<Word>(table, [&](Word& word, Word) { word = static_cast<Word>(choices_.wild_integer(word)); });
  }

  /// Gives a constant or a port one size of 0 and one that is huge.
  template <class Record>
  void hollow_out(Table table) {
    change<Record>(table, [&](const Record& record, const Record&) {
      for (const int64_t size : {choices_.huge_size(), int64_t{0}}) {
        const int64_t at = int64_t{record.shape.first} + choices_.below(record.shape.count % (kMaxRank + 1));
        if (at < count<int64_t>(kNumbers))
          std::memcpy(asset_.data() + header_.tables[kNumbers].offset + at * sizeof size, &size, sizeof size);
      }
    });
  }

 private:
  Bytes& asset_;
  Choices& choices_;
  Header header_;
};

void change_layer(LayerRecord& layer, const LayerRecord& other, Choices& choices) {
  switch (choices.below(8)) {
    case 0: layer.type = other.type; break;
    case 1: layer.type = static_cast<uint16_t>(choices.below(static_cast<int>(LayerType::count))); break;
    case 2: layer.params = other.params; break;
    case 3: layer.program = other.program; break;
    case 4: layer.outputs = other.outputs; break;
    case 5: layer.inputs.count += choices.below(3) - 1; break;
    case 6: layer.outputs.count += choices.below(3) - 1; break;
    default: layer.params.count += choices.below(8); break;
  }
}

void change_value(ValueRecord& value, const ValueRecord& other, Choices& choices) {
  switch (choices.below(5)) {
    case 0: value.kind = other.kind; break;
    case 1: value.type = static_cast<uint16_t>(choices.below(23)); break;
    case 2: value.shape = other.shape; break;
    case 3: value.shape.count += choices.below(3) - 1; break;
    default: value.offset = other.offset; break;
  }
}

}  // namespace

void mutate_asset(Bytes& asset, Choices& choices) {
  if (asset.size() < sizeof(Header)) return;
  AssetEditor editor(asset, choices);
  const int kind = choices.below(22);
  if (kind < 7) return editor.change_word<int64_t>(kNumbers);
  if (kind < 9) return editor.change_word<int64_t>(kWeights);
  if (kind < 11) {
    const Table table = kind == 9 ? kWeights : kInstructions;
    return editor.change<float>(table, [&](float& number, float) { number = choices.wild_float(); });
  }
  if (kind < 14) {
    return editor.change<ValueId>(
        kIds, [&](ValueId& id, ValueId) { id = choices.below(editor.count<ValueRecord>(kValueRecords)); });
  }
  if (kind < 16)
    return editor.change<LayerRecord>(kLayers, [&](auto& a, const auto& b) { change_layer(a, b, choices); });
  if (kind == 16)
    return editor.change<ValueRecord>(kValueRecords, [&](auto& a, const auto& b) { change_value(a, b, choices); });
  if (kind == 17) return editor.change_word<uint8_t>(kInstructions);
  if (kind == 18) return editor.hollow_out<ValueRecord>(kValueRecords);
  if (kind == 19) return editor.hollow_out<PortRecord>(kInputs);
  if (kind == 20 && editor.count<GrowthRecord>(kGrowth) > 0) return editor.change_word<int32_t>(kGrowth);
  editor.change_word<int32_t>(static_cast<Table>(choices.below(kWeights)));
}

}  // namespace sennet::fuzz
