import { type Command, Option } from "commander";
import { addApiFlags } from "../../api-client/io/flags.ts";
import { flag } from "../../cli/io/flags.ts";
import { DAY, MINUTE } from "../../series/time.ts";
import { ANNOTATIONS } from "../../target/annotations.ts";
import { durationBetween } from "../../target/value-readers.ts";

const EXAMPLES = `
Examples:
  forewarm override hold media/render 20 --for 2h --reason launch
  forewarm override hold media/render 8 --cron "0 9 * * MON-FRI" --timezone Europe/Berlin \\
      --for 90m --to 2027-06-01 --reason "morning batch"
  forewarm override scale media/render 3 --from 2027-03-01T17:00Z --for 6h --reason "TV spot"
  forewarm override scale media 2 --cron "0 9 LW * *" --timezone Europe/Berlin \\
      --for 8h --to 2027-06-01 --reason "month end"
  forewarm override suspend media/render --for 1h --reason "node upgrade"
  forewarm override suspend all --for 1h --reason incident
  forewarm override exclude media/render --last 3h --reason "load test"
  forewarm override list
  forewarm override cancel media/render 3f9a1c07be

In --cron, the day of the month may be L, for the last day, or LW, for the last from Monday to Friday.
A suspension wins over a hold, and a hold over a scale factor.`;

/** The server has the real limits. */
const length = durationBetween(MINUTE, 366 * DAY, "2h");
const zoneFlag = (): Option => flag("--timezone <zone>", "the IANA zone of times (default: UTC)", ANNOTATIONS.timezone);
const cronFlag = (): Option =>
  new Option("--cron <expression>", "recur at these times in --timezone, each time --for so long, until --to");
const actions = (): Promise<typeof import("./action.ts")> => import("./action.ts");

function creating(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .requiredOption("--reason <text>", "why, for whoever reads the decision")
    .addOption(flag("--for <duration>", "how long it lasts", length))
    .option("--from <time>", "when it starts (default: now)")
    .option("--to <time>", "when it ends")
    .option("--idempotency-key <key>", "for scripts: running it again with the same key creates nothing new");
}

export function addOverrideCommand(program: Command): void {
  const parent = program
    .command("override")
    .description("hold replicas, scale the forecast, suspend forewarm, or leave a range out of training")
    .addHelpText("afterAll", EXAMPLES);

  creating(parent, "hold <target> <replicas>", "have at least this many replicas ready")
    .addOption(cronFlag())
    .action(async (target, replicas, flags) => (await actions()).hold(target, replicas, flags));
  creating(
    parent,
    "scale <target> <factor>",
    "plan for this many times the usual demand, of NAMESPACE/NAME or a whole NAMESPACE",
  )
    .addOption(cronFlag())
    .action(async (target, factor, flags) => (await actions()).scale(target, factor, flags));
  creating(
    parent,
    "suspend <target>",
    'leave the floor where it is, for NAMESPACE/NAME, a whole NAMESPACE, or "all"',
  ).action(async (target, flags) => (await actions()).suspend(target, flags));
  creating(parent, "exclude <target>", "leave a range out of training, such as a load test")
    .addOption(flag("--last <duration>", "the range that ends now", length).conflicts(["from", "to", "for"]))
    .action(async (target, flags) => (await actions()).exclude(target, flags));
  parent
    .command("list [scope]")
    .description("list the overrides of every target, of NAMESPACE, or of NAMESPACE/NAME")
    .action(async (scope, flags) => (await actions()).list(scope, flags));
  parent
    .command("cancel <target> <id>")
    .description('cancel one override; its target is NAMESPACE/NAME, NAMESPACE or "all", as when it was made')
    .action(async (target, id, flags) => (await actions()).cancel(target, id, flags));

  for (const command of parent.commands) addApiFlags(command.addOption(zoneFlag()));
}
