extends CharacterBody2D

var brain
var stamina := 20.0
var dashes := 0


func chase(prey: Vector2) -> void:
	var sensors := [prey.x - position.x, prey.y - position.y, stamina]
	var actions: Array = brain.step(sensors)
	var dashing: bool = actions[2] == 1
	var speed := 225.0 if not dashing else 450.0 if stamina >= 1 else 90.0
	stamina = clampf(stamina + (-1.0 if dashing else 0.5), 0, 20)
	dashes += int(dashing)
	velocity = Vector2(actions[0], actions[1]) * speed
	move_and_slide()
