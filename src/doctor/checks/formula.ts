import { getField } from "../../target/inventory.ts";
import type { Problem } from "../finding.ts";
import { meant } from "../spelling.ts";
import { type Check, isResource, MODIFIERS, type Subject } from "../subject.ts";

/** A word that is no function, member, or part of a number. */
const VARIABLE = /(?<![\w.#$])[a-z_]\w*(?!\w|\s*\()/gi;
const KEYWORD = /^(and|or|not|in|let|if|else|nil|true|false|matches|contains|startsWith|endsWith)$/;

/** The triggers that a formula in the language Expr names. */
export function namesIn(formula: string): string[] {
  const code = formula.replace(/"[^"]*"|'[^']*'|\/\/.*/g, (text) => (/^["'][\w-]+["']$/.test(text) ? text : ""));
  const own = Array.from(code.matchAll(/\blet\s+(\w+)/g), ([, name]) => name);
  const quoted = Array.from(code.matchAll(/\$env\[["']([\w-]+)/g), ([, name = ""]) => name);
  const words = code.replace(/["'][\w-]+["']/g, "").match(VARIABLE) ?? [];
  return [...new Set([...quoted, ...words])].filter((name) => !KEYWORD.test(name) && !own.includes(name));
}

function invalid(field: string, what: string, fix: string): Problem {
  const message = `${what}. KEDA refuses the ScaledObject.`;
  return { code: "invalid-formula", message, fix, at: [...MODIFIERS, field] };
}

function badNames({ object, kind, triggers, formula }: Subject): Problem[] {
  const names = kind.triggers(object).flatMap(({ name }) => name || []);
  const dashed = names.find((name) => name.includes("-") && formula.includes(name) && !namesIn(formula).includes(name));
  if (dashed) {
    const fix = `Rename the trigger ${dashed.replaceAll("-", "_")}.`;
    return [invalid("formula", `The formula reads ${dashed} as a subtraction`, fix)];
  }
  return namesIn(formula).flatMap((name) => {
    const resource = triggers.find((each) => each.name === name && isResource(each));
    if (resource) {
      const what = `The formula names ${name}, a ${resource.type} trigger, which KEDA cannot use there`;
      return [invalid("formula", what, `Take ${name} out of the formula. The HPA still obeys it beside the formula.`)];
    }
    if (names.includes(name)) return [];
    const intended = meant(name, names);
    const fix = intended ? `Did you mean ${intended}?` : `Give a trigger name: ${name}.`;
    return [invalid("formula", `The formula names ${name}, but no trigger has that name`, fix)];
  });
}

function unusedTriggers({ triggers, formula }: Subject): Problem[] {
  const used = namesIn(formula);
  return triggers
    .filter((trigger) => !isResource(trigger) && !used.includes(trigger.name ?? ""))
    .map(({ title, at }) => ({
      code: "unused-trigger",
      message: `The formula replaces the triggers' own thresholds and does not name ${title}, so that does nothing.`,
      fix: "Name the trigger and use it in the formula, or remove it.",
      at,
    }));
}

const checkFormula: Check = (subject) => {
  const { formula, object } = subject;
  const target = String(getField(object, ...MODIFIERS, "target") ?? "").trim();
  if (!formula)
    return target ? [invalid("target", "scalingModifiers has a target but no formula", "Add a formula.")] : [];
  const problems = badNames(subject);
  if (formula.split("(").length !== formula.split(")").length) {
    problems.push(invalid("formula", "The formula's brackets do not match", "Correct them."));
  }
  if (!(Number(target) > 0))
    problems.push(invalid("target", "The formula has no target above 0", 'Set target, as in "1".'));
  return problems.length > 0 ? problems : unusedTriggers(subject);
};

export const FORMULA_CHECKS: readonly Check[] = [checkFormula];
