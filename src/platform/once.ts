/** Does `work` once for each key, however many ask. */
export function once<Key, T>(work: (key: Key) => Promise<T>): (key: Key) => Promise<T> {
  const begun = new Map<Key, Promise<T>>();
  return (key) => {
    const result = begun.get(key) ?? work(key);
    begun.set(key, result);
    return result;
  };
}
