/** Why a request was turned down. These codes are public: they appear in the API's errors. */
export type RefusalCode =
  | "invalid"
  | "unauthorized"
  | "forbidden"
  | "unavailable"
  | "unknown-target"
  | "unknown-override"
  | "key-reused"
  | "overlapping-scale"
  | "too-many-overrides"
  | "too-large"
  | "not-json"
  | "above-maximum"
  | "too-many-writes";

/** A request that was turned down. Nothing was changed. */
export class Refusal extends Error {
  readonly code: RefusalCode;
  readonly field: string | undefined;
  /** Seconds until the same request could succeed. */
  readonly retryAfter: number | undefined;

  constructor(code: RefusalCode, message: string, about: { field?: string; retryAfter?: number } = {}) {
    super(message);
    this.code = code;
    this.field = about.field;
    this.retryAfter = about.retryAfter;
  }
}

/** `complaint` completes a sentence that begins with the field. */
export function invalid(field: string, complaint: string): Refusal {
  return new Refusal("invalid", `${field} ${complaint}`, { field });
}
