import { messageOf } from "../../text/failure.ts";
import { IN_PROCESS } from "../fit/computations.ts";
import type { FitterReply, FitterRequest } from "./fitter.ts";

/** The other end of a `Fitter`. The process ends when its parent does. */
export function serveFits(): void {
  process.on("message", async ({ name, input }: FitterRequest) => {
    const reply: FitterReply = await IN_PROCESS[name](input as never).then(
      (result) => ({ result }),
      (error) => ({ error: messageOf(error) }),
    );
    process.send?.(reply);
  });
}
