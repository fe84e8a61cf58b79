// Hunters chase a prey around a square field. Edit this into your own game.
using System;
using System.Linq;
using Modewright;

static class Chase
{
    static readonly object Game = new
    {
        name = "chase",
        about = "The field is 20 by 20 metres, x to the right and y down. A tick is 0.1 s.",
        steps_per_second = 10,
        tasks = new[] { "chase" },
        team = "hunters",
        sensors = new object[]
        {
            new { name = "prey_x", about = "the prey's x minus mine", scale = 0.1 },
            new { name = "prey_y", about = "the prey's y minus mine", scale = 0.1 },
            new { name = "stamina", about = "ticks of dashing left", offset = 10, scale = 0.1 },
        },
        actions = new object[]
        {
            new { name = "move_x", about = "share of full speed", low = -1, high = 1 },
            new { name = "move_y", about = "share of full speed", low = -1, high = 1 },
            new { name = "gait", about = "a dash is twice as fast, but with no stamina it crawls", choices = new[] { "walk", "dash" } },
        },
        objectives = new object[]
        {
            new { name = "catches", goal = "maximise", worst = 0, best = 20 },
            new { name = "dashes", goal = "record", about = "ticks spent dashing" },
        },
        rules = new { hunters = new { value = 2, low = 1, high = 16 }, prey_speed = new { value = 0.2, about = "metres a tick" } },
    };

    class Body { public double X, Y, Stamina = 20, Dashes; }

    static double Within(double x, double high) => x < 0 ? 0 : x > high ? high : x;

    static Body Placed(Trial trial) => new Body { X = 20 * trial.Random(), Y = 20 * trial.Random() };

    // One trial. For the same seed to give the same scores, draw only from `trial.Random`.
    static void Play(Trial trial)
    {
        var hunters = trial.Npcs.Select(_ => Placed(trial)).ToArray();
        var prey = Placed(trial);
        var sensors = new float[3];
        double catches = 0, preySpeed = trial.Rule("prey_speed");
        trial.Score("catches", catches);
        for (int tick = 0; tick < 200; tick++)
        {
            for (int npc = 0; npc < hunters.Length; npc++)
            {
                var hunter = hunters[npc];
                sensors[0] = (float)(prey.X - hunter.X);
                sensors[1] = (float)(prey.Y - hunter.Y);
                sensors[2] = (float)hunter.Stamina;
                var actions = trial.Npcs[npc].Step(sensors, trial.Task);
                bool dashing = actions[2] == 1;
                double speed = !dashing ? 0.25 : hunter.Stamina >= 1 ? 0.5 : 0.1;
                hunter.Stamina = Within(hunter.Stamina + (dashing ? -1 : 0.5), 20);
                hunter.Dashes += actions[2];
                hunter.X = Within(hunter.X + speed * actions[0], 20);
                hunter.Y = Within(hunter.Y + speed * actions[1], 20);
                if (Math.Abs(prey.X - hunter.X) < 1 && Math.Abs(prey.Y - hunter.Y) < 1)
                {
                    trial.Score("catches", ++catches); // at once, so that the search can tell which steps paid
                    prey = Placed(trial);
                }
            }
            prey.X = Within(prey.X + preySpeed * (2 * trial.Random() - 1), 20);
            prey.Y = Within(prey.Y + preySpeed * (2 * trial.Random() - 1), 20);
            if (trial.Shown) Show(hunters, prey);
        }
        for (int npc = 0; npc < hunters.Length; npc++) trial.Score("dashes", hunters[npc].Dashes, npc);
    }

    // What `modewright watch` shows.
    static void Show(Body[] hunters, Body prey)
    {
        var rows = Enumerable.Range(0, 21).Select(_ => Enumerable.Repeat(" .", 21).ToArray()).ToArray();
        rows[(int)(prey.Y + 0.5)][(int)(prey.X + 0.5)] = " o";
        foreach (var hunter in hunters) rows[(int)(hunter.Y + 0.5)][(int)(hunter.X + 0.5)] = " H";
        Console.WriteLine("\u001b[H\u001b[J" + string.Join("\n", rows.Select(row => string.Concat(row))));
        System.Threading.Thread.Sleep(50);
    }

    static void Main()
    {
        var client = Client.Connect(Game);
        if (client == null) Console.WriteLine("Start this game with `modewright evolve engine:DIR`.");
        for (Trial trial; (trial = client?.Next()) != null;) Play(trial);
    }
}
