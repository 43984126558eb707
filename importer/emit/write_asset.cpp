#include "asset/asset.h"
#include "emit/asset_contents.h"

// Lays an asset out as its header, its tables and then its weights, in one block that the Model owns. Every gap is
// zeroed, since the hash covers it and equal models must give equal bytes.
namespace sennet::importer {
namespace {

// The share of the import's progress that lies before the weights are written, and the share that they take.
constexpr float kProgressBeforeWeights = 0.7f;
constexpr float kProgressOfWeights = 0.3f;

/// Of one large constant, this much is in memory twice.
constexpr size_t kBytesCopiedAtOnce = 8 << 20;

struct TableBytes {
  Table table;
  std::span<const std::byte> bytes;
};

template <class Record>
TableBytes table_of(Table table, const std::vector<Record>& records) {
  return {.table = table, .bytes = std::as_bytes(std::span(records))};
}

/// In the order in which they lie in the asset.
std::vector<TableBytes> tables_of(const AssetContents& contents) {
  std::vector<TableBytes> tables = {
      table_of(kValueRecords, contents.values),
      table_of(kLayers, contents.layers),
      table_of(kIds, contents.ids),
      table_of(kNumbers, contents.numbers),
      table_of(kInstructions, contents.instructions),
      table_of(kText, contents.text),
      table_of(kInputs, contents.inputs),
      table_of(kOutputs, contents.outputs),
      table_of(kStates, contents.states),
      table_of(kNamedConstants, contents.named_constants),
      table_of(kMetadata, contents.metadata),
      table_of(kWarnings, contents.warnings),
  };
  // An asset of version 1 has zeros for this entry of its header.
  if (!contents.input_defaults.empty()) tables.push_back(table_of(kInputDefaults, contents.input_defaults));
  if (!contents.growth.empty()) tables.push_back(table_of(kGrowth, contents.growth));
  return tables;
}

/// Whether the layer has a parameter that version 2 would ignore, to give other results.
bool needs_version_3(const LayerRecord& record, const AssetContents& contents) {
  const Layer layer = {.params = std::span(contents.numbers).subspan(record.params.first, record.params.count)};
  switch (static_cast<LayerType>(record.type)) {
    case LayerType::Conv: return layer.as<ConvParams>().transforms_in_run || layer.as<ConvParams>().sum_block;
    case LayerType::Dense: return layer.as<DenseParams>().sum_block != 0;
    case LayerType::Attention: return layer.as<AttentionParams>().in_blocks != 0;
    // Version 2 also knows no real input, and only a run may know whether this one is.
    case LayerType::Fft: return true;
    default: return false;
  }
}

/// The oldest that has all this asset needs, so that older releases open whatever they can run.
uint32_t format_version(const AssetContents& contents) {
  if (!contents.growth.empty()) return 3;
  for (const LayerRecord& record : contents.layers) {
    if (needs_version_3(record, contents)) return 3;
  }
  if (!contents.input_defaults.empty()) return 2;
  return 1;
}

/// All of the header but its hash.
Header lay_out(const AssetContents& contents, std::span<const TableBytes> tables) {
  Header header = {.version = format_version(contents)};
  std::memcpy(header.magic, kMagic, sizeof kMagic);
  uint64_t end = sizeof header;
  for (const auto& [table, bytes] : tables) {
    const uint64_t offset = round_up(end, kRecordAlignment);
    header.tables[table] = {.offset = offset, .bytes = bytes.size()};
    end = offset + bytes.size();
  }
  header.tables[kWeights] = {.offset = round_up(end, kAlignment), .bytes = contents.weight_bytes};
  header.size = header.tables[kWeights].offset + contents.weight_bytes;
  return header;
}

/// Copies a constant or packs weights. Returns their size in bytes. The pages of a mapped file go as the asset's fill,
/// so that both are never in memory in full.
size_t write_weight(Graph& graph, Expr value, std::byte* destination) {
  const size_t size = byte_size(value.type(), value.count().factor);
  if (const Node* pack = value.producer()) {
    graph.evaluate_into(*pack, destination);
    const TensorView source = pack->in(PackInput::kWeights).constant();
    graph.session.done_with({static_cast<const std::byte*>(source.data), source.bytes()});
    return size;
  }
  const std::span<const std::byte> source(value.value().data.get(), size);
  for (size_t done = 0; done < size; done += kBytesCopiedAtOnce) {
    const std::span<const std::byte> part = source.subspan(done, std::min(kBytesCopiedAtOnce, size - done));
    std::memcpy(destination + done, part.data(), part.size());
    graph.session.done_with(part);
  }
  return size;
}

/// Stops early after an error, or if the host cancels.
void write_weights(Graph& graph, const AssetContents& contents, std::byte* start) {
  const auto total = static_cast<float>(contents.weight_bytes + 1);
  uint64_t written = 0;
  for (const auto& [value, offset] : contents.weights) {
    SENNET_ASSERT(offset >= written);
    const float progress = kProgressBeforeWeights + kProgressOfWeights * static_cast<float>(offset) / total;
    if (graph.failed() || !graph.session.progress(progress)) return;
    std::memset(start + written, 0, offset - written);
    written = offset + write_weight(graph, value, start + offset);
  }
  for (const auto& [tensor, offset] : contents.default_weights) {
    std::memset(start + written, 0, offset - written);
    std::memcpy(start + offset, tensor.data, tensor.bytes());
    written = offset + tensor.bytes();
  }
}

}  // namespace

Model write_asset(Graph& graph, const AssetContents& contents) {
  Session& session = graph.session;
  const std::vector<TableBytes> tables = tables_of(contents);
  Header header = lay_out(contents, tables);

  // The model owns the memory from here on, so each early return frees it.
  std::byte* memory = session.heap.take(header.size);
  if (!memory) {
    session.report(session.heap.failure());
    return {};
  }
  const std::span<const std::byte> asset(memory, static_cast<size_t>(header.size));
  Model model = ModelAccess::adopt(asset, session.heap.allocator());

  const uint64_t weights_offset = header.tables[kWeights].offset;
  std::memset(memory, 0, weights_offset);
  std::memcpy(memory, &header, sizeof header);
  for (const auto& [table, bytes] : tables) std::copy(bytes.begin(), bytes.end(), memory + header.tables[table].offset);
  write_weights(graph, contents, memory + weights_offset);

  Status status = graph.take_error();
  if (status && !session.failed()) status = validate_asset(asset);
  if (!status) session.report(status);
  if (session.failed()) return {};

  header.hash = content_hash(asset);
  std::memcpy(memory, &header, sizeof header);
  return model;
}

}  // namespace sennet::importer
