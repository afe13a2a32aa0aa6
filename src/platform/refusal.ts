/** The HTTP status of each code in the API's errors. The codes are public. */
export const HTTP_STATUS = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  "unknown-route": 404,
  "unknown-target": 404,
  "unknown-override": 404,
  "wrong-method": 405,
  "key-reused": 409,
  "overlapping-scale": 409,
  "too-many-overrides": 409,
  "too-large": 413,
  "not-json": 415,
  "above-maximum": 422,
  "too-many-writes": 429,
  "unreadable-overrides": 500,
  internal: 500,
  unavailable: 503,
  "store-full": 507,
} as const;

export type ProblemCode = keyof typeof HTTP_STATUS;

/** A request that was turned down. Nothing was changed. */
export class Refusal extends Error {
  readonly code: ProblemCode;
  readonly field: string | undefined;
  /** Seconds until the same request could succeed. */
  readonly retryAfter: number | undefined;

  constructor(code: ProblemCode, message: string, about: { field?: string; retryAfter?: number } = {}) {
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
