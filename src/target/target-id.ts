/**
 * `NAMESPACE/NAME` for a ScaledObject, and `NAMESPACE/TAG_NAME` for any other kind, as in `media/hpa_render`.
 * No Kubernetes name has an underscore, so kinds cannot collide, and it needs no escape in a route or a shell.
 */
export type TargetId = string;

const NAMESPACE = "[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?";
export const NAMESPACE_FORM = new RegExp(`^${NAMESPACE}$`);
const ID_FORM = new RegExp(`^(${NAMESPACE})/((?:([a-z]{1,20})_)?([a-z0-9](?:[a-z0-9.-]{0,251}[a-z0-9])?))$`);

export function joinId(namespace: string, tag: string | undefined, objectName: string): TargetId {
  return `${namespace}/${tag === undefined ? "" : `${tag}_`}${objectName}`;
}

interface IdParts {
  namespace: string;
  /** All that follows the namespace, as a route has it. */
  name: string;
  tag: string | undefined;
  objectName: string;
}

/** Undefined unless the names are ones that Kubernetes allows. */
export function splitId(id: string): IdParts | undefined {
  const [, namespace, name, tag, objectName] = ID_FORM.exec(id) ?? [];
  return namespace && name && objectName ? { namespace, name, tag, objectName } : undefined;
}
