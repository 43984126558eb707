extends Node2D
## Landers hop to the pad of their colour. One SennetPolicy flies them all, and this script never calls it.

const Lander := preload("lander.gd")
const SIZE := Vector2(1280, 640)
const FIRST_LANDERS := 200
const LANDERS_PER_CLICK := 20
const PAD_RADIUS := 52.0
const PADS: PackedVector2Array = [
	Vector2(110, 540), Vector2(380, 575), Vector2(640, 520), Vector2(910, 570), Vector2(1170, 530)
]
const PAINTS: PackedColorArray = [Color("ff7b72"), Color("ffd866"), Color("7ee787"), Color("6cc7ff"), Color("d2a8ff")]

var landings := 0

var _random := RandomNumberGenerator.new()

@onready var _policy: SennetPolicy = $SennetPolicy
@onready var _status: Label = $Status


func _ready() -> void:
	_random.seed = 1
	for i: int in FIRST_LANDERS:
		_add_lander(Vector2(_random.randf(), _random.randf_range(0.15, 0.6)) * SIZE)


func _process(_delta: float) -> void:
	var figures := [_policy.get_agent_count(), landings]
	_status.text = "%d landers, one network, one batch. %d landings. Click to add more." % figures


func _unhandled_input(event: InputEvent) -> void:
	if event is InputEventMouseButton and event.is_pressed():
		for i: int in LANDERS_PER_CLICK:
			_add_lander(get_local_mouse_position() + Vector2(_random.randfn(0, 20), _random.randfn(0, 20)))


func _draw() -> void:
	var scenery := FastNoiseLite.new()
	var stars := RandomNumberGenerator.new()
	stars.seed = 2
	for i: int in 220:
		draw_circle(Vector2(stars.randf(), stars.randf()) * SIZE, stars.randf_range(0.4, 1.2), Color(1, 1, 1, 0.5))
	_draw_ridge(scenery, 0, 500.0, 90.0, Color("161b2e"))
	_draw_ridge(scenery, 1, 555.0, 50.0, Color("232a42"))
	_draw_ridge(scenery, 2, 608.0, 20.0, Color("39415c"))
	for i: int in PADS.size():
		var pad := PADS[i]
		draw_rect(Rect2(pad.x - 0.7 * PAD_RADIUS, pad.y, 1.4 * PAD_RADIUS, SIZE.y - pad.y), Color("39415c"))
		draw_rect(Rect2(pad.x - PAD_RADIUS, pad.y, 2 * PAD_RADIUS, 6), PAINTS[i])


func _draw_ridge(noise: FastNoiseLite, layer: int, level: float, roughness: float, colour: Color) -> void:
	var outline: PackedVector2Array = [SIZE, Vector2(0, SIZE.y)]
	for x: int in range(0, int(SIZE.x) + 1, 16):
		outline.append(Vector2(x, level + roughness * noise.get_noise_2d(0.4 * x, 1000.0 * layer)))
	draw_colored_polygon(outline, colour)


func _add_lander(place: Vector2) -> void:
	var lander := Lander.new()
	lander.position = place
	lander.landed.connect(_on_landed.bind(lander))
	_send_to_pad(lander, _random.randi_range(0, PADS.size() - 1))
	add_child(lander)


func _on_landed(lander: Lander) -> void:
	landings += 1
	lander.rest = _random.randf_range(0.2, 1.5)
	_send_to_pad(lander, (PAINTS.find(lander.paint) + _random.randi_range(1, PADS.size() - 1)) % PADS.size())


func _send_to_pad(lander: Lander, pad: int) -> void:
	lander.pad = PADS[pad] + Vector2(_random.randf_range(-0.4, 0.4) * PAD_RADIUS, 0)
	lander.paint = PAINTS[pad]
