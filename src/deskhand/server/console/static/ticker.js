// This runs as a worker, since a browser slows a background tab's own timers to one a minute.

setInterval(() => postMessage(null), 1000);
