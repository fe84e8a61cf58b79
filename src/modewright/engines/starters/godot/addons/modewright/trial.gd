extends RefCounted
## One play of the scene: its task, its rules, and a brain for each NPC.

signal finished

var task := 0
var rules := {}
var npcs := []
## True if a person is watching. Otherwise sound and effects are wasted.
var shown := true
## What Modewright is sent, as it stood at [method finish].
var results := PackedFloat64Array()
var is_finished := false

var _names := []
var _progress := []


## Sets a score of one NPC, by its index, or else of all.
func score(name: String, value: float, npc := -1) -> void:
	if not _names:
		return
	if name not in _names:
		push_error('Modewright: unknown score "%s".' % name)
		return
	var field := _names.find(name)
	for each in npcs if npc < 0 else [npcs[npc]]:
		each._scores[field] = value
	if _progress:
		_progress[1 + field] = 0.0
		for each in npcs:
			_progress[1 + field] += 0.0 if is_nan(each._scores[field]) else each._scores[field]


## Ends the trial. The scene is then made anew for the next.
func finish() -> void:
	if not is_finished:
		is_finished = true
		for npc in npcs:
			results.append_array(npc._scores + npc._usage + npc._rows)
		finished.emit()


func _prepare(request: Dictionary, row: Array, brains: Array, weights: PackedFloat64Array) -> void:
	task = request.task
	rules = request.rules
	shown = request.shown
	_names = request.scores
	if request.get("noisy"):
		_progress = [0] + _names.map(func(_name): return NAN)
	for at in range(1, row.size(), 2):
		var npc = brains[row[at]].copy()
		if row[at + 1] >= 0:
			npc.weights = weights.slice(row[at + 1], row[at + 1] + npc.weights.size())
		npc._task = task
		npc._modes = request.modes
		npc._is_recorded = request.record
		npc._noise = weights
		npc._progress = _progress
		npc._first_row = int(row[0]) + npcs.size()
		npc._team = row.size() >> 1
		npc._guesses.seed = hash([row[0], at])
		npc._scores.resize(_names.size())
		npc._scores.fill(NAN)
		npc._usage.resize(npc.task_count * npc._modes)
		npc._usage.fill(0.0)
		npcs.append(npc)
