// Whole numbers with gaps, as short text that JSON need not escape. Each is written as its difference from the last,
// five bits to a character, so up to 15 takes one. "." is a gap, and "*" repeats what came before it.

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const VALUE_OF = Int8Array.from({ length: 128 }, (_, code) => DIGITS.indexOf(String.fromCharCode(code)));
/** A digit of this value or more is followed by another digit of the same number. */
const RADIX = 32;
const GAP = ".";
const REPEAT = "*";
/** A shorter run takes no more room written out. */
const MIN_RUN = 3;

function toDigits(count: number): string {
  return count < RADIX
    ? DIGITS.charAt(count)
    : DIGITS.charAt(RADIX + (count % RADIX)) + toDigits(Math.floor(count / RADIX));
}

/** NaN is a gap. Gaps at the end take no room. */
export function pack(values: Float64Array): string {
  const end = values.findLastIndex((value) => !Number.isNaN(value)) + 1;
  const parts: string[] = [];
  let last = 0;
  for (let index = 0; index < end; index++) {
    const value = values[index] ?? Number.NaN;
    if (Number.isNaN(value)) parts.push(GAP);
    else {
      parts.push(toDigits(value >= last ? 2 * (value - last) : 2 * (last - value) - 1));
      last = value;
    }
    let run = 0;
    while (index + run + 1 < end && Object.is(values[index + run + 1], value)) run++;
    if (run < MIN_RUN) continue;
    parts.push(REPEAT + toDigits(run));
    index += run;
  }
  return parts.join("");
}

/** The first `length` values, with gaps past the end of the text. */
export function unpack(text: string, length: number): Float64Array {
  const values = new Float64Array(length).fill(Number.NaN);
  let position = 0;
  const readCount = (): number => {
    const digit = VALUE_OF[text.charCodeAt(position++)] ?? 0;
    return digit < RADIX ? digit : digit - RADIX + RADIX * readCount();
  };
  let last = 0;
  for (let index = 0; index < length && position < text.length; ) {
    const mark = text[position];
    if (mark === GAP || mark === REPEAT) position++;
    if (mark === GAP) index++;
    else if (mark === REPEAT) {
      const end = index + Math.max(0, readCount());
      values.fill(values[index - 1] ?? Number.NaN, index, end);
      index = end;
    } else {
      const step = readCount();
      last += step % 2 === 0 ? step / 2 : -(step + 1) / 2;
      values[index++] = last;
    }
  }
  return values;
}
