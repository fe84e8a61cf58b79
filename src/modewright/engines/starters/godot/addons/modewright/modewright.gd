extends Node
## Modewright's add-on for Godot 4. There is no plugin to enable. In a scene's root:
##
## [codeblock]
## const Modewright = preload("res://addons/modewright/modewright.gd")
## @onready var trial = Modewright.begin(self, GAME, "res://champion.json")
## [/codeblock]
##
## While evolving, this node makes the scene anew for each trial, in a new physics world and with
## [method @GlobalScope.randf] and its kin seeded.

# With long names, since a project's own global classes would take their place.
const ModewrightBrain = preload("brain.gd")
const ModewrightTrial = preload("trial.gd")
const PROTOCOL = 1
const _CONNECTION = "res://.modewright/connection"
const _LATEST = "res://.modewright/champion.json"
# How much faster an editor's game runs. A power of two keeps the time step exact.
const _HASTE = 64

## The trial under way, for the scene's other nodes.
static var current: ModewrightTrial
## True while Modewright sets the trials, and so nobody is at the keyboard.
static var is_evolving := false

var _game: Dictionary
var _scene: PackedScene
var _socket: StreamPeerTCP
var _request := {"trials": []}
var _weights := PackedFloat64Array()
var _brains := []
var _next := 0
var _played := 0
var _results := PackedFloat64Array()
var _due := 0
var _ticks := Engine.physics_ticks_per_second
# By Modewright, rather than by an editor.
var _is_started := OS.has_environment("MODEWRIGHT_CONNECTION")


## The trial that [param scene] is to play. Outside evolving, its NPCs have the brain in the file
## [param path]; failing that the latest champion, and failing that they play at random.
static func begin(scene: Node, game: Dictionary, path := "res://champion.json") -> ModewrightTrial:
	if is_evolving:
		return current
	current = ModewrightTrial.new()
	var socket := _connected()
	if socket:
		var client := new()
		client._game = game
		client._scene = load(scene.scene_file_path)
		client._socket = socket
		client.process_mode = PROCESS_MODE_ALWAYS
		scene.process_mode = PROCESS_MODE_DISABLED
		scene.get_tree().root.add_child.call_deferred(client)
		is_evolving = true
	else:
		current.finished.connect(scene.get_tree().reload_current_scene, CONNECT_DEFERRED)
	for rule in game.get("rules", {}):
		var value = game.rules[rule].value if game.rules[rule] is Dictionary else game.rules[rule]
		current.rules[rule] = float(game.rules[rule].choices.find(value) if value is String else value)
	var found := [] if socket else [path, _LATEST].filter(FileAccess.file_exists)
	var roles: Array = game.get("roles", [game])
	for role in roles.size():
		var team = roles[role].get("team", 1)
		var side = roles[role].get("side", "")
		var sides: int = side.size() if side is Array else 1
		for npc in sides * int(current.rules[team] if team is String else team):
			# A champion's file has a member for each role, or for each NPC of a mixed team.
			var member: int = role if game.has("roles") else npc
			var brain := load_brain(game, found[0], member, role) if found else null
			current.npcs.append(brain if brain else _brain(game, role, {}).copy())
	return current


## One NPC's brain from a brain's file, or null if that cannot be used. [param member] picks one of
## a mixed team.
static func load_brain(game: Dictionary, path: String, member := 0, role := 0) -> ModewrightBrain:
	var file = JSON.parse_string(FileAccess.get_file_as_string(path))
	if file is Dictionary and file.has("team"):
		file = file.team[member] if member < file.team.size() else null
	if not (file is Dictionary and file):
		push_error("Modewright: %s holds no such brain." % path)
		return null
	var brain := _brain(game, role, file)
	return null if brain.error else brain.copy()


static func _brain(game: Dictionary, role: int, file: Dictionary) -> ModewrightBrain:
	var brain := ModewrightBrain.new()
	brain.read(game, role, file)
	if brain.error:
		push_error("Modewright: %s." % brain.error)
	return brain


static func _connected() -> StreamPeerTCP:
	var address := OS.get_environment("MODEWRIGHT_CONNECTION")
	if not address and OS.has_feature("editor") and FileAccess.file_exists(_CONNECTION):
		address = FileAccess.get_file_as_string(_CONNECTION).strip_edges()
	var socket := StreamPeerTCP.new()
	if not address or socket.connect_to_host("127.0.0.1", int(address.get_slice(" ", 0))) != OK:
		return null
	while socket.poll() == OK and socket.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		OS.delay_msec(1)
	if socket.get_status() != StreamPeerTCP.STATUS_CONNECTED:
		return null
	socket.set_no_delay(true)
	socket.put_data(address.get_slice(" ", 1).to_ascii_buffer())
	return socket


func _ready() -> void:
	current = null
	get_tree().unload_current_scene()
	_send({"protocol": PROTOCOL, "bits": 64, "noise": true, "game": _game})


func _process(_delta: float) -> void:
	if current and current.is_finished:
		_results.append_array(current.results)
		_played += 1
		_check_pace()
		current = null
		get_tree().unload_current_scene()
		if _next == _request.trials.size() or Time.get_ticks_msec() > _due:
			_send({"played": _played})
	if not current and (_next < _request.trials.size() or _receive()):
		_begin(_request.trials[_next])
		_next += 1


func _begin(row: Array) -> void:
	var root := get_tree().root
	current = ModewrightTrial.new()
	current._prepare(_request, row, _brains, _weights)
	seed(int(row[0]))
	var scene := _scene.instantiate()
	# An old world remembers the order in which its bodies came and went.
	root.world_2d = World2D.new()
	if scene is Node3D or scene.find_children("*", "Node3D"):
		root.world_3d = World3D.new()
	get_tree().paused = false
	root.add_child(scene)
	get_tree().current_scene = scene


func _send(message: Dictionary) -> void:
	var text := JSON.stringify(message, "", false, true).to_utf8_buffer()
	var sizes := PackedInt32Array([text.size(), _results.size()])
	_socket.put_data(sizes.to_byte_array() + text + _results.to_byte_array())
	_results.clear()
	_played = 0
	_due = Time.get_ticks_msec() + 1000


func _receive() -> bool:
	_socket.poll()
	var is_open := _socket.get_status() == StreamPeerTCP.STATUS_CONNECTED
	# A window must go on drawing, but a headless game would spin.
	if is_open and DisplayServer.get_name() != "headless" and _socket.get_available_bytes() == 0:
		return false
	var head := _socket.get_data(8) if is_open else [FAILED]
	if head[0] != OK:
		get_tree().quit()
		return false
	var sizes: PackedInt32Array = head[1].to_int32_array()
	_request = JSON.parse_string(_socket.get_data(sizes[0])[1].get_string_from_utf8())
	_weights = _socket.get_data(8 * sizes[1])[1].to_float64_array() if sizes[1] else PackedFloat64Array()
	_brains = _request.brains.map(func(each): return _brain(_game, each.role, each.get("file", {})))
	_next = 0
	_due = Time.get_ticks_msec() + 1000
	if not (_request.shown or _is_started):
		Engine.time_scale = _HASTE
		Engine.physics_ticks_per_second = _ticks * _HASTE
		Engine.max_physics_steps_per_frame = _HASTE
	return true


func _check_pace() -> void:
	var drift := Engine.get_physics_frames() - Engine.get_process_frames()
	if _is_started and not _request.shown and absi(drift) > 2:
		push_error("Modewright: `start` in modewright.toml needs --fixed-fps %d." % _ticks)
