// Starts src/worker.ts when forewarm runs from its source. In Node 20, --import tsx does not reach a thread.
require("tsx/cjs/api").require("../src/worker.ts", __filename);
