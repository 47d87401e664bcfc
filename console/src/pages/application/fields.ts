import { isMap, isScalar, isSeq, LineCounter, parseDocument } from 'yaml';

function member(parent: string, key: string) {
  return /^[\w-]+$/.test(key) ? `${parent}${parent && '.'}${key}` : `${parent}["${key}"]`;
}

/** For each line of the YAML that starts a field, from 0, the field's path as `drover explain` takes it. */
export function fieldsByLine(yaml: string): Map<number, string> {
  const lineCounter = new LineCounter();
  const fields = new Map<number, string>();
  const visit = (node: unknown, path: string, offset?: number) => {
    if (offset !== undefined) fields.set(lineCounter.linePos(offset).line - 1, path);
    if (isMap(node)) {
      for (const { key, value } of node.items)
        if (isScalar(key)) visit(value, member(path, String(key.value)), key.range?.[0]);
    } else if (isSeq(node)) {
      node.items.forEach((item, index) =>
        visit(item, `${path}[${index}]`, isScalar(item) ? item.range?.[0] : undefined),
      );
    }
  };
  visit(parseDocument(yaml, { lineCounter }).contents, '');
  return fields;
}
