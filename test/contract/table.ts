import { randomUUID } from "node:crypto";
import { beforeEach, describe, expect, test } from "vitest";
import type { ItemQuery, ItemTable } from "../../src/platform/ports.ts";

export function tableContract(open: () => ItemTable) {
  describe("a table", () => {
    let table: ItemTable;
    let partition: string;
    const key = (sort: string) => ({ partition, sort });
    const item = (sort: string, body = "{}") => ({ ...key(sort), body });

    beforeEach(() => {
      table = open();
      partition = randomUUID();
    });

    test("gives back what was put, until it is deleted", async () => {
      const stored = { ...item("a", '{"text":"naïve ✓"}'), revision: 3, expiresAt: 4_000_000_000 };
      expect(await table.get(key("a"))).toBeUndefined();
      await table.put(stored);
      expect(await table.get(key("a"))).toEqual(stored);
      await table.put(item("a"));
      expect(await table.get(key("a"))).toEqual(item("a"));
      await table.delete(key("a"));
      await table.delete(key("never-there"));
      expect(await table.get(key("a"))).toBeUndefined();
    });

    test("gives each of many callers at once its own item", async () => {
      const items = Array.from({ length: 130 }, (_, index) => item(`k${index}`, `${index}`));
      await Promise.all(items.map((each) => table.put(each)));
      const asked = [key("absent"), ...items, key("k1")];
      expect(await Promise.all(asked.map((each) => table.get(each)))).toEqual([undefined, ...items, items[1]]);
    });

    test("keeps the last of several writes of one key made together", async () => {
      await Promise.all([table.put(item("a", "1")), table.delete(key("a")), table.put(item("a", "2"))]);
      expect(await table.get(key("a"))).toEqual(item("a", "2"));
    });

    test("writes conditionally only over the revision that was read", async () => {
      expect(await table.putIf({ ...item("a"), revision: 2 }, 1)).toBe(false);
      expect(await table.putIf({ ...item("a"), revision: 1 }, undefined)).toBe(true);
      expect(await table.putIf({ ...item("a"), revision: 1 }, undefined)).toBe(false);
      expect(await table.putIf({ ...item("a", "new"), revision: 2 }, 1)).toBe(true);
      expect(await table.putIf({ ...item("a", "stale"), revision: 2 }, 1)).toBe(false);
      expect((await table.get(key("a")))?.body).toBe("new");
    });

    test.each<[Partial<ItemQuery>, string[]]>([
      [{}, ["a/1", "b/1", "b/2", "b/3", "c/1"]],
      [{ prefix: "b/" }, ["b/1", "b/2", "b/3"]],
      [{ prefix: "", limit: 2 }, ["a/1", "b/1"]],
      [{ descending: true, limit: 2 }, ["c/1", "b/3"]],
      [{ prefix: "b/", after: "b/1" }, ["b/2", "b/3"]],
      [{ prefix: "b/", after: "b/3", descending: true }, ["b/2", "b/1"]],
      [{ after: "b/25" }, ["b/3", "c/1"]],
      [{ prefix: "b/", after: "a/1" }, ["b/1", "b/2", "b/3"]],
      [{ prefix: "b/", after: "c/1" }, []],
      [{ prefix: "b/", after: "c/1", descending: true }, ["b/3", "b/2", "b/1"]],
      [{ prefix: "b/", after: "a/1", descending: true }, []],
      [{ after: "", limit: 1 }, ["a/1"]],
      [{ limit: 0 }, []],
    ])("answers the query %j", async (query, expected) => {
      const items = [
        ...["b/2", "c/1", "a/1", "b/3", "b/1"].map((sort) => item(sort)),
        { ...item("b/0"), partition: "other" },
      ];
      await Promise.all(items.map((each) => table.put(each)));
      expect((await table.query({ partition, ...query })).map(({ sort }) => sort)).toEqual(expected);
    });
  });
}
