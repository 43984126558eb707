extends RefCounted
## An ONNX TensorProto whose elements are raw bytes.

enum Field { DIMS = 1, DATA_TYPE = 2, RAW_DATA = 9 }
enum Type { FLOAT32 = 1, UINT8, INT8, UINT16, INT16, INT32, INT64, BOOL = 9, FLOAT16, FLOAT64, UINT32 }
const INTEGER_SIZES := {
	Type.BOOL: 1,
	Type.UINT8: 1,
	Type.INT8: 1,
	Type.UINT16: 2,
	Type.INT16: 2,
	Type.UINT32: 4,
	Type.INT32: 4,
	Type.INT64: 8
}
const UNSIGNED: Array[int] = [Type.UINT8, Type.UINT16, Type.UINT32]
const WIRE_TYPE_BYTES := 2

var shape := PackedInt64Array()
## A packed array of floats, or a PackedInt64Array.
var values: Variant
var is_half := false

var _bytes: PackedByteArray
var _position := 0


func _init(path: String) -> void:
	_bytes = FileAccess.get_file_as_bytes(path)
	var type := 0
	var raw := PackedByteArray()
	while _position < _bytes.size():
		var tag := _read_varint()
		var number := _read_varint()
		if tag & 7 == WIRE_TYPE_BYTES:
			if tag >> 3 == Field.RAW_DATA:
				raw = _bytes.slice(_position, _position + number)
			_position += number
		elif tag >> 3 == Field.DIMS:
			shape.append(number)
		elif tag >> 3 == Field.DATA_TYPE:
			type = number
	is_half = type == Type.FLOAT16
	values = _decode(raw, type)


func _decode(raw: PackedByteArray, type: int) -> Variant:
	match type:
		Type.FLOAT32:
			return raw.to_float32_array()
		Type.FLOAT64:
			return raw.to_float64_array()
		Type.FLOAT16:
			return PackedFloat32Array(range(0, raw.size(), 2).map(func(at: int) -> float: return raw.decode_half(at)))
	var size: int = INTEGER_SIZES[type]
	var decode := "decode_%s%d" % ["u" if type in UNSIGNED else "s", 8 * size]
	return PackedInt64Array(range(0, raw.size(), size).map(Callable.create(raw, decode)))


func _read_varint() -> int:
	var number := 0
	for shift: int in range(0, 64, 7):
		var byte := _bytes[_position]
		_position += 1
		number |= (byte & 127) << shift
		if byte < 128:
			break
	return number
