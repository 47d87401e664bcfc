import { useSearchParams } from 'react-router';

/** The address's query as a page's state, so that whatever is shown can be linked to. Empty values are left out. */
export function useAddress() {
  const [parameters, setParameters] = useSearchParams();
  const change = (changes: Record<string, string>) => {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value) next.set(name, value);
      else next.delete(name);
    }
    setParameters(next, { replace: true });
  };
  return [Object.fromEntries(parameters) as Partial<Record<string, string>>, change] as const;
}
