import { setTimeout } from "node:timers/promises";
import { startLoopback } from "../loopback.ts";

/**
 * An OpenAI-style endpoint that works on `slots` requests at once. It books each request's end by the clock, so a busy
 * machine delays answers, but does not lower the capacity.
 */
export async function startModelServer({ slots, secondsPerToken }: { slots: number; secondsPerToken: number }) {
  const freeAt: number[] = Array(slots).fill(0);
  const requests: { path: string; model: string; messages: { content: string }[]; max_tokens: number }[] = [];
  const server = await startLoopback(async ({ url, body }) => {
    const request = { path: url.pathname, ...JSON.parse(body) };
    requests.push(request);
    const free = Math.min(...freeAt);
    const end = Math.max(free, performance.now()) + 1000 * secondsPerToken * request.max_tokens;
    freeAt[freeAt.indexOf(free)] = end;
    await setTimeout(end - performance.now());
    return {
      choices: [{ message: { content: "Once upon a time" } }],
      usage: { completion_tokens: request.max_tokens },
    };
  });
  return { ...server, requests };
}
