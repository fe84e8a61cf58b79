// Asking the page's own server.

const PATIENCE_MS = 4000;

// { answer }, or { trouble }, which says what to do. `restart` is how to start the server again.
async function post(command, body, restart) {
  try {
    const response = await fetch(command, { method: "POST", body: JSON.stringify(body), signal: AbortSignal.timeout(PATIENCE_MS) });
    return response.ok ? { answer: await response.json() } : { trouble: await response.text() };
  } catch (error) {
    const suspended = "Modewright is not answering. If you suspended it with Ctrl-Z, type fg in its terminal.";
    return { trouble: error.name === "TypeError" ? `Modewright has stopped, or cannot be reached. ${restart}` : suspended };
  }
}

// Runs `work` again and again while the tab can be seen, until it returns true.
async function whileVisible(seconds, work) {
  while (document.hidden || !(await work())) await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
}
