extends Node2D
## Hunters chase a prey around a walled field. Edit this into your own game.

const Modewright = preload("res://addons/modewright/modewright.gd")
const Hunter = preload("res://hunter.tscn")
const TICKS = 200
const GAME = {
	"name": "chase",
	"about": "The field is 600 by 600 pixels, x to the right and y down. A tick is 1/30 s.",
	"tasks": ["chase"],
	"team": "hunters",
	"sensors": [
		{"name": "prey_x", "about": "the prey's x minus mine", "scale": 0.004},
		{"name": "prey_y", "about": "the prey's y minus mine", "scale": 0.004},
		{"name": "stamina", "about": "ticks of dashing left", "offset": 10, "scale": 0.1},
	],
	"actions": [
		{"name": "move_x", "about": "share of full speed", "low": -1, "high": 1},
		{"name": "move_y", "about": "share of full speed", "low": -1, "high": 1},
		{"name": "gait", "about": "a dash is twice as fast, but with no stamina it crawls", "choices": ["walk", "dash"]},
	],
	"objectives": [
		{"name": "catches", "goal": "maximise", "worst": 0, "best": 20},
		{"name": "dashes", "goal": "record", "about": "ticks spent dashing"},
	],
	"rules": {"hunters": {"value": 2, "low": 1, "high": 16}, "prey_speed": {"value": 120, "about": "pixels a second"}},
	"settings": {"budget": 8000},
}

var hunters := []
var catches := 0
var tick := 0

# While evolving, each trial gets a new copy of this scene. Otherwise the champion plays.
@onready var trial = Modewright.begin(self, GAME, "res://champion.json")
@onready var prey: CharacterBody2D = $Prey


func _ready() -> void:
	for brain in trial.npcs:
		var hunter := Hunter.instantiate()
		hunter.brain = brain
		hunter.position = free_place()
		hunters.append(hunter)
		add_child(hunter)
	release_prey()


func _physics_process(delta: float) -> void:
	var collision := prey.move_and_collide(prey.velocity * delta)
	if collision:
		prey.velocity = prey.velocity.bounce(collision.get_normal())
	for hunter in hunters:
		hunter.chase(prey.position)
		if hunter.position.distance_to(prey.position) < 30:
			catches += 1
			release_prey()
	# In every tick, so that the search can tell which steps paid.
	trial.score("catches", catches)
	tick += 1
	if tick == TICKS:
		for npc in hunters.size():
			trial.score("dashes", hunters[npc].dashes, npc)
		trial.finish()


func release_prey() -> void:
	prey.position = free_place()
	prey.velocity = Vector2.from_angle(randf() * TAU) * trial.rules.prey_speed


## Anywhere between the pillar and the walls.
func free_place() -> Vector2:
	return $Walls/Pillar.position + Vector2.from_angle(randf() * TAU) * randf_range(70, 270)
