import { readFile } from "node:fs/promises";
import type { Socket } from "node:net";

const readSockets = (path: string): Promise<string[]> =>
  readFile(path, "utf8").then(
    (text) => text.trim().split("\n").slice(1),
    () => [],
  );

/**
 * Whether a program of this process's user, or of root, opened the connection. Linux lists each socket with its owner.
 * Where the system lists none, any local program passes.
 */
export async function isOwnConnection({ remotePort: clientPort, localPort: serverPort }: Socket): Promise<boolean> {
  const lines = (await Promise.all(["/proc/net/tcp", "/proc/net/tcp6"].map(readSockets))).flat();
  if (lines.length === 0) return true;
  const readPort = (address = ""): number => Number.parseInt(address.slice(-4), 16);
  const owners = lines.flatMap((line) => {
    const [, local, remote, , , , , uid, , inode] = line.trim().split(/\s+/);
    if (readPort(local) !== clientPort || readPort(remote) !== serverPort) return [];
    // A socket that has been closed has no inode, and is listed as root's.
    return inode === "0" ? Number.NaN : Number(uid);
  });
  return owners.length > 0 && owners.every((uid) => uid === 0 || uid === process.geteuid?.());
}
