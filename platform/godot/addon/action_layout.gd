extends RefCounted
# Where a row of a policy's output holds each action. The file does not say, so the row's width decides.
#
# A row has the actions in order: a score for each choice of a discrete one, and the means of a continuous one, which
# RLlib follows with as many log-deviations. Stable Baselines 3 trains mixed actions as if all were continuous: an
# action of two choices then has one number, which picks the second if it is above 0.

enum Kind { MEANS, SCORES, SWITCH }

# Why the actions do not suit the width, or empty.
var problem: String = ""

var _names: Array = []
var _kinds: Array[Kind] = []
var _sizes := PackedInt32Array()
var _offsets := PackedInt32Array()


func _init(action_space: Dictionary, width: int) -> void:
	_names = action_space.keys()
	for action: Variant in action_space.values():
		var is_described: bool = action is Dictionary and action.get("action_type") in ["continuous", "discrete"]
		if not is_described or int(action.get("size", 0)) < 1:
			problem = 'each action needs a "size", and the "action_type" "continuous" or "discrete"'
			return
	if _lay_out(action_space, 1, false) == width or _lay_out(action_space, 2, false) == width:
		return
	if _lay_out(action_space, 1, true) != width or Kind.SCORES in _kinds:
		problem = "the model gives %d numbers for each agent, which do not fit the actions %s" % [width, action_space]


# The actions in the row that begins at `start`.
func read(values: PackedFloat32Array, start: int) -> Dictionary:
	var actions := {}
	for i: int in _names.size():
		var first := start + _offsets[i]
		match _kinds[i]:
			Kind.MEANS:
				var means := []
				for index: int in range(first, first + _sizes[i]):
					means.append(clampf(values[index], -1.0, 1.0))
				actions[_names[i]] = means
			Kind.SCORES:
				var best := first
				for index: int in range(first + 1, first + _sizes[i]):
					if values[index] > values[best]:
						best = index
				actions[_names[i]] = best - first
			Kind.SWITCH:
				actions[_names[i]] = int(values[first] > 0.0)
	return actions


# Returns the width of such a row.
func _lay_out(action_space: Dictionary, numbers_per_mean: int, has_switches: bool) -> int:
	_kinds.clear()
	_sizes.clear()
	_offsets.clear()
	var width := 0
	for action: Dictionary in action_space.values():
		var size := int(action["size"])
		_sizes.append(size)
		_offsets.append(width)
		if action["action_type"] == "continuous":
			_kinds.append(Kind.MEANS)
			width += size * numbers_per_mean
		elif has_switches and size == 2:
			_kinds.append(Kind.SWITCH)
			width += 1
		else:
			_kinds.append(Kind.SCORES)
			width += size
	return width
