const DECIMAL: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const QUANTITY = /^([-+]?(?:\d{1,30}(?:\.\d{0,30})?|\.\d{1,30}))(?:([KMGTPE])i|([numkMGTPE])|[eE]([-+]?\d{1,2}))?$/;

/** Reads a Kubernetes quantity, such as `2`, `500m`, `1k`, `1.5Gi` or `1e3`. Undefined when the text is none. */
export function parseQuantity(text: string): number | undefined {
  const [, digits, binary, decimal, exponent = 0] = QUANTITY.exec(text.trim()) ?? [];
  if (digits === undefined) return undefined;
  if (binary) return Number(digits) * 1024 ** ("KMGTPE".indexOf(binary) + 1);
  return Number(`${digits}e${decimal ? DECIMAL[decimal] : exponent}`);
}
