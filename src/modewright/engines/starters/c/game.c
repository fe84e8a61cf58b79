// Hunters chase a prey around a square field. Edit this into your own game.
#include "modewright.h"

static const char *GAME = MW_JSON({
    "name": "chase",
    "about": "The field is 20 by 20 metres, x to the right and y down. A tick is 0.1 s.",
    "steps_per_second": 10,
    "tasks": ["chase"],
    "team": "hunters",
    "sensors": [
        {"name": "prey_x", "about": "the prey's x minus mine", "scale": 0.1},
        {"name": "prey_y", "about": "the prey's y minus mine", "scale": 0.1},
        {"name": "stamina", "about": "ticks of dashing left", "offset": 10, "scale": 0.1}
    ],
    "actions": [
        {"name": "move_x", "about": "share of full speed", "low": -1, "high": 1},
        {"name": "move_y", "about": "share of full speed", "low": -1, "high": 1},
        {"name": "gait", "about": "a dash is twice as fast, but with no stamina it crawls", "choices": ["walk", "dash"]}
    ],
    "objectives": [
        {"name": "catches", "goal": "maximise", "worst": 0, "best": 20},
        {"name": "dashes", "goal": "record", "about": "ticks spent dashing"}
    ],
    "rules": {"hunters": {"value": 2, "low": 1, "high": 16}, "prey_speed": {"value": 0.2, "about": "metres a tick"}}
});

typedef struct { double x, y, stamina, dashes; } Body;

static double within(double x, double high) { return x < 0 ? 0 : x > high ? high : x; }

static Body placed(MwTrial *trial) {
    Body body = {0, 0, 20, 0};
    body.x = 20 * mw_random(trial);
    body.y = 20 * mw_random(trial);
    return body;
}

// What `modewright watch` shows.
static void show(const Body *hunters, int count, Body prey) {
    char cells[21][21];
    memset(cells, '.', sizeof cells);
    cells[(int)(prey.y + 0.5)][(int)(prey.x + 0.5)] = 'o';
    for (int npc = 0; npc < count; npc++) cells[(int)(hunters[npc].y + 0.5)][(int)(hunters[npc].x + 0.5)] = 'H';
    printf("\033[H\033[J");
    for (int at = 0; at < 21 * 21; at++) printf(" %c%s", cells[at / 21][at % 21], at % 21 == 20 ? "\n" : "");
    // Standard C has no sleep.
    for (clock_t until = clock() + CLOCKS_PER_SEC / 20; clock() < until;) continue;
}

// One trial. For the same seed to give the same scores, draw only from `mw_random`.
static void play(MwTrial *trial) {
    Body hunters[16];
    for (int npc = 0; npc < trial->npc_count; npc++) hunters[npc] = placed(trial);
    Body prey = placed(trial);
    double catches = 0, prey_speed = mw_rule(trial, "prey_speed");
    mw_score(trial, "catches", catches, MW_ALL);
    for (int tick = 0; tick < 200; tick++) {
        for (int npc = 0; npc < trial->npc_count; npc++) {
            Body *hunter = &hunters[npc];
            float sensors[] = {(float)(prey.x - hunter->x), (float)(prey.y - hunter->y), (float)hunter->stamina};
            const float *actions = mw_step(&trial->npcs[npc], sensors, trial->task, NULL);
            bool dashing = actions[2] > 0;
            double speed = !dashing ? 0.25 : hunter->stamina >= 1 ? 0.5 : 0.1;
            hunter->stamina = within(hunter->stamina + (dashing ? -1 : 0.5), 20);
            hunter->dashes += dashing;
            hunter->x = within(hunter->x + speed * (double)actions[0], 20);
            hunter->y = within(hunter->y + speed * (double)actions[1], 20);
            if (fabs(prey.x - hunter->x) < 1 && fabs(prey.y - hunter->y) < 1) {
                mw_score(trial, "catches", ++catches, MW_ALL); // at once, so that the search can tell which steps paid
                prey = placed(trial);
            }
        }
        prey.x = within(prey.x + prey_speed * (2 * mw_random(trial) - 1), 20);
        prey.y = within(prey.y + prey_speed * (2 * mw_random(trial) - 1), 20);
        if (trial->shown) show(hunters, trial->npc_count, prey);
    }
    for (int npc = 0; npc < trial->npc_count; npc++) mw_score(trial, "dashes", hunters[npc].dashes, npc);
}

int main(void) {
    MwClient *client = mw_connect(GAME);
    if (!client) mw_fail("nothing to connect to. Start this game with `modewright evolve engine:DIR`", "");
    for (MwTrial *trial; (trial = mw_next(client));) play(trial);
    return 0;
}
