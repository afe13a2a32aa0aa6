/** What a user may change comes from the environment, so no text of theirs is ever written into code. */
export const K6_SCRIPT = `// A stepped load test of ONE replica behind an OpenAI-style API. Start it on a pod that has just become Ready:
//   k6 run -e URL=http://localhost:8000 -e MODEL=chat --out json=results.json load-test.js
//   forewarm calibrate results.json
import { sleep } from "k6";
import http from "k6/http";
import { Trend } from "k6/metrics";

const BASE_URL = (__ENV.URL || "http://localhost:8000").replace(/(\\/v1(\\/chat\\/completions)?)?\\/?$/, "");
// Each step is a number of clients, so the ladder needs no guess at the capacity. The top must pass the batch size.
const CLIENTS = (__ENV.CLIENTS || "2,4,8,16,32,64,128,256,512").split(",").map(Number);
// A step should last several times as long as a request takes in it.
const STEP_SECONDS = Number(__ENV.STEP_SECONDS || 90);
const WARM_UP_SECONDS = Number(__ENV.WARM_UP_SECONDS || 60);
// Set these to your traffic's means. Each request has from half to one and a half times as many.
const PROMPT_WORDS = Number(__ENV.PROMPT_WORDS || 400);
const OUTPUT_TOKENS = Number(__ENV.OUTPUT_TOKENS || 200);

export const options = {
  scenarios: {
    warm_up: { executor: "constant-vus", vus: CLIENTS[0], duration: WARM_UP_SECONDS + "s", gracefulStop: "0s" },
    steps: {
      executor: "ramping-vus",
      startTime: WARM_UP_SECONDS + "s",
      startVUs: CLIENTS[0],
      stages: CLIENTS.flatMap((target) => [
        { target, duration: "0s" },
        { target, duration: STEP_SECONDS + "s" },
      ]),
      gracefulStop: "5m",
    },
  },
};

const WORDS = (
  "river market engine winter letter garden signal bridge doctor island paper storm mirror ticket forest music " +
  "harbor window silver planet builds carries finds hides opens follows old quiet bright heavy early strange"
).split(" ");

// From this, calibrate works out the time between tokens.
const outputTokens = new Trend("output_tokens");

const around = (mean) => Math.max(1, Math.round(mean * (0.5 + Math.random())));

export default function () {
  // No two prompts begin alike, or the prefix cache would make the replica look faster than it is.
  const words = Array.from({ length: around(PROMPT_WORDS) }, () => WORDS[Math.floor(Math.random() * WORDS.length)]);
  const body = {
    model: __ENV.MODEL,
    messages: [{ role: "user", content: words.join(" ") + "\\nWrite a very long story that uses these words." }],
    max_tokens: around(OUTPUT_TOKENS),
  };
  const headers = { "Content-Type": "application/json" };
  if (__ENV.API_KEY) headers.Authorization = "Bearer " + __ENV.API_KEY;
  const response = http.post(BASE_URL + "/v1/chat/completions", JSON.stringify(body), { headers, timeout: "5m" });
  // A refusal comes back at once, and a client that did not pause would flood the replica.
  if (response.status !== 200) return sleep(1);
  const tokens = response.json("usage.completion_tokens");
  if (tokens) outputTokens.add(tokens);
}`;
