extends Node2D
## A rocket that hops between pads. Its three public methods are those of an AIController2D of Godot RL Agents.

signal landed

# train_lander.py has the same numbers: in pixels, seconds and radians.
const GRAVITY := 120.0
const THRUST := 340.0
const TORQUE := 24.0
const DISTANCE_SCALE := 300.0
const SPEED_SCALE := 150.0
const SPIN_SCALE := 4.0

const LEG_HEIGHT := 9.0
const MOST_MISS := 30.0
const MOST_LANDING_SPEED := 70.0
const HULL: PackedVector2Array = [Vector2(0, -12), Vector2(5, -4), Vector2(5, 5), Vector2(-5, 5), Vector2(-5, -4)]
const LEGS: PackedVector2Array = [Vector2(4, 2), Vector2(9, LEG_HEIGHT), Vector2(-4, 2), Vector2(-9, LEG_HEIGHT)]
const FLAME: PackedVector2Array = [Vector2(-3, 0), Vector2(3, 0), Vector2(0, 30)]

var pad := Vector2.ZERO
var paint := Color.WHITE:
	set(value):
		paint = value
		queue_redraw()
## Seconds until it takes off.
var rest := 0.0

var _velocity := Vector2.ZERO
var _spin := 0.0
var _throttle := 0.0
var _turn := 0.0
var _flame := Polygon2D.new()


func _ready() -> void:
	add_to_group(&"AGENT")
	_flame.polygon = FLAME
	_flame.color = Color(1.0, 0.72, 0.3, 0.85)
	_flame.position.y = 5
	add_child(_flame)


func _physics_process(delta: float) -> void:
	rest -= delta
	_flame.visible = rest <= 0.0
	if rest > 0.0:
		return
	_flame.scale.y = _throttle
	_spin += _turn * TORQUE * delta
	rotation += _spin * delta
	_velocity += (Vector2.UP.rotated(rotation) * _throttle * THRUST + Vector2.DOWN * GRAVITY) * delta
	position += _velocity * delta
	var miss := pad - position
	if absf(miss.x) < MOST_MISS and absf(miss.y - LEG_HEIGHT) < 2.0 and _velocity.length() < MOST_LANDING_SPEED:
		_velocity = Vector2.ZERO
		_spin = 0.0
		rotation = 0.0
		landed.emit()


func _draw() -> void:
	draw_multiline(LEGS, Color.LIGHT_GRAY, 1.2, true)
	draw_colored_polygon(HULL, paint)
	draw_circle(Vector2(0, -3), 2.0, Color.MIDNIGHT_BLUE)


func get_obs() -> Dictionary:
	var way := (pad - position) / DISTANCE_SCALE
	var speed := _velocity / SPEED_SCALE
	return {"obs": [way.x, way.y, speed.x, speed.y, rotation, _spin / SPIN_SCALE]}


func get_action_space() -> Dictionary:
	return {"thrust": {"size": 1, "action_type": "continuous"}, "turn": {"size": 1, "action_type": "continuous"}}


func set_action(action: Dictionary) -> void:
	_throttle = (action["thrust"][0] + 1.0) / 2.0
	_turn = action["turn"][0]
